"""From what a caller passes as a target to its compiled form, once for each, without keeping any class alive."""

import functools
import importlib.util
import json
from typing import Any, get_args, get_origin

from . import _native
from ._errors import create_error
from ._stdlib import NeedsPydantic, StdlibTarget
from ._target import Target, to_json

ANY = Target(_native.Parser.schemaless(), {})
CACHE = "__sapwood_targets__"
_STANDARD_MODULES = {
    "builtins",
    "collections",
    "collections.abc",
    "datetime",
    "decimal",
    "pathlib",
    "types",
    "typing",
    "uuid",
}


class _Cache(dict[Any, Target]):
    """It lives on a class, so it goes when the class does. A class that is pickled by value starts afresh."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _Cache, ()


def compile_target(target: Any) -> Target:
    try:
        # A subclass inherits the attribute, but the keys tell the two apart.
        return target.__sapwood_targets__[target]  # type: ignore[no-any-return]
    except (AttributeError, KeyError, TypeError):
        pass
    if target is Any:
        return ANY
    if isinstance(target, dict | bool):
        return _of_schema(to_json(target))
    if isinstance(target, str | bytes):
        # `typing` would evaluate it as code.
        raise create_error("schema", "a type, or a JSON Schema as `json.loads` gives it", "text")
    try:
        hash(target)
    except TypeError:
        return _of_type(target)
    owner = _owner(target)
    if owner is None:
        return _of_standard_type(target, repr(target))
    if CACHE not in vars(owner):
        try:
            setattr(owner, CACHE, _Cache())
        except (AttributeError, TypeError):
            return _of_standard_type(target, repr(target))
    cache: _Cache = vars(owner)[CACHE]
    # Unions are equal in any order, but their order settles ties.
    key = target if target is owner else (target, repr(target))
    if key not in cache:
        cache[key] = _of_type(target)
    return cache[key]


def _owner(annotation: Any) -> type | None:
    """The first class in `annotation` that is the caller's own."""
    own = get_origin(annotation) or annotation
    if isinstance(own, type) and own.__module__ not in _STANDARD_MODULES:
        return own
    return next(filter(None, map(_owner, get_args(annotation))), None)


@functools.lru_cache(maxsize=256)
def _of_schema(source: str) -> Target:
    return Target(_native.Parser(source, False), json.loads(source))


@functools.lru_cache(maxsize=256)
def _of_standard_type(annotation: Any, _spelling: str) -> Target:
    return _of_type(annotation)


def _of_type(annotation: Any) -> Target:
    try:
        return StdlibTarget(annotation)
    except NeedsPydantic as needs:
        if importlib.util.find_spec("pydantic") is None:
            raise create_error("schema", "a type that can be read without pydantic", repr(needs.args[0])) from None
    from ._pydantic import PydanticTarget

    return PydanticTarget(annotation)
