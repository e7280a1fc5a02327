#!/usr/bin/env python3
"""Record a local model's reply to every task of the corpus.

Replies are appended, unedited, to result/MODEL/. A task that already has one there is
skipped, so an interrupted run resumes where it stopped.
"""

import argparse
import http.client
import ipaddress
import json
import sys
import time
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, urlsplit

Json = dict[str, Any]

CORPUS = Path(__file__).resolve().parent
TIMEOUT_SECONDS = 600

# Each prompt is an instruction and worked examples, then the task. A model this small
# echoes the tool's definition unless it is shown examples. They are the same for every
# task, so the server evaluates them once.
CALL_PROMPT = (
    "You are given functions and a question. Reply only with the calls that answer the "
    "question, in the format [func1(param1=value1, param2=value2), func2(param=value)]. "
    "If no function fits, say so."
)
EXAMPLE_TOOL = {
    "name": "rent_bike",
    "description": "Rent a bicycle.",
    "parameters": {
        "type": "object",
        "properties": {"station": {"type": "string"}, "hours": {"type": "integer"}},
        "required": ["station", "hours"],
    },
}
CALL_EXAMPLES = [
    ("Why is the sky blue?", "None of the functions fits this question."),
    ("I need a bike from Castle for 4 hours.", '[rent_bike(station="Castle", hours=4)]'),
    (
        "Rent a bike at Quay for 2 hours and one at Park for 1 hour.",
        '[rent_bike(station="Quay", hours=2), rent_bike(station="Park", hours=1)]',
    ),
]
EXTRACTION_PROMPT = (
    "You are given a JSON Schema and a text. Reply only with the facts of the text, as JSON that follows the schema."
)
EXAMPLE_SCHEMA = {
    "type": "object",
    "properties": {
        "peak": {"type": "string"},
        "ascent": {"type": "object", "properties": {"year": {"type": "integer"}}},
    },
    "required": ["peak", "ascent"],
}
EXTRACTION_EXAMPLES = [
    ("The Eiger was first climbed in 1858.", '{"peak": "Eiger", "ascent": {"year": 1858}}'),
]


def messages(task: Json) -> list[Json]:
    """Build the conversation that puts one task to the model."""
    example: object
    if "schema" in task:
        system, template = EXTRACTION_PROMPT, "Schema: {}\nText: {}"
        example, examples, offered = EXAMPLE_SCHEMA, EXTRACTION_EXAMPLES, task["schema"]
    else:
        system, template = CALL_PROMPT, "Functions: {}\nQuestion: {}"
        example, examples, offered = [EXAMPLE_TOOL], CALL_EXAMPLES, task["function"]

    def user(shape: object, question: str) -> Json:
        compact = json.dumps(shape, ensure_ascii=False, separators=(",", ":"))
        return {"role": "user", "content": template.format(compact, question)}

    turns: list[Json] = [{"role": "system", "content": system}]
    for question, answer in examples:
        turns += [user(example, question), {"role": "assistant", "content": answer}]
    return [*turns, user(offered, task["question"][0][0]["content"])]


def ask(url: SplitResult, task: Json, max_tokens: int) -> Json:
    """Return the result line for one task."""
    body = {"messages": messages(task), "temperature": 0, "max_tokens": max_tokens}
    # Unlike urllib, http.client follows no proxy or redirect away from loopback.
    connection = http.client.HTTPConnection(url.netloc, timeout=TIMEOUT_SECONDS)
    try:
        connection.request(
            "POST",
            url.path.rstrip("/") + "/v1/chat/completions",
            json.dumps(body),
            {"Content-Type": "application/json"},
        )
        response = connection.getresponse()
        answer = response.read().decode()
    finally:
        connection.close()
    if response.status != http.HTTPStatus.OK:
        raise http.client.HTTPException(f"HTTP {response.status}: {answer[:200]}")
    choice = json.loads(answer)["choices"][0]
    return {
        "id": task["id"],
        "result": choice["message"]["content"],
        "finished": choice["finish_reason"] == "stop",
    }


def read_lines(path: Path) -> list[Json]:
    """Read a JSON Lines file."""
    return [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]


def recorded_ids(path: Path) -> set[str]:
    """Return the ids in a result file, after removing a half-written last line."""
    if not path.exists():
        return set()
    with path.open("r+b") as file:
        file.truncate(file.read().rfind(b"\n") + 1)
    return {line["id"] for line in read_lines(path)}


def loopback_url(text: str) -> SplitResult:
    """Parse --url, which must name this machine."""
    url = urlsplit(text)
    host = url.hostname or ""
    try:
        local = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        local = False
    if url.scheme != "http" or not local or not url.port:
        raise argparse.ArgumentTypeError("expected a loopback URL such as http://127.0.0.1:8080")
    return url


def main() -> None:
    """Record every reply that is still missing."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", required=True, type=loopback_url, help="a llama-server on loopback")
    parser.add_argument("--model", default="SmolLM2-360M-Instruct", help="folder under result/ (%(default)s)")
    parser.add_argument("--max-tokens", type=int, default=120, help="for a reply (%(default)s)")
    args = parser.parse_args()

    folder = CORPUS / "result" / args.model
    for tasks in sorted((CORPUS / "data").glob("sapwood_*.json")):
        results = folder / f"{tasks.stem}_result.json"
        done = recorded_ids(results)
        for task in read_lines(tasks):
            if task["id"] in done:
                continue
            start = time.monotonic()
            try:
                line = ask(args.url, task, args.max_tokens)
            except (OSError, http.client.HTTPException, ValueError, LookupError) as error:
                sys.exit(f"record.py: no reply to {task['id']} from {args.url.geturl()}: {error}")
            folder.mkdir(parents=True, exist_ok=True)
            with results.open("a", encoding="utf-8", newline="\n") as file:
                file.write(json.dumps(line, ensure_ascii=False) + "\n")
            print(f"{task['id']}: {time.monotonic() - start:.1f} s", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
