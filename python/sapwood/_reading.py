"""From a reply to the target's value, when the first reading is not the end of the matter."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from . import _native
from ._compile import ANY
from ._data import MISSING, find_member, parse_emitted_json
from ._errors import AliasConflict, CallOutcome, LimitError, MismatchError, ParseError, Refused
from ._native import Options, parse_pointer
from ._options import STRICT_OPTIONS
from ._results import create_call
from ._target import Path, StrictOutcome, Target
from ._tools import ToolsTarget


class Reading(NamedTuple):
    """One reply, and the terms on which it is read."""

    target: Target
    options: Options
    reply: str | bytes
    finished: bool | None
    context: Any

    def settle(
        self, aligned: _native.Parsed | ParseError, refused: Refused | None = None
    ) -> tuple[Any, _native.Parsed]:
        """The value and its record. `aligned` is what the target's reader gave, and `refused` what became of that."""
        if isinstance(aligned, ParseError):
            if isinstance(aligned, MismatchError):
                written = [problem.path for problem in aligned.problems if not problem.is_missing]
                if answer := self._parse_leniently(aligned, written):
                    return answer
            raise self._convert_error_values(aligned)
        if refused is None:
            try:
                value = self.target.build(aligned, self.context, self.options)
            except Refused as own:
                refused = own
            except Exception:
                # A hook may count on seeing what was written.
                if self.target.has_hooks and (answer := self._parse_leniently(aligned, [])):
                    return answer
                raise
            else:
                # It is meant to see that, unless fields go missing for want of their spelling.
                answer = self._parse_leniently(aligned, [], 1) if self.target.has_hooks and aligned.cost else None
                return answer if answer and _count_fields(answer[0]) >= _count_fields(value) else (value, aligned)
        if not isinstance(refused, AliasConflict):
            data = aligned.value()
            if answer := self._parse_leniently(aligned, [path for path, _ in refused.pointers() if _has(data, path)]):
                return answer
        error = self._reject(self.target.reader, refused)
        if calls := aligned.calls():
            error.calls = [CallOutcome(create_call(*call), {}, None) for call in calls]
            error._call_jsons = aligned.split_json()
        raise self._convert_error_values(error) from refused.__cause__

    def _reject(self, reader: _native.Parser, refused: Refused) -> ParseError:
        mismatch = reader.with_options(self.options).reject(self.reply, self.finished, refused.pointers())
        return refused.classify_error(mismatch)

    def _parse_leniently(
        self, aligned: _native.Parsed | ParseError, failed_paths: list[str], max_reader_count: int | None = None
    ) -> tuple[Any, Any] | None:
        """The fullest value that a lenient reader gives. The type must see each of `failed_paths`."""
        readers = self.target.get_lenient_readers(self.options)[:max_reader_count]
        if not readers:
            return None
        strict = _summarize_outcome(aligned)
        tried, answers = set() if isinstance(aligned, ParseError) else {aligned.json()}, []
        for reader in readers:
            try:
                parsed = reader.with_options(self.options).parse(self.reply, self.finished)
                if (text := parsed.json()) not in tried and _preserves_paths(parsed, failed_paths):
                    tried.add(text)
                    answers.append((self.target.build_lenient(parsed, self.context, self.options, strict), parsed))
            except AliasConflict as conflict:
                raise self._reject(reader, conflict) from None
            # A validator that counts on its field's type may raise anything at a value that was not aligned.
            except (ParseError, Refused, TypeError, AttributeError, LookupError):
                continue
        return max(answers, key=lambda answer: _count_fields(answer[0]), default=None)

    def _convert_error_values(self, error: ParseError) -> ParseError:
        """`error`, with its partial value and its valid calls as the target's types."""
        if error._salvage_json and not self.target.is_plain:
            try:
                error.salvage = self.target.build(parse_emitted_json(error._salvage_json), self.context, self.options)
            except (Refused, LimitError):
                error.salvage = None
        if isinstance(self.target, ToolsTarget):
            error.calls = [
                self._convert_outcome(self.target, outcome, text) if text else outcome
                for outcome, text in zip(error.calls, error._call_jsons, strict=True)
            ]
        error._salvage_json, error._call_jsons = None, ()
        return error

    def _convert_outcome(self, target: ToolsTarget, outcome: CallOutcome, call_json: str) -> CallOutcome:
        try:
            return outcome._replace(value=build_call(target, parse_emitted_json(call_json), self.context, self.options))
        except ParseError as error:
            return outcome._replace(value=None, error=error.with_traceback(None))


def build_call(target: ToolsTarget, parsed: _native.Parsed, context: Any, options: Options) -> dict[str, Any]:
    """Returns one typed call, or raises a `ParseError` whose paths begin at its arguments."""
    try:
        return target.build_call(parsed, context, options)
    except Refused as refused:
        _name_json, arguments_json = parsed.split_json()
        mismatch = ANY.reader.with_options(STRICT_OPTIONS).reject(arguments_json, True, refused.pointers())
        raise refused.classify_error(mismatch) from refused.__cause__


def _summarize_outcome(aligned: _native.Parsed | ParseError) -> StrictOutcome:
    if isinstance(aligned, ParseError):
        return StrictOutcome(frozenset(map(_parse_path, aligned.paths)), _group_keys(aligned.paths))
    return StrictOutcome(reported_keys=_group_keys(pointer for _, pointer, _, _ in aligned.repairs()))


def _parse_path(pointer: str) -> Path:
    return tuple(parse_pointer(pointer))


def _group_keys(pointers: Iterable[str]) -> dict[Path, set[str]]:
    keys: dict[Path, set[str]] = {}
    for path in filter(None, map(_parse_path, pointers)):
        keys.setdefault(path[:-1], set()).add(path[-1])
    return keys


def _preserves_paths(parsed: _native.Parsed, pointers: list[str]) -> bool:
    """Returns whether `parsed` has a value at each of `pointers`, and chose none of them among repeated keys."""
    if not pointers:
        return True
    data = parsed.value()
    repeated = {pointer for kind, pointer, _, _ in parsed.repairs() if kind == "duplicate_key"}
    return repeated.isdisjoint(pointers) and all(_has(data, pointer) for pointer in pointers)


def _has(data: Any, pointer: str) -> bool:
    return find_member(data, parse_pointer(pointer)) is not MISSING


def _count_fields(value: Any) -> int:
    """Returns how many fields of the models in `value` the reply has set."""
    field_count, pending, visited = 0, [value], set()
    while pending:
        if id(value := pending.pop()) in visited:
            continue
        visited.add(id(value))
        if hasattr(value, "model_fields_set"):
            field_count += len(value.model_fields_set)
            pending += [getattr(value, name, None) for name in value.model_fields_set]
        else:
            pending += value.values() if isinstance(value, dict) else value if isinstance(value, list | tuple) else ()
    return field_count
