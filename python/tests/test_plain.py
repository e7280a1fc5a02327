"""`loads`, JSON Schemas, errors and bulk work."""

import json
import pickle
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import sapwood

NUMBERS = {"type": "array", "items": {"type": "integer"}}


def test_a_big_integer_in_a_schema_is_compared_exactly():
    schema = {"type": "array", "items": {"const": 10**23 + 1}}
    assert sapwood.parse(f"[{10**23 + 1}]", schema) == [10**23 + 1]
    with pytest.raises(sapwood.MismatchError):
        sapwood.parse(f"[{10**23}]", schema)


def test_loads_keeps_big_integers_and_the_order_of_keys():
    value = sapwood.loads("Sure: {z: 123456789012345678901234567890, 'a': [1.5, -0, True, None],}")
    assert repr(value) == "{'z': 123456789012345678901234567890, 'a': [1.5, 0, True, None]}"


def test_text_in_place_of_a_target_is_refused_and_never_evaluated(capsys):
    for make in (sapwood.Parser, sapwood.Parser.from_tools):
        with pytest.raises(sapwood.SchemaError, match="json.loads"):
            make('print("evaluated") or int')
    assert capsys.readouterr().out == ""


def test_a_problem_says_whether_its_field_is_missing():
    with pytest.raises(sapwood.MismatchError) as caught:
        sapwood.parse("{a: []}", {"properties": {"a": {"type": "integer"}}, "required": ["a", "b"]})
    assert [(own.path, own.is_missing) for own in caught.value.problems] == [("/a", False), ("/b", True)]


def test_clean_text_reads_as_json_loads_reads_it():
    text = json.dumps({f"key {n} é": [n, n / 7, "a\n😀", {"": None}] for n in range(3000)})
    assert repr(sapwood.loads(text)) == repr(json.loads(text))


@pytest.mark.parametrize("number", ["1e999", "9" * 5000])
def test_a_number_that_python_cannot_hold_is_a_limit(number):
    with pytest.raises(sapwood.LimitError, match="a number that Python can hold"):
        sapwood.loads(f"[{number}]")


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (" ", sapwood.EmptyError),
        ("I cannot help with that.", sapwood.NotFoundError),
        ("[1.5]", sapwood.MismatchError),
        ("[1, 2]\nor\n[3, 4]", sapwood.AmbiguousError),
        ("[1, 2, 3", sapwood.TruncatedError),
        ("[" * 300, sapwood.LimitError),
    ],
)
def test_each_kind_has_its_exception_and_pickles(reply, error):
    with pytest.raises(error) as caught:
        sapwood.parse(reply, NUMBERS)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(copy, ValueError) and type(copy) is error
    assert (str(copy), vars(copy)) == (str(caught.value), vars(caught.value))
    assert copy.problems and copy.feedback.startswith("Your reply")


@pytest.mark.parametrize("schema", [{"type": "text"}, {"const": object()}, 7])
def test_a_bad_target_is_a_schema_error(schema):
    with pytest.raises(sapwood.SchemaError):
        sapwood.Parser(schema)


def test_a_cut_reply_names_the_keyword_that_accepts_its_salvage():
    with pytest.raises(sapwood.TruncatedError, match="allow_truncated=True") as caught:
        sapwood.loads("[1, 2, 3")
    assert caught.value.salvage == sapwood.loads("[1, 2, 3", allow_truncated=True) == [1, 2]
    assert sapwood.loads("[1, 2, 3", finished=True) == [1, 2, 3]
    assert sapwood.Parser(NUMBERS).parse("[1, 2, 3", allow_truncated=True).truncated


def test_keywords_override_the_options():
    parser = sapwood.Parser(NUMBERS, drop_invalid=True)
    assert parser.parse("[1, 'x', 2]").value == [1, 2]
    with pytest.raises(sapwood.MismatchError) as caught:
        parser.parse("[1, 'x', 2]", drop_invalid=False)
    assert caught.value.paths == ["/1"]
    with pytest.raises(sapwood.MismatchError):
        sapwood.Parser(NUMBERS, repairs="syntax").parse("['1']")
    with pytest.raises(TypeError, match="allow_truncation"):
        sapwood.Parser(NUMBERS, allow_truncation=True)
    with pytest.raises(ValueError, match='^`repairs`: expected "syntax", "coercion" or "fuzzy", found `"all"`$'):
        sapwood.Parser(NUMBERS, repairs="all")


@pytest.mark.parametrize("reply", ["好的" * 40 + "\n[1, '2']", ("好的" * 40 + "\n[1, '2']").encode()])
def test_a_span_is_a_slice_of_the_reply(reply):
    repair = sapwood.Parser(NUMBERS).parse(reply).repairs[-1]
    assert (repair.kind, repair.path) == ("to_number", "/1")
    assert reply[slice(*repair.span)] in ("'2'", b"'2'")


def test_what_is_not_text_gets_a_clear_error():
    with pytest.raises(sapwood.MismatchError, match="lone surrogate at index 2"):
        sapwood.loads('["\ud800"]')
    with pytest.raises(sapwood.MismatchError, match="invalid byte at offset 2"):
        sapwood.loads(b'["\xff"]')
    with pytest.raises(TypeError, match="expected str or bytes, found NoneType"):
        sapwood.loads(None)
    assert sapwood.loads(b"\xef\xbb\xbf[1]\r\n") == [1]


def test_a_schema_that_changes_is_compiled_again():
    schema = {"type": "array", "items": {"type": "integer"}}
    assert sapwood.parse("['1']", schema) == [1]
    schema["items"]["type"] = "string"
    assert sapwood.parse("['1']", schema) == ["1"]


def test_parse_many_puts_each_value_or_error_in_its_place():
    results = sapwood.parse_many(iter(["[1]", "no", b"['2']", "[\ud800]", None] * 500), list[int])
    kinds = [result.kind if isinstance(result, sapwood.ParseError) else result for result in results]
    assert kinds == [[1], "not_found", [2], "mismatch", "mismatch"] * 500


def test_parse_many_lets_other_threads_run():
    replies, ticks, is_done = ["[" + "'a', " * 20_000 + "x y z"] * 50, [], threading.Event()

    def tick():
        while not is_done.wait(0.0001):
            ticks.append(1)

    interval = sys.getswitchinterval()
    # With so long an interval, only a call that lets go of the GIL gives the other thread a turn.
    sys.setswitchinterval(1000)
    thread = threading.Thread(target=tick)
    thread.start()
    sapwood.parse_many(replies, NUMBERS)
    count = len(ticks)
    is_done.set()
    thread.join()
    sys.setswitchinterval(interval)
    assert count > 0


def test_parsers_and_results_pickle():
    parser = pickle.loads(pickle.dumps(sapwood.Parser(list[int], allow_truncated=True)))
    parsed = parser.parse("['1', 2, 3")
    copy = pickle.loads(pickle.dumps(parsed))
    assert copy == parsed and (copy.value, copy.truncated, copy.repairs) == ([1, 2], True, parsed.repairs)


def test_the_dask_recipe_runs_on_a_local_cluster(tmp_path):
    replies = ["{title: 'a', priority: '2'}", "No.", '{"title": "b", "priority": 1}', '{"title": "c']
    for name in "ab":
        (tmp_path / f"{name}.jsonl").write_text("".join(json.dumps({"reply": own}) + "\r\n\n" for own in replies))
    example = Path(__file__).parents[2] / "examples/dask_logs.py"
    run = subprocess.run([sys.executable, example, tmp_path / "*.jsonl"], capture_output=True, text=True, check=False)
    assert run.stdout.startswith("{'not_found': 2, 'ok': 4, 'truncated': 2}\nnot_found: expected"), run.stderr


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("text", ["[12, 34]", '{"name": "Zoë"}'])
def test_utf16_and_utf32_are_errors_that_name_the_encoding(text, encoding):
    tools = sapwood.Parser.from_tools([{"name": "ping"}])

    def parse_stream(reply):
        stream = sapwood.Parser().stream()
        stream.push(reply)
        return stream.finish()

    for reply in (text.encode(encoding), text.encode(encoding).decode("latin-1")):
        for parse in (sapwood.loads, tools.parse, lambda reply: tools.parse_call("ping", reply), parse_stream):
            with pytest.raises(sapwood.MismatchError, match="UTF-16 or UTF-32"):
                parse(reply)
