"""Runs recursive conversions of deeply nested values without overflowing the stack."""

import contextvars
import functools
from collections.abc import Callable
from typing import Any, TypeVar

from . import _native
from ._errors import create_error

T = TypeVar("T")


def compute_depth(data: Any) -> int:
    """Returns the number of levels of lists and dicts in `data`."""
    depth, level = 0, [data]
    while containers := [member for member in level if isinstance(member, dict | list)]:
        depth += 1
        level = [
            member
            for container in containers
            for member in (container.values() if isinstance(container, dict) else container)
        ]
    return depth


def call_recursive(convert: Callable[[Any], T], data: Any) -> T:
    """Returns `convert(data)`, which recurses once for each level of `data`, or raises `LimitError`.

    If this thread's stack may be too small, the call runs on a temporary thread with the same context variables.
    """
    try:
        if _native.has_stack_for() or _native.has_stack_for(compute_depth(data)):
            return convert(data)
        return _native.call_on_large_stack(functools.partial(contextvars.copy_context().run, convert, data))
    except RecursionError:
        raise create_recursion_error() from None


def create_recursion_error() -> Exception:
    return create_error("limit", "nesting that fits Python's recursion limit", "more levels")
