"""The options of a parser, and the compatibility of pickles."""

import pickle
from pathlib import Path

import pytest
import sapwood
from sapwood.ask import Asker, AskError, Route


def pay(amount: float): ...


def copy_by_pickle(value):
    return pickle.loads(pickle.dumps(value))


def test_disabled_repairs_applies_to_every_entry_point():
    parser = copy_by_pickle(sapwood.Parser(list[int], disabled_repairs=["to_number"]))
    tools = copy_by_pickle(sapwood.Parser.from_tools([pay], disabled_repairs=("to_number",)))
    stream = parser.stream()
    stream.push("['1']")
    assert parser.parse("[1,]").value == [1]
    assert isinstance(parser.parse_many(["['1']"])[0], sapwood.MismatchError)
    for parse in (
        lambda: parser.parse("['1']"),
        lambda: parser.parse("['1']", allow_truncated=True),
        lambda: tools.parse("pay(amount='1')"),
        lambda: tools.parse_call("pay", "{amount: '1'}"),
        stream.finish,
    ):
        with pytest.raises(sapwood.MismatchError):
            parse()


@pytest.mark.parametrize(("separator", "expected"), [(".", 1.25), (",", 1250)])
def test_decimal_separator_resolves_an_ambiguous_number(separator, expected):
    parser = copy_by_pickle(sapwood.Parser(list[float], decimal_separator=separator))
    assert parser.parse('["1.250 €"]').value == [expected]
    tools = sapwood.Parser.from_tools([pay], decimal_separator=separator)
    assert tools.parse_call("pay", '{"amount": "1.250 €"}').value["arguments"] == {"amount": expected}


def test_an_asker_uses_the_options_of_its_parser():
    route = Route(lambda request: {"choices": [{"message": {"content": '["1.250"]'}, "finish_reason": "stop"}]}, "m")
    assert Asker(sapwood.Parser(list[float], decimal_separator=","), route).ask("q").value == [1250]
    with pytest.raises(AskError):
        Asker(sapwood.Parser(list[float], disabled_repairs=["to_number"]), route, max_attempts=1).ask("q")


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"disabled_repairs": ["to_numbers"]}, ValueError),
        ({"disabled_repairs": "to_number"}, TypeError),
        ({"decimal_separator": ";"}, ValueError),
        ({"max_depth": -1}, ValueError),
        ({"max_bytes": 1.5}, TypeError),
        ({"allow_truncated": "yes"}, TypeError),
        ({"disabled_repairs": 1}, TypeError),
    ],
)
def test_an_invalid_value_names_its_option(options, error):
    with pytest.raises(error, match=next(iter(options))):
        sapwood.Parser(int, **options)


def test_pickles_from_version_0_1_0_load():
    stored = pickle.loads(Path(__file__).with_name("stored_objects.pickle").read_bytes())
    assert repr(stored["parser"]) == "Parser(list[int], allow_truncated=True, repairs='coercion', max_depth=9)"
    assert (stored["parsed"].value, stored["parsed"].truncated) == ([1, 2], True)
    assert stored["parser"].parse("['1', 2, 3") == stored["parsed"]
    assert stored["tools"].parse("[roll(sides=6), roll(sides=2.5)]").value[0] == stored["calls"].calls[0].value
    assert (stored["truncated"].kind, stored["truncated"].salvage) == ("truncated", [1, 2])
    assert stored["event"] == sapwood.Event("set", "/a", 1)


def test_candidate_selects_among_different_values():
    reply = 'The essay claims {"score": 10}. My verdict: {"score": 2}'
    with pytest.raises(sapwood.AmbiguousError, match="candidate"):
        sapwood.Parser(dict[str, int]).parse(reply)
    for candidate, score in [("first", 10), ("last", 2)]:
        assert copy_by_pickle(sapwood.Parser(dict[str, int], candidate=candidate)).parse(reply).value["score"] == score
    with pytest.raises(ValueError, match="`candidate`: expected"):
        sapwood.Parser(int, candidate="best")


def test_call_policy_decides_whether_an_unmarked_call_is_made():
    reply = "Hapa kuna malipo:\npay(amount=1)"
    with pytest.raises(sapwood.AmbiguousError, match="call_policy"):
        sapwood.Parser.from_tools([pay]).parse(reply)
    assert sapwood.Parser.from_tools([pay], call_policy="marked").parse(reply).value == []
    assert len(sapwood.Parser.from_tools([pay], call_policy="required").parse(reply).value) == 1
    assert len(sapwood.Parser.from_tools([pay]).parse(reply, call_policy="required").value) == 1


def test_is_marked_is_an_attribute_of_each_call():
    parser = sapwood.Parser.from_tools([pay])
    marked = parser.parse('<tool_call>{"name": "pay", "arguments": {"amount": 1}}</tool_call>')
    for parsed, is_marked in [(marked, True), (copy_by_pickle(marked), True), (parser.parse("pay(amount=1)"), False)]:
        name, _, _ = parsed.calls[0]
        assert (name, parsed.calls[0].is_marked) == ("pay", is_marked)
