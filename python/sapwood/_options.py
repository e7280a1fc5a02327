"""The options of a parser."""

from collections.abc import Sequence
from typing import Literal, TypedDict

from ._native import Options

CallPolicy = Literal["marked", "auto", "required"]


class Dialect(TypedDict, total=False):
    """Markers that the built-in dialects lack. Each is matched as an exact literal."""

    name: str
    call_start: Sequence[str]
    call_end: Sequence[str]
    section_start: Sequence[str]
    section_end: Sequence[str]
    separator: Sequence[str]
    argument_key: Sequence[str]
    argument_key_end: Sequence[str]
    argument_value: Sequence[str]
    argument_value_end: Sequence[str]
    result: Sequence[str]
    end_of_response: Sequence[str]
    reasoning: Sequence[Sequence[str]]
    """Pairs of an opening and a closing marker."""
    namespaces: Sequence[str]


class ParserOptions(TypedDict, total=False):
    """The keywords of a `Parser`."""

    allow_truncated: bool
    """Return the partial value of a truncated reply as a success marked `truncated`."""
    drop_invalid: bool
    """Drop, and report, a list element, an optional field or a call that cannot be read."""
    in_reasoning: bool
    """The prompt opened a block of reasoning, as with a final `<think>`."""
    text_events: bool
    """A stream of tool calls also yields `text` and `reasoning` events."""
    repairs: Literal["syntax", "coercion", "fuzzy"]
    """Allow repairs up to this class. The default is `fuzzy`, and for tools `coercion`."""
    disabled_repairs: Sequence[str]
    """The names of repair kinds that may not be used, whatever their class."""
    decimal_separator: Literal[".", ","] | None
    """The decimal separator of numbers that are written as text. By default it is inferred."""
    candidate: Literal["unique", "first", "last"]
    """Which of several different values that match the target is the answer. By default they are ambiguous."""
    call_policy: CallPolicy
    """When a call without the markup of a chat template is made. The default is `auto`."""
    dialects: Sequence[Dialect]
    """Further markers of calls and reasoning, which take precedence over the built-in ones."""
    max_bytes: int
    max_depth: int


DEFAULT_OPTIONS = Options()
HIGHEST_LIMITS: ParserOptions = {"max_bytes": 1 << 30, "max_depth": 1024}
STRICT_OPTIONS = Options(**HIGHEST_LIMITS).replace(repairs="syntax")
"""For JSON that the parser emitted: no coercions, and the highest limits."""
