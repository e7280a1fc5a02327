"""Parses logs that are too big for one machine: `python examples/dask_logs.py 'logs/*.jsonl' [SCHEDULER]`.

Each line of a log is a JSON object whose `reply` is a model's text.
"""

import json
import sys
from collections.abc import Iterable

import dask.bag
import sapwood
from dask.distributed import Client
from pydantic import BaseModel


class Ticket(BaseModel):
    title: str
    priority: int


def parse_lines(
    lines: Iterable[str], parser: sapwood.Parser[Ticket]
) -> list[sapwood.Parsed[Ticket] | sapwood.ParseError]:
    return parser.parse_many(json.loads(line)["reply"] for line in lines if line.strip())


def outcome(result: sapwood.Parsed[Ticket] | sapwood.ParseError) -> str:
    return result.kind if isinstance(result, sapwood.ParseError) else "ok"


def main(logs: str, scheduler: str | None = None) -> None:
    # With no scheduler, Dask starts a cluster on this machine.
    with Client(scheduler) if scheduler else Client(n_workers=2, dashboard_address=None, host="127.0.0.1"):  # type: ignore[no-untyped-call]
        lines = dask.bag.read_text(logs, blocksize="32MiB", encoding="utf-8-sig")  # type: ignore[no-untyped-call]
        # The parser travels to the workers, and results and errors travel back.
        results = lines.map_partitions(parse_lines, parser=sapwood.Parser(Ticket)).persist()
        print(dict(sorted(results.map(outcome).frequencies().compute())))
        for error in results.filter(lambda result: outcome(result) != "ok").take(3, npartitions=-1, warn=False):
            print(f"{error.kind}: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
