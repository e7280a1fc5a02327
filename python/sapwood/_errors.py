"""One exception for each kind of error."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

from ._data import parse_emitted_json
from ._native import format_pointer
from ._results import Call, create_call


class Problem(NamedTuple):
    """One place where a reply, or a schema, is not as it should be. `line` is 0 if it has no place in a reply."""

    path: str
    expected: str
    found: str
    span: tuple[int, int] = (0, 0)
    line: int = 0
    column: int = 0
    is_missing: bool = False
    """The reply leaves out a required field."""


class CallOutcome(NamedTuple):
    """What became of one tool call in a reply that has no value as a whole: it has a `value` or an `error`."""

    call: Call
    value: dict[str, Any] | None
    error: "ParseError | None"


class ParseError(ValueError):
    """Why a reply has no value, or a schema cannot be used."""

    kind: ClassVar[str]
    # The JSON text of `salvage` and of each call's value, which has every digit of their numbers.
    _salvage_json: str | None = None
    _call_jsons: Sequence[str | None] = ()

    def __init__(self, message: str, feedback: str = "", problems: Sequence[Problem] = ()) -> None:
        super().__init__(message)
        self.feedback = feedback or message
        """A message for the model that says what to mend."""
        self.problems = list(problems)
        """Each failing place, up to 100."""
        self.salvage: Any = None
        """For a cut reply, the part of the value that is whole, if that fits the target."""
        self.calls: list[CallOutcome] = []
        """For tools, what became of each call."""

    @property
    def paths(self) -> list[str]:
        """The JSON Pointer of each problem."""
        return [problem.path for problem in self.problems]


class EmptyError(ParseError):
    """The reply is blank."""

    kind = "empty"


class NotFoundError(ParseError):
    """Nothing in the reply could be the value, as in a refusal."""

    kind = "not_found"


class MismatchError(ParseError):
    """The value does not fit the target, or cannot be read."""

    kind = "mismatch"


class AmbiguousError(ParseError):
    """Two readings differ, and neither is clearly cheaper."""

    kind = "ambiguous"


class TruncatedError(ParseError):
    """The reply ends inside the value."""

    kind = "truncated"

    def __str__(self) -> str:
        if self.salvage is None:
            return f"{self.args[0]}\nnothing can be salvaged, so allow_truncated=True would not help"
        return f"{self.args[0]}\npass allow_truncated=True to accept the salvage"


class UnknownToolError(ParseError):
    """The reply calls a tool that was not offered."""

    kind = "unknown_tool"


class LimitError(ParseError):
    """The reply is too long, too deep or too costly to read."""

    kind = "limit"


class SchemaError(ParseError):
    """The target itself is invalid."""

    kind = "schema"


_CLASSES = {own.kind: own for own in ParseError.__subclasses__()}


def from_native(
    kind: str,
    message: str,
    feedback: str,
    problems: list[Any],
    salvage: str | None,
    calls: list[tuple[Any, str | None, ParseError | None]],
) -> ParseError:
    error = _CLASSES[kind](message, feedback, [Problem(*fields) for fields in problems])
    error.salvage = _decode(salvage)
    error.calls = [CallOutcome(create_call(*call), _decode(value), cause) for call, value, cause in calls]
    if salvage or calls:
        error._salvage_json, error._call_jsons = salvage, [value for _, value, _ in calls]
    return error


def _decode(text: str | None) -> Any:
    try:
        return text and parse_emitted_json(text).value()
    except LimitError:
        # A number that is too large for Python must not hide the error that contains it.
        return None


def create_error(kind: str, expected: str, found: str) -> ParseError:
    """An error with one problem that has no place in a reply."""
    return _CLASSES[kind](f"expected {expected}, found {found}", problems=[Problem("", expected, found)])


class Refused(Exception):
    """The target's type does not take a value that fits its schema. Each validation error is a path's steps and a reason."""

    def __init__(self, validation_errors: list[tuple[list[str | int], str]]) -> None:
        self.validation_errors = validation_errors

    def under(self, *steps: str | int) -> "Refused":
        """The same refusal, seen from further out."""
        return type(self)([([*steps, *path], why) for path, why in self.validation_errors])

    def pointers(self) -> list[tuple[str, str]]:
        return [(format_pointer([*map(str, path)]), reason) for path, reason in self.validation_errors]

    def classify_error(self, mismatch: ParseError) -> ParseError:
        """Returns the error to raise, given the `mismatch` that the core created from `pointers`."""
        return mismatch


class AliasConflict(Refused):
    """Two aliases of one field have different values."""

    def classify_error(self, mismatch: ParseError) -> ParseError:
        error = AmbiguousError(mismatch.args[0], mismatch.feedback, mismatch.problems)
        error.calls = mismatch.calls
        return error
