"""What a parser reads: a compiled schema, and the way from its JSON to the caller's value."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from . import _native
from ._data import SourceFloat, strip_source_floats
from ._errors import create_error
from ._native import Options

Path = tuple[str, ...]


def to_json(source: object) -> str:
    try:
        return json.dumps(source, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as cause:
        raise create_error("schema", "JSON", f"something else ({cause})") from None


def compile_schema(schema: object) -> _native.Parser:
    return _native.Parser(to_json(schema), False)


class StrictOutcome(NamedTuple):
    """What the target's own reader reported, which the result of a lenient reader must not contradict."""

    rejected: frozenset[Path] = frozenset()
    """The paths of its problems."""
    reported_keys: Mapping[Path, set[str]] = {}
    """For the path of each object, the keys that have a problem or a repair."""


class Target:
    """A JSON Schema, or none. Its values are plain dicts, lists and scalars."""

    annotation: Any = Any
    is_plain = True
    """Whether `build` gives the JSON value as it is."""
    has_hooks = False
    """Whether code of the type's own sees the input before it is checked."""
    always_needs_checks = False
    """Whether every value must go through `convert_checked`."""
    alias_keys: frozenset[str] = frozenset()
    """A value with one of these keys may give a field twice, so it must go through `convert_checked`."""

    def __init__(self, reader: _native.Parser, reading_schema: Any) -> None:
        self.reader = reader
        self.reading_schema = reading_schema
        self._alias_key_set = _native.StringSet(list(self.alias_keys)) if self.alias_keys else None

    def schema(self) -> Any:
        """The JSON Schema to show a model."""
        return json.loads(to_json(self.reading_schema))

    def get_lenient_readers(self, options: Options) -> list[_native.Parser]:
        """Readers that leave more of the value as it was written, for a type that accepts more than its schema."""
        return []

    def needs_checks(self, parsed: _native.Parsed) -> bool:
        """Returns whether `parsed` must go through `convert_checked`."""
        return self.always_needs_checks or parsed.needs_checks(self._alias_key_set)

    def build(self, parsed: _native.Parsed, context: Any, options: Options) -> Any:
        """The caller's value. It raises `Refused` if the type does not take it."""
        if self.is_plain:
            return parsed.value()
        if self.needs_checks(parsed):
            return self.convert_checked(parsed.value(SourceFloat), context, options)
        return self.convert(parsed.value(), context)

    def build_lenient(self, parsed: _native.Parsed, context: Any, options: Options, strict: StrictOutcome) -> Any:
        """As `build`, for the result of a lenient reader."""
        return self.build(parsed, context, options)

    def convert(self, data: Any, context: Any) -> Any:
        """As `build`, from aligned data that needs no checks."""
        return data

    def convert_checked(self, data: Any, context: Any, options: Options) -> Any:
        """As `build`, from aligned data of any depth whose floats may be `SourceFloat`s. It may modify `data`."""
        return strip_source_floats(data)
