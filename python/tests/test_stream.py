"""Streams and tool calls."""

import asyncio
import copy
import datetime
import json
import pickle
from dataclasses import dataclass
from typing import Annotated, Literal

import pytest
import sapwood
from pydantic import BaseModel, Field


class Row(BaseModel):
    item: str
    due: datetime.date


class Invoice(BaseModel):
    number: int = Field(alias="no")
    rows: list[Row]


@dataclass
class Note:
    title: str
    pages: int


REPLY = "Sure: {no: '7', rows: [{item: 'oak é', due: 'March 15, 2024'}, {item: 'ash', due: '2024-03-16'}]}"
ROWS = [Row(item="oak é", due="2024-03-15"), Row(item="ash", due="2024-03-16")]


@pytest.mark.parametrize("size", [1, 3, 1000])
def test_the_partial_value_reaches_the_final_one(size):
    value = {"a/~b": ["x" * 50, {"": [[], 1.5, None]}, "é😀"], "n": 10**30, "s": "y\n" * 20}
    text, stream = json.dumps(value, ensure_ascii=False).encode(), sapwood.Parser().stream()
    events = list(stream.events(text[at : at + size] for at in range(0, len(text), size)))
    assert stream.partial == stream.finish().value == value
    assert events[0] == sapwood.Event("set", "", {}) and events[-1].op == "done"
    assert pickle.loads(pickle.dumps(events)) == events


def test_a_string_that_was_read_does_not_change():
    stream = sapwood.Parser().stream()
    stream.push('["a long start')
    start, snapshot = stream.partial[0], copy.deepcopy(stream.partial)
    stream.push(" and more")
    assert (start, snapshot, stream.partial) == ("a long start", ["a long start"], ["a long start and more"])


def test_a_reset_starts_afresh():
    stream = sapwood.Parser().stream()
    operations = [event.op for event in stream.events(['{"draft": 1}\n', "</think>\n", None, '{"final": 2}'])]
    assert "reset" in operations and stream.partial == {"final": 2}


def test_elements_and_the_partial_model_have_their_types():
    stream, cut = sapwood.Parser(Invoice).stream(), REPLY.index("sh'")
    assert stream.partial_model() is None
    stream.push(REPLY[:cut])
    draft = stream.partial_model()
    assert (draft.number, draft.rows[0], draft.rows[1].item, draft.rows[1].due) == (7, ROWS[0], "a", None)
    assert stream.elements("/rows") == ROWS[:1] and stream.is_complete("/no")
    stream.push(REPLY[cut:])
    assert stream.elements("/rows") == ROWS[1:]
    assert stream.finish().value == Invoice(no=7, rows=ROWS)


def test_a_partial_dataclass():
    stream = sapwood.Parser(Note).stream()
    stream.push('{"title": "Sap')
    assert stream.partial_model() == Note("Sap", None)


def test_async_iterables():
    async def chunks():
        for character in REPLY:
            yield character

    async def rows():
        stream = sapwood.Parser(Invoice).stream()
        return [row async for _ in stream.aevents(chunks()) for row in stream.elements("/rows")]

    assert asyncio.run(rows()) == ROWS


def test_finished_can_be_said_after_the_last_event():
    stream = sapwood.Parser(list[int]).stream()
    list(stream.events(["1\n", "2\n"]))
    with pytest.raises(sapwood.TruncatedError):
        stream.finish(finished=False)


def book(day: datetime.date, seats: Annotated[int, "how many"] = 1, room: Literal["hall", "cellar"] = "hall"):
    """Books a room."""


def bill(rows: list[Row], tip: int = Field(0, ge=0)):
    pass


def test_functions_are_tools_with_typed_arguments():
    parser = pickle.loads(pickle.dumps(sapwood.Parser.from_tools([book, bill, Note, {"name": "ping"}])))
    parsed = parser.parse(
        "On it.\n[book('March 15, 2024', '2'), bill(rows=[{item: 'ash', due: '2024-03-16'}]), Note('a', 1), ping()]"
    )
    assert [call["arguments"] for call in parsed.value] == [
        {"day": datetime.date(2024, 3, 15), "seats": 2},
        {"rows": ROWS[1:], "tip": 0},
        Note("a", 1),
        {},
    ]
    assert (parsed.prose, parsed.calls[0].name) == ("On it.", "book")
    tool = parser.schema[0]
    assert (tool["description"], tool["parameters"]["required"]) == ("Books a room.", ["day"])
    assert tool["parameters"]["properties"]["seats"] == {"type": "integer", "description": "how many"}
    assert parser.parse_call("functions.book", "{day: '2024/03/15'}").value["arguments"] == {
        "day": datetime.date(2024, 3, 15)
    }


def test_each_call_has_its_outcome():
    with pytest.raises(sapwood.UnknownToolError) as caught:
        sapwood.Parser.from_tools([book]).parse(
            "[book(day='2024-03-15'), book(day='2024-03-15', seats=1.5), cancel(x=1)]"
        )
    good, bad, unknown = pickle.loads(pickle.dumps(caught.value)).calls
    assert good.value["arguments"] == {"day": datetime.date(2024, 3, 15)}
    assert (bad.error.paths, unknown.error.kind) == (["/seats"], "unknown_tool")


def test_a_call_that_its_type_refuses_leaves_the_others_good():
    @dataclass
    class Pay:
        cents: int

        def __post_init__(self):
            assert self.cents < 100, "too much"

    with pytest.raises(sapwood.MismatchError) as caught:
        sapwood.Parser.from_tools([Pay]).parse("[Pay(cents=1), Pay(cents=100)]")
    assert caught.value.paths == ["/1/arguments"]
    assert [outcome.value for outcome in caught.value.calls] == [{"name": "Pay", "arguments": Pay(1)}, None]


def test_calls_stream():
    stream = sapwood.Parser.from_tools([book]).stream()
    stream.push('<tool_call>{"name": "book", "arguments": {"day": "2024-03-15"}}</tool_call>\n<tool_call>{"na')
    assert stream.elements() == [{"name": "book", "arguments": {"day": datetime.date(2024, 3, 15)}}]


def test_a_function_with_open_keywords_takes_any():
    def tag(day: datetime.date, **labels): ...

    arguments = sapwood.Parser.from_tools([tag]).parse("tag(day='2024-03-15', mood='calm')").value[0]["arguments"]
    assert arguments == {"day": datetime.date(2024, 3, 15), "mood": "calm"}


@pytest.mark.parametrize("path", ["rows", "/row", "/rows/0", "/no", "", "/rows~"])
def test_an_invalid_elements_path_is_a_schema_error(path):
    stream = sapwood.Parser(Invoice).stream()
    with pytest.raises(sapwood.SchemaError, match="`path`"):
        stream.elements(path)
    stream.push(REPLY)
    assert stream.elements("/rows") == stream.finish().value.rows


def roll(sides: Annotated[int, Field(gt=1)], due: datetime.date | None = None):
    """Rolls a die."""


def test_text_events_join_to_the_prose_and_the_reasoning():
    reply = '<think>A die.</think>Rolling… <tool_call>{"name": "roll", "arguments": {"sides": 6}}</tool_call>'
    stream = sapwood.Parser.from_tools([roll], text_events=True).stream()
    events = list(stream.events(bytes([byte]) for byte in reply.encode()))
    parsed = stream.finish()
    joined = ["".join(event.value for event in events if event.op == op).strip() for op in ("text", "reasoning")]
    assert joined == [parsed.prose, parsed.reasoning] == ["Rolling…", "A die."]
    assert pickle.loads(pickle.dumps(parsed)).reasoning == "A die."


def test_a_value_has_reasoning():
    assert sapwood.Parser(list[int]).parse("<think>One.</think>[1]").reasoning == "One."


def test_interleaved_deltas_equal_parse_call():
    parser = sapwood.Parser.from_tools([roll])
    deltas = parser.stream_deltas()
    assert deltas.push(0, "roll", '{"sid')[1] == sapwood.Event("set", "/name", "roll")
    deltas.push(3, "roll", b'{"sides": 20, "due": "2024-03-15"}')
    assert deltas.take(0) is None
    assert deltas.take(3) == {"name": "roll", "arguments": {"sides": 20, "due": datetime.date(2024, 3, 15)}}
    assert deltas.take(3) is None
    deltas.push(0, None, 'es": "6"')
    deltas.end(0, finished=True)
    assert deltas.get_partial(0) == {"name": "roll", "arguments": {"sides": 6}}
    assert (deltas.get_partial(9), deltas.take(9), deltas.end(9)) == (None, None, [])
    deltas.push(1, "roll", '{"sides": 1}')
    deltas.push(2, "flip")
    results = deltas.finish()
    assert list(results) == [0, 1, 2, 3]
    assert results[0] == parser.parse_call("roll", '{"sides": "6"', finished=True)
    assert isinstance(results[1], sapwood.MismatchError)
    assert isinstance(results[2], sapwood.UnknownToolError)
    with pytest.raises(ValueError, match="has finished"):
        deltas.push(0, "roll")


def test_deltas_need_tools():
    with pytest.raises(TypeError, match="from_tools"):
        sapwood.Parser(int).stream_deltas()
