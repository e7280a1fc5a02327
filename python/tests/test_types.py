"""The stubs match the module, type checkers infer results, and the manual's examples run."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PROGRAM = """
from typing import Any, Literal, assert_type
from pydantic import BaseModel
import sapwood

class Order(BaseModel):
    item: str

assert_type(sapwood.parse("", Order), Order)
assert_type(sapwood.parse("", list[Order], finished=True), list[Order])
assert_type(sapwood.parse("", Order | None), Order | None)
assert_type(sapwood.parse("", Literal["a", "b"]), Literal["a", "b"])
assert_type(sapwood.parse("", {"type": "integer"}), Any)
assert_type(sapwood.Parser(Order).stream().finish().value, Order)
assert_type(sapwood.parse_many([""], Order), list[Order | sapwood.ParseError])
"""


def python(*arguments, cwd):
    run = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, cwd=cwd, check=False)
    assert run.returncode == 0, run.stdout + run.stderr


def test_the_stubs_match_the_module(tmp_path):
    python("-m", "mypy.stubtest", "sapwood._native", cwd=tmp_path)


def test_results_are_inferred(tmp_path):
    python("-m", "mypy", "--strict", "--cache-dir", ROOT / "target/mypy-tests", "-c", PROGRAM, cwd=tmp_path)


def examples(page):
    return [code for _, code in re.findall(r"^(`{3,})python\n(.*?)^\1$", page.read_text(), re.DOTALL | re.MULTILINE)]


@pytest.mark.parametrize(
    "page",
    [page for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if examples(page)],
    ids=lambda page: page.name,
)
def test_the_examples_of_a_page_run(page, server):
    python("-c", "\n".join(examples(page)).replace("http://localhost:8000", server.url), cwd=ROOT)
