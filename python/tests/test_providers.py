"""User dialects, and tool lists, arguments and results in the formats of the providers."""

import datetime
import pickle

import pytest
import sapwood


def book(day: datetime.date, seats: int = 1): ...


def copy_by_pickle(value):
    return pickle.loads(pickle.dumps(value))


def test_dialects_apply_to_calls_and_values_after_pickling():
    dialects = [{"name": "acme", "call_start": ["⟦call⟧"], "reasoning": [("<<plan", "plan>>")]}]
    tools, values = sapwood.Parser.from_tools([book], dialects=dialects), sapwood.Parser(list[int], dialects=dialects)
    dialects[0]["call_start"].clear()
    parsed = copy_by_pickle(tools).parse("Hetki⟦call⟧book(day='2024-03-15')", drop_invalid=True)
    assert (parsed.value[0]["arguments"], parsed.prose) == ({"day": datetime.date(2024, 3, 15)}, "Hetki")
    assert copy_by_pickle(values).parse("<<plan [1] plan>>[2]").value == [2]


def test_an_invalid_dialect_names_its_cause():
    with pytest.raises(ValueError, match='`call_start` of "acme": expected a marker'):
        sapwood.Parser(dialects=[{"name": "acme", "call_start": [""]}])
    cycle = []
    cycle.append(cycle)
    for dialects in ("acme", cycle):
        with pytest.raises(TypeError, match="`dialects`"):
            sapwood.Parser(dialects=dialects)


def test_bedrock_tools_are_read():
    schema = {"type": "object", "properties": {"sides": {"type": "integer"}}}
    request = {"toolConfig": {"tools": [{"toolSpec": {"name": "roll", "inputSchema": {"json": schema}}}]}}
    assert sapwood.Parser.from_tools(request).parse("[roll(sides='6')]").value[0]["arguments"] == {"sides": 6}
    with pytest.raises(sapwood.SchemaError):
        sapwood.Parser.from_tools([{"toolSpecs": {"name": "roll"}}])


def test_parse_call_accepts_a_dict():
    parser = sapwood.Parser.from_tools([book])
    call = parser.parse_call("book", {"day": "2024/03/15", "seats": "2"}).value
    assert call["arguments"] == {"day": datetime.date(2024, 3, 15), "seats": 2}
    for seats in (2.5, float("nan"), object()):
        with pytest.raises(sapwood.MismatchError):
            parser.parse_call("book", {"day": "2024-03-15", "seats": seats})


def test_format_calls_gives_json_data_for_typed_arguments():
    parser = sapwood.Parser.from_tools([book])
    parsed = parser.parse("[TOOL_CALLS]book[CALL_ID]a1[ARGS]{day: '2024/03/15'}")
    function = {"name": "book", "arguments": '{"day":"2024-03-15"}'}
    block = {"type": "tool_use", "id": "a1", "name": "book", "input": {"day": "2024-03-15"}}
    for result in (parsed, copy_by_pickle(copy_by_pickle(parsed))):
        assert result.format_calls("openai") == [{"id": "a1", "type": "function", "function": function}]
        assert result.format_calls("anthropic") == [block]
    [call] = parser.parse_call("book", {"day": "2024-03-15"}).format_calls("openai")
    assert (call["id"][:5], call["function"]) == ("call_", function)
    assert parser.parse("No seats.").format_calls("openai") == []
    with pytest.raises(ValueError, match="`openai` or `anthropic`"):
        parsed.format_calls("gemini")
