"""A value, and how it was arrived at."""

import json
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from . import _native

T_co = TypeVar("T_co", covariant=True)


class Repair(NamedTuple):
    """One difference between a reply and its value. `span` is a slice of the reply, and `path` a JSON Pointer."""

    kind: str
    path: str
    span: tuple[int, int]
    cost: int


class _CallFields(NamedTuple):
    name: str
    id: str | None
    span: tuple[int, int]


class Call(_CallFields):
    """The name of a tool call, the id that the model gave it, and its slice of the reply."""

    is_marked: bool = False
    """Whether the markup of a chat template announces the call. It is not an element of the tuple."""


def create_call(name: str, id: str | None, span: tuple[int, int], is_marked: bool) -> Call:
    call = Call(name, id, span)
    call.is_marked = is_marked
    return call


class _Record(NamedTuple):
    """What a native result says, once it has been pickled."""

    cost: int
    truncated: bool
    prose: str
    listed_repairs: list[Repair]
    listed_calls: list[Call]
    # Older pickles lack it.
    reasoning: str = ""

    def repairs(self) -> list[Repair]:
        return self.listed_repairs

    def calls(self) -> list[Call]:
        return self.listed_calls


class Parsed(Generic[T_co]):
    """A value with its repairs."""

    __slots__ = ("_call_arguments", "_record", "value")
    _call_arguments: list[str]
    """The JSON text of the arguments of each call. Only unpickling sets it."""

    def __init__(self, value: T_co, record: _native.Parsed | _Record) -> None:
        self.value = value
        self._record = record

    @property
    def cost(self) -> int:
        """The sum of the repairs' costs; 0 for clean JSON."""
        return self._record.cost

    @property
    def truncated(self) -> bool:
        """Whether the value was salvaged from a cut reply. Only with `allow_truncated`."""
        return self._record.truncated

    @property
    def repairs(self) -> list[Repair]:
        """Every difference between the reply and the value, in the order of the text."""
        return [Repair(*fields) for fields in self._record.repairs()]

    @property
    def calls(self) -> list[Call]:
        """For tools, the name, id and place of each call in the value."""
        return [fields if isinstance(fields, Call) else create_call(*fields) for fields in self._record.calls()]

    @property
    def prose(self) -> str:
        """For tools, the text around the calls."""
        return self._record.prose

    @property
    def reasoning(self) -> str:
        """The content of the reasoning blocks, without their markers."""
        return self._record.reasoning

    def _fields(self) -> tuple[T_co, _Record]:
        return self.value, _Record(self.cost, self.truncated, self.prose, self.repairs, self.calls, self.reasoning)

    def __reduce__(self) -> tuple[Any, ...]:
        return Parsed, self._fields(), (None, {"_call_arguments": self._get_call_arguments()})

    def format_calls(self, api: Literal["openai", "anthropic"]) -> list[dict[str, Any]]:
        """Returns the calls as OpenAI's `tool_calls` or Anthropic's `tool_use` blocks, with JSON data as arguments.

        A call keeps the id that the model gave it if `api` accepts that id and no earlier call has it. Otherwise it
        gets a random id.
        """
        pairs = zip(self.calls, self._get_call_arguments(), strict=True)
        blocks: list[dict[str, Any]] = json.loads(
            _native.format_calls(api, [(call.name, call.id, arguments) for call, arguments in pairs])
        )
        return blocks

    def _get_call_arguments(self) -> list[str]:
        if isinstance(self._record, _native.Parsed):
            return self._record.call_arguments()
        if hasattr(self, "_call_arguments"):
            return self._call_arguments
        # The pickle of an earlier version has only the converted values.
        values: Any = self.value if isinstance(self.value, list) else [self.value]
        return [json.dumps(value["arguments"], default=str) for value in values] if self.calls else []

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Parsed) and self._fields() == other._fields()

    def __repr__(self) -> str:
        return f"Parsed(value={self.value!r}, cost={self.cost}, truncated={self.truncated})"
