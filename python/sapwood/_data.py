"""Plain JSON data: decoding it, and looking up its members."""

from collections.abc import Sequence
from typing import Any, Self

from . import _native
from ._options import STRICT_OPTIONS

KeyPath = Sequence[str | int]
MISSING: Any = object()

_STRICT_PARSER = _native.Parser.schemaless().with_options(STRICT_OPTIONS)


class SourceFloat(float):
    """A float that retains its JSON source text, for conversion to `Decimal` or `int` without rounding."""

    __slots__ = ("text",)
    text: str

    def __new__(cls, text: str) -> Self:
        number = super().__new__(cls, text)
        number.text = text
        return number


def strip_source_floats(data: Any) -> Any:
    """Replaces each `SourceFloat` in `data` with a plain float, in place, and returns the result."""
    root = [data]
    pending: list[Any] = [root]
    while pending:
        container = pending.pop()
        for key, member in container.items() if isinstance(container, dict) else enumerate(container):
            if isinstance(member, SourceFloat):
                container[key] = float(member)
            elif isinstance(member, dict | list):
                pending.append(member)
    return root[0]


def parse_emitted_json(text: str) -> _native.Parsed:
    """Parses JSON that the core emitted. Unlike `json.loads`, this neither recurses nor overflows to infinity."""
    return _STRICT_PARSER.parse(text, True)


def find_member(data: Any, path: KeyPath) -> Any:
    """Returns the member of `data` at `path`, or `MISSING`."""
    try:
        for key in path:
            if not isinstance(data, dict | list):
                return MISSING
            data = data[int(key)] if isinstance(data, list) else data[key]
    except (LookupError, ValueError):
        return MISSING
    return data
