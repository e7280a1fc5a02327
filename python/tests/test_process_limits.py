"""Deep nesting, small stacks and signals. Each scenario runs in a subprocess, since a failure may end the process."""

import contextvars
import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import dataclass
from typing import Annotated, Any

import pytest
import sapwood
from pydantic import BaseModel, WrapValidator
from sapwood.ask import Asker, AskError, Route

REQUEST_ID = contextvars.ContextVar("REQUEST_ID")
RECURSIVE_SCHEMA = {"type": "object", "properties": {"next": {"anyOf": [{"$ref": "#"}, {"type": "integer"}]}}}


@dataclass
class Link:
    next: "Link | int"


@dataclass
class TupleLink:
    next: "tuple[TupleLink] | TupleLink | int"


class Model(BaseModel):
    next: "Model | int"


def call_handler(value, handler):
    assert REQUEST_ID.get() == 7
    return handler(value)


class WrappedModel(BaseModel):
    next: "Annotated[WrappedModel | int, WrapValidator(call_handler)]"


TARGETS = {
    "any": Any,
    "schema": RECURSIVE_SCHEMA,
    "validator": {**RECURSIVE_SCHEMA, "not": {"required": ["other"]}},
    "dataclass": Link,
    "tuple": TupleLink,
    "model": Model,
    "wrap": WrappedModel,
}


def run_scenario(function, *arguments):
    command = [sys.executable, __file__, function.__name__, *arguments]
    run = subprocess.run(command, capture_output=True, text=True, check=False, timeout=300)
    assert (run.returncode, run.stderr) == (0, "")


def count_links(value):
    link_count = 0
    while not isinstance(value, int):
        value, link_count = value["next"] if isinstance(value, dict) else value.next, link_count + 1
    return link_count


def check_depth(target, depth, max_depth):
    """Asserts that every entry point returns a value with `depth` links or raises `LimitError`."""
    text = '{"next": ' * depth + "1" + "}" * depth
    parser = sapwood.Parser(target, max_depth=max_depth)
    tool = (
        {"name": "Link", "parameters": parser.schema or RECURSIVE_SCHEMA}
        if not isinstance(target, type) or target is Any
        else target
    )
    tools, name = sapwood.Parser.from_tools([tool], max_depth=max_depth), getattr(tool, "__name__", "Link")

    def parse_batch():
        (result,) = parser.parse_many([text])
        if isinstance(result, Exception):
            raise result
        return result.value

    def create_stream(parser, text):
        stream = parser.stream()
        list(stream.events(text[offset : offset + 999] for offset in range(0, len(text), 999)))
        return stream

    def parse_element():
        stream = create_stream(
            sapwood.Parser(list[target] if isinstance(target, type) else Any, max_depth=max_depth), f"[{text}]"
        )
        elements = stream.elements()
        stream.finish()
        return elements[0]

    def build_partial_model():
        stream = create_stream(parser, text)
        partial = stream.partial_model()
        stream.finish()
        return partial

    def parse_truncated():
        with pytest.raises(sapwood.TruncatedError) as caught:
            parser.parse(text[:-depth] + ', "other', finished=False)
        return caught.value.salvage or parser.parse(text).value

    for parse in (
        lambda: parser.parse(text).value,
        lambda: parser.parse("Sure: " + text.replace('"', "'")).value,
        lambda: create_stream(parser, text).finish().value,
        lambda: tools.parse_call(name, text).value["arguments"],
        lambda: tools.parse(f'<tool_call>{{"name": "{name}", "arguments": {text}}}</tool_call>').value[0]["arguments"],
        parse_batch,
        parse_element,
        build_partial_model,
        parse_truncated,
    ):
        try:
            assert count_links(parse()) == depth, (parse, depth)
        except sapwood.LimitError:
            assert depth > (33 if isinstance(target, type) and target is not Any else 253), (parse, depth)
    if target is not Any:
        with pytest.raises((sapwood.MismatchError, sapwood.LimitError)):
            parser.parse(text.replace("1", "[[], []]"))


def run_on_thread(stack_kib, function):
    threading.stack_size(int(stack_kib) << 10)
    thread = threading.Thread(target=function)
    thread.start()
    thread.join()


def parse_at_depths(target_name, stack_kib, *depths):
    def check_depths():
        REQUEST_ID.set(7)
        for depth in map(int, depths):
            check_depth(TARGETS[target_name], depth, 256 if depth <= 257 else 1024)

    run_on_thread(stack_kib, check_depths)


@pytest.mark.parametrize(
    ("target_name", "stack_kib", "depths"),
    [
        ("any", 128, [1, 16, 17, 33, 254, 256, 257, 1024]),
        ("schema", 128, [254, 257]),
        ("validator", 128, [254, 1021]),
        ("dataclass", 128, [6, 165]),
        ("dataclass", 8192, [165]),
        ("tuple", 128, [6, 33]),
        ("model", 128, [5, 6, 7, 199, 254]),
        ("wrap", 128, [5, 6, 7, 199]),
        ("wrap", 1024, [80, 199]),
    ],
)
def test_deep_nesting_gives_the_value_or_a_limit_error(target_name, stack_kib, depths):
    run_scenario(parse_at_depths, target_name, str(stack_kib), *map(str, depths))


def load_and_ask_on_a_small_stack():
    def check_depths():
        for depth in range(1, 257):
            text = "[" * depth + "]" * depth
            assert repr(sapwood.loads(text)) == text
        with pytest.raises(sapwood.TruncatedError) as caught:
            sapwood.loads("[" * 254 + "1, 2")
        assert caught.value.salvage == sapwood.loads("[" * 254 + "1" + "]" * 254)
        text = '{"next": ' * 254 + "1" + "}" * 254
        route = Route(lambda request: [{"choices": [{"delta": {"content": text}, "finish_reason": "stop"}]}], "m")
        assert count_links(Asker(RECURSIVE_SCHEMA, route, stream=True).ask("q").value) == 254
        with pytest.raises(AskError):
            Asker(Link, route, stream=True, max_attempts=1).ask("q")

    run_on_thread(128, check_depths)


def test_loads_and_ask_work_on_a_small_stack():
    run_scenario(load_and_ask_on_a_small_stack)


def interrupt_batch(input_kind):
    # Each batch takes many seconds: in the native parser, or in creating the exceptions.
    replies = ["[" + "'a', " * 100_000 + "1]"] * 20_000 if input_kind == "long" else ["No."] * 2_000_000
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))
    for signal_number, error in [(signal.SIGINT, KeyboardInterrupt), (signal.SIGTERM, SystemExit)]:
        threading.Timer(0.2, os.kill, [os.getpid(), signal_number]).start()
        start = time.monotonic()
        with pytest.raises(error):
            sapwood.parse_many(replies, list[int])
        # The margin is for a busy machine.
        assert time.monotonic() - start < 5


@pytest.mark.parametrize("input_kind", ["long", "many"])
def test_a_signal_interrupts_parse_many(input_kind):
    run_scenario(interrupt_batch, input_kind)


@pytest.mark.parametrize("error", [KeyboardInterrupt, SystemExit])
def test_parse_many_propagates_an_exit_while_it_builds_a_result(error, monkeypatch):
    def raise_error(first, second, *_):
        raise error

    with pytest.raises(error):
        sapwood.parse_many(["1"], Annotated[int, WrapValidator(raise_error)])
    for function_name, reply in [("from_native", "No."), ("create_error", "\ud800")]:
        monkeypatch.setattr(f"sapwood._errors.{function_name}", raise_error)
        with pytest.raises(error):
            sapwood.parse_many([reply], list[int])


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
