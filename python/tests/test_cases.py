"""The case files give the same answers through Python as through `sapwood batch`."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import sapwood

ROOT = Path(__file__).parents[2]
OPTION_NAMES = (
    "allow_truncated",
    "drop_invalid",
    "repairs",
    "disabled_repairs",
    "decimal_separator",
    "candidate",
    "call_policy",
)
FILES = [
    path
    for folder in os.environ.get("SAPWOOD_CASES", str(ROOT / "tests/cases")).split(os.pathsep)
    for path in sorted(Path(folder).rglob("*.jsonl"))
]


def answer(case):
    options = {key: case[key] for key in OPTION_NAMES if key in case}
    try:
        if "tools" in case:
            parser = sapwood.Parser.from_tools(case["tools"], **options)
        else:
            parser = sapwood.Parser(case.get("schema", True), **options)
        parsed = parser.parse(case["text"].encode(), finished=case.get("finished"))
    except sapwood.ParseError as error:
        return error.kind, error.salvage, error.feedback
    return (
        parsed.value,
        parsed.cost,
        parsed.truncated,
        [[*repair._replace(span=list(repair.span))] for repair in parsed.repairs],
    )


def expected(line):
    if not line["ok"]:
        return line["error"]["kind"], line["error"].get("salvage"), line["error"]["feedback"]
    return line["value"], line["cost"], line["truncated"], [list(repair.values()) for repair in line["repairs"]]


def test_there_are_case_files():
    assert FILES


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_python_agrees_with_batch(path):
    command = [Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug/sapwood", "batch"]
    lines = subprocess.run(command, input=path.read_bytes(), capture_output=True, check=True).stdout.splitlines()
    cases = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    for case, line in zip(cases, lines, strict=True):
        own, wanted = answer(case), expected(json.loads(line))
        # Python has no float for `1e999`, and says so where `json.loads` gives infinity.
        assert repr(own) == repr(wanted) or (own[0] == "limit" and "inf" in repr(wanted)), case.get("id")
