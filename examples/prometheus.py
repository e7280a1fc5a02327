"""Exports the ladder's counters to Prometheus: `python examples/prometheus.py BASE MODEL`."""

import functools
import os
import sys
from dataclasses import dataclass

from openai import OpenAI
from prometheus_client import Counter, generate_latest
from sapwood.ask import Asker, Measure, Route


@dataclass
class Stay:
    city: str
    nights: int


@functools.cache
def counter(name: str, labels: tuple[str, ...]) -> Counter:
    return Counter(name, "Counted by sapwood.", labels)


def count(measure: Measure) -> None:
    counter(measure.name, tuple(measure.labels)).labels(**measure.labels).inc(measure.amount)


if __name__ == "__main__":
    client = OpenAI(base_url=sys.argv[1], api_key=os.environ.get("OPENAI_API_KEY", "none"))
    asker = Asker(Stay, Route(client, sys.argv[2]), on_measure=count, schema_version="1")
    print(asker.ask("Two nights in Oslo, please.").value)
    # A service would call `prometheus_client.start_http_server` instead.
    print(generate_latest().decode())
