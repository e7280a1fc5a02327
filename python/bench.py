"""sapwood against its Python peers, as ratios from one run: `python python/bench.py`.

It needs a release build, and the packages of `harness/python/requirements.txt`, `fast-json-repair` and `jiter`.
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import fast_json_repair
import jiter
import json_repair
import sapwood
from pydantic import BaseModel

sys.path.append(str(Path(__file__).parents[1] / "harness/python"))
import baml_peer

Job = Callable[[], Any]


class Item(BaseModel):
    sku: str
    quantity: int
    price: float


class Order(BaseModel):
    id: int
    customer: str
    status: Literal["pending", "in_transit", "delivered"]
    paid: bool
    note: str | None
    items: list[Item]


class Orders(BaseModel):
    orders: list[Order]


def orders(size: int) -> dict[str, Any]:
    def order(n: int) -> dict[str, Any]:
        items = [{"sku": f"OAK-{n}-{k}", "quantity": 1 + k, "price": 9.5 + n % 90} for k in range(1 + n % 3)]
        customer = ["Ada Okafor", "Zoë Lindqvist", "林 美咲"][n % 3]
        note = None if n % 2 else "Leave it at the side door."
        return {"id": n, "customer": customer, "status": "in_transit", "paid": n % 2 == 0, "note": note, "items": items}

    return {"orders": [order(n) for n in range(max(1, size // 420))]}


def clean(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def messy(value: Any) -> str:
    """Only slips that every peer mends: single quotes, Python's constants and trailing commas."""
    text = clean(value).replace('"', "'").replace("true", "True").replace("false", "False")
    return text.replace("\n    }", ",\n    }")


def time_interleaved(jobs: list[Job]) -> list[float]:
    """Runs `jobs` in short interleaved batches, and returns the minimum seconds of each."""

    def seconds(job: Job, runs: int) -> float:
        start = time.perf_counter()
        for _ in range(runs):
            job()
        return (time.perf_counter() - start) / runs

    best = [seconds(job, 1) for job in jobs]
    for _ in range(25):
        best = [
            own if own > 1 else min(own, seconds(job, 1 + int(0.002 / own)))
            for job, own in zip(jobs, best, strict=True)
        ]
    return best


def values(size: int) -> list[float]:
    value = orders(size)
    good, bad, wanted = clean(value), messy(value), Orders.model_validate(value)
    baml = baml_peer.prepare(Orders.model_json_schema())
    typed: list[Job] = [
        lambda: sapwood.parse(bad, Orders),
        lambda: Orders.model_validate(json_repair.loads(bad)),
        lambda: Orders.model_validate_json(fast_json_repair.repair_json(bad)),
        lambda: sapwood.parse(good, Orders),
        lambda: Orders.model_validate_json(good),
    ]
    plain: list[Job] = [lambda: baml(bad), lambda: sapwood.loads(good), lambda: json.loads(good)]
    assert all(job() == wanted for job in typed) and all(job() == value for job in plain)
    own, repair, fast, own_clean, pydantic, by_baml, loads, stdlib = time_interleaved(typed + plain)
    return [by_baml / own, repair / own, fast / own, own_clean / pydantic, loads / stdlib]


class EmptyStream:
    def push(self, chunk: str) -> None:
        pass


def measure_stream_cost(size: int) -> float:
    """Returns the time of a stream in chunks of 4 characters, less an empty call for each, over that of one parse."""
    text = clean(orders(size))
    chunks = [text[offset : offset + 4] for offset in range(0, len(text), 4)]
    parser = sapwood.Parser(Orders)

    def run_stream() -> Orders:
        stream = parser.stream()
        for chunk in chunks:
            stream.push(chunk)
            _ = stream.partial
        return stream.finish().value

    def run_empty_calls() -> None:
        stream = EmptyStream()
        for chunk in chunks:
            stream.push(chunk)

    assert run_stream() == parser.parse(text).value
    stream_time, empty_time, parse_time = time_interleaved(
        [run_stream, run_empty_calls, lambda: parser.parse(text).value]
    )
    return (stream_time - empty_time) / parse_time


def stream(value: Any) -> float:
    text = clean(value).encode()
    ends = range(4, len(text) + 4, 4)

    def own() -> Any:
        stream = sapwood.Parser().stream()
        for end in ends:
            stream.push(text[end - 4 : end])
            _ = stream.partial
        return stream.finish().value

    def prefixes() -> None:
        for end in ends:
            try:
                jiter.from_json(text[:end], partial_mode="trailing-strings")
            except ValueError:
                continue

    assert own() == value
    ours, theirs = time_interleaved([own, prefixes])
    return theirs / ours


if __name__ == "__main__":
    print(
        "size | times faster than baml-py, json_repair, fast-json-repair | time over model_validate_json, json.loads"
        " | stream, less an empty call for each chunk, over one parse"
    )
    for name, size in [("300 B", 300), ("5 KB", 5_000), ("500 KB", 500_000)]:
        print(name, *(f"{ratio:.2f}" for ratio in [*values(size), measure_stream_cost(size)]), sep=" | ")
    print(f"stream of records: {stream(orders(100_000)):.0f} times faster than jiter")
    print(f"stream of one string: {stream({'text': 'The sapwood carries water. ' * 3700}):.0f} times faster than jiter")
