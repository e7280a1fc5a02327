"""Answers the requests of `sapwood batch` with a Python package: `peers.py NAME`.

Each answer also has `nanos`, the time of the parse alone. The harness validates the values.
"""

import functools
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any, Literal

Parse = Callable[[str], Any]

# The best of this many runs is a reply's time, unless one takes longer than `SLOW` nanoseconds.
RUNS = 3
SLOW = 10_000_000


def with_json_repair(mode: Literal["standard", "salvage"], schema: Any) -> Parse:
    """The parser of `json_repair`, in schema mode where there is a schema."""
    import json_repair

    if schema is None:
        return json_repair.loads
    return functools.partial(json_repair.loads, schema=schema, schema_repair_mode=mode)


def with_baml(schema: Any) -> Parse:
    """BAML's parser. Its log would go to standard output."""
    os.environ["BAML_LOG"] = "off"
    import baml_peer

    return baml_peer.prepare(schema)


PEERS: dict[str, Callable[[Any], Parse]] = {
    "json_repair": functools.partial(with_json_repair, "standard"),
    "json_repair/salvage": functools.partial(with_json_repair, "salvage"),
    "baml": with_baml,
}


@functools.lru_cache(maxsize=2048)
def parser(name: str, schema: str) -> Parse:
    """Prepares a peer once for each schema."""
    return PEERS[name](json.loads(schema))


def refusal(error: Exception) -> dict[str, Any]:
    """The answer for an exception, which is how these packages refuse."""
    return {"ok": False, "error": {"kind": type(error).__name__, "message": ascii(str(error)[:300])[1:-1]}}


def attempt(parse: Parse, text: str) -> dict[str, Any]:
    """One timed run."""
    start = time.perf_counter_ns()
    try:
        answer = {"ok": True, "value": parse(text)}
    except Exception as error:  # noqa: BLE001
        answer = refusal(error)
    return answer | {"nanos": time.perf_counter_ns() - start}


def respond(name: str, request: dict[str, Any]) -> bytes:
    """The answer's line. A schema that the peer rejects, or a value that is not JSON, is a refusal."""
    try:
        parse = parser(name, json.dumps(request.get("schema")))
        answer = attempt(parse, request["text"])
        for _ in range(RUNS - 1 if answer["nanos"] < SLOW else 0):
            answer["nanos"] = min(answer["nanos"], attempt(parse, request["text"])["nanos"])
        return json.dumps(answer, allow_nan=False, ensure_ascii=False).encode()
    except Exception as error:  # noqa: BLE001
        return json.dumps(refusal(error)).encode()


def main() -> None:
    """Answers each line of standard input."""
    name = sys.argv[1]
    # A broken installation ends the run here, and is not taken for a peer that refuses everything.
    parser(name, "null")
    for line in sys.stdin.buffer:
        sys.stdout.buffer.write(respond(name, json.loads(line)) + b"\n")
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
