"""Which of pydantic's lax conversions of a scalar are accepted: those that the core agrees with, and an allow-list."""

import datetime
import functools
import json
from decimal import Decimal
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from . import _native
from ._data import MISSING
from ._errors import ParseError
from ._native import Options
from ._options import HIGHEST_LIMITS, STRICT_OPTIONS
from ._schemas import AS_TEXT, Schema
from ._target import compile_schema

# Seconds from 1973 on, or milliseconds from 2001 on. The gaps exclude YYYYMMDD, YYYYMMDDHH and YYYYMMDDHHMM.
_TIMESTAMPS: list[Schema] = [
    {"type": "string", "pattern": r"^(\d{9}|(?!20)\d{10}|\d{13})(\.\d+)?$"},
    {"type": "number", "minimum": 10**8, "exclusiveMaximum": 20 * 10**8},
    {"type": "number", "minimum": 21 * 10**8, "exclusiveMaximum": 10**10},
    {"type": "number", "minimum": 10**12, "exclusiveMaximum": 10**13},
]
LAX_FORMS: dict[str, tuple[str, list[Schema]]] = {
    "bool": ("to_boolean", [{"type": "string", "pattern": "^([Oo][Nn]|[Oo][Ff]{2}|[TtFfYyNn])$"}]),
    "date": ("date_format", [{"type": "string", "pattern": r"^\d{4}-\d\d-\d\d[Tt ]00:00"}, *_TIMESTAMPS]),
    "datetime": ("date_format", [{"type": "string", "pattern": r"^\d{4}-\d\d-\d\d$"}, *_TIMESTAMPS]),
}
"""For each type name, the repair kind that must be enabled, and the unambiguous inputs that only pydantic converts."""

SCALAR_SCHEMAS: dict[type, Schema] = {
    bool: {"type": "boolean"},
    int: {"type": "integer"},
    float: {"type": "number"},
    str: {"type": "string"},
    Decimal: {"type": "number", AS_TEXT: True},
    datetime.date: {"type": "string", "format": "date"},
    datetime.time: {"type": "string", "format": "time"},
    datetime.datetime: {"type": "string", "format": "date-time"},
}


def find_lax_types(options: Options) -> frozenset[str]:
    """Returns the keys of `LAX_FORMS` that `options` enables."""
    return frozenset(name for name, (repair_kind, _) in LAX_FORMS.items() if options.allows_repair(repair_kind))


def convert_lax(scalar: Any, scalar_type: type) -> Any:
    """Returns what pydantic's lax mode makes of the JSON `scalar`, or `MISSING`."""
    try:
        return _create_adapter(scalar_type).validate_json(json.dumps(scalar))
    except ValidationError:
        return MISSING


def is_allow_listed(scalar: Any, scalar_type: type, options: Options) -> bool:
    """Returns whether `scalar` has one of the enabled `LAX_FORMS` of `scalar_type`."""
    name = scalar_type.__name__
    return name in find_lax_types(options) and _parse_scalar(_compile_lax_forms(name), scalar) is not MISSING


def convert_with_core(scalar: Any, scalar_type: type, options: Options) -> Any:
    """Returns what the core makes of `scalar` under the repair settings of `options`, or `MISSING`."""
    scalar_options = options.replace(drop_invalid=False, in_reasoning=False, **HIGHEST_LIMITS)
    aligned = _parse_scalar(_compile_scalar(scalar_type).with_options(scalar_options), scalar)
    return aligned if aligned is MISSING else convert_lax(aligned, scalar_type)


def _parse_scalar(parser: _native.Parser, scalar: Any) -> Any:
    try:
        return parser.parse(json.dumps([scalar]), True).value()[0]
    except ParseError:
        return MISSING


def _compile_singleton(element: Schema) -> _native.Parser:
    """Compiles an array of one `element`. A scalar at the root would be searched for in the text instead."""
    return compile_schema({"type": "array", "items": element, "minItems": 1, "maxItems": 1})


@functools.cache
def _compile_scalar(scalar_type: type) -> _native.Parser:
    return _compile_singleton(SCALAR_SCHEMAS[scalar_type])


@functools.cache
def _compile_lax_forms(type_name: str) -> _native.Parser:
    return _compile_singleton({"anyOf": LAX_FORMS[type_name][1]}).with_options(STRICT_OPTIONS)


@functools.cache
def _create_adapter(scalar_type: type) -> TypeAdapter[Any]:
    return TypeAdapter(scalar_type, config=ConfigDict(coerce_numbers_to_str=True))
