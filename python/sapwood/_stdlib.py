"""Types of the standard library: the schema of each, and the function that makes its value from JSON."""

import dataclasses
import datetime
import enum
import functools
import json
import typing
from collections import abc
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, NamedTuple, TypeVar, Union, get_args, get_origin
from uuid import UUID

from . import _native
from ._annotations import fields_of, has_missing_hook, is_record, without_alias
from ._data import SourceFloat, strip_source_floats
from ._errors import ParseError, Refused
from ._native import Options
from ._nesting import call_recursive, create_recursion_error
from ._options import STRICT_OPTIONS
from ._schemas import AS_TEXT, EXCLUSIVE_KEYS, UNION_DECIMAL, Schema, resolve, union
from ._target import Target, compile_schema

Build = Callable[[Any], Any]


class NeedsPydantic(Exception):
    """A part of the type is one that only pydantic knows."""


class Form(NamedTuple):
    schema: Schema
    build: Build


def _same(value: Any) -> Any:
    return value


def _to_decimal(value: Any) -> Decimal:
    return Decimal(value.text if isinstance(value, SourceFloat) else str(value))


def _to_int(value: float) -> int:
    return value if isinstance(value, int) else int(_to_decimal(value))


def _hashable(value: Any) -> Any:
    try:
        hash(value)
    except TypeError as cause:
        raise ValueError(f"a set cannot hold it: {cause}") from cause
    return value


def _moment(name: str, parse: Callable[[str], Any]) -> Form:
    return Form({"type": "string", "format": name}, lambda text: parse(text.upper()))


_SCALARS: dict[Any, Form] = {
    None: Form({"type": "null"}, _same),
    NoneType: Form({"type": "null"}, _same),
    bool: Form({"type": "boolean"}, _same),
    int: Form({"type": "integer"}, _to_int),
    float: Form({"type": "number"}, float),
    str: Form({"type": "string"}, _same),
    Decimal: Form({"type": "number", AS_TEXT: True}, _to_decimal),
    datetime.datetime: _moment("date-time", datetime.datetime.fromisoformat),
    datetime.date: _moment("date", datetime.date.fromisoformat),
    datetime.time: _moment("time", datetime.time.fromisoformat),
    UUID: Form({"type": "string", "format": "uuid"}, UUID),
    Path: Form({"type": "string", "format": "path"}, Path),
}
_COLLECTIONS: dict[Any, Build] = {
    list: _same,
    abc.Sequence: _same,
    tuple: tuple,
    set: lambda elements: set(map(_hashable, elements)),
    abc.Set: lambda elements: set(map(_hashable, elements)),
    frozenset: lambda elements: frozenset(map(_hashable, elements)),
}


def _call(build: Build, value: Any, *steps: str | int) -> Any:
    try:
        return build(value)
    except Refused as refused:
        raise refused.under(*steps) from refused.__cause__
    except (ValueError, ArithmeticError, AssertionError) as cause:
        raise Refused([([*steps], str(cause))]) from cause


class StdlibTarget(Target):
    is_plain = False

    def __init__(self, annotation: Any) -> None:
        compiler = _Compiler()
        form = compiler.form(annotation)
        schema = compiler.document(form.schema)
        super().__init__(compile_schema(schema), schema)
        self.always_needs_checks = compiler.has_union_decimal
        self.annotation, self._build = annotation, form.build

    def schema(self) -> Any:
        def strip_keywords(node: Schema) -> Schema:
            return {key: value for key, value in node.items() if key not in (AS_TEXT, EXCLUSIVE_KEYS)}

        return json.loads(json.dumps(self.reading_schema), object_hook=strip_keywords)

    def convert(self, data: Any, context: Any) -> Any:
        try:
            return _call(self._build, data)
        except RecursionError:
            raise create_recursion_error() from None

    def convert_checked(self, data: Any, context: Any, options: Options) -> Any:
        return call_recursive(functools.partial(_call, self._build_from_source_floats), data)

    @functools.cached_property
    def _build_from_source_floats(self) -> Build:
        return _Compiler(strip_source_floats).form(self.annotation).build


class _Compiler:
    def __init__(self, build_untyped: Build = _same) -> None:
        self._untyped = Form({}, build_untyped)
        self.has_union_decimal = False
        self._definitions: dict[str, Schema] = {}
        self._named: dict[Any, Form] = {}

    def document(self, schema: Schema) -> Schema:
        """A whole schema. Providers want an object's keywords at the root, not a reference to them."""
        root = resolve(schema, self._definitions)
        used = json.dumps([root, *self._definitions.values()])
        definitions = {name: own for name, own in self._definitions.items() if f'"#/$defs/{name}"' in used}
        return {**root, "$defs": definitions} if definitions else root

    def form(self, annotation: Any) -> Form:
        origin: Any = get_origin(annotation) or annotation
        arguments = get_args(annotation)
        if origin is Annotated:
            inner, notes = self.form(arguments[0]), arguments[1:]
            if not all(isinstance(note, str) for note in notes):
                raise NeedsPydantic(annotation)
            return Form({**inner.schema, "description": " ".join(notes)}, inner.build)
        if not isinstance(origin, abc.Hashable) or hasattr(origin, "__get_pydantic_core_schema__"):
            raise NeedsPydantic(annotation)
        if origin in (Any, object):
            return self._untyped
        if origin in _SCALARS:
            return _SCALARS[origin]
        if origin is Literal or isinstance(origin, enum.EnumType):
            return _members(annotation, arguments or list(annotation))
        if origin in (Union, UnionType):
            return self._union([self.form(branch) for branch in arguments])
        if origin is tuple and arguments and arguments[-1] is not ...:
            return _tuple([self.form(element) for element in arguments])
        if origin in _COLLECTIONS:
            return _collection(_COLLECTIONS[origin], self.form(arguments[0] if arguments else Any))
        if origin in (dict, abc.Mapping):
            return _map(*map(self.form, arguments or (str, Any)))
        if is_record(origin):
            return self._define(annotation, lambda: self._record(annotation, origin))
        if isinstance(annotation, TypeVar | typing.NewType):
            return self.form(without_alias(annotation))
        if without_alias(annotation) is not annotation:
            return self._define(annotation, lambda: self.form(without_alias(annotation)))
        raise NeedsPydantic(annotation)

    def _define(self, annotation: Any, make: Callable[[], Form]) -> Form:
        """The form of a type with a name, which may refer to itself."""
        if annotation not in self._named:
            name = annotation.__name__
            while name in self._definitions:
                name += "_"
            self._definitions[name] = {}
            self._named[annotation] = Form({"$ref": f"#/$defs/{name}"}, lambda value: made.build(value))
            made = make()
            self._definitions[name] = made.schema
        return self._named[annotation]

    def _record(self, annotation: Any, cls: Any) -> Form:
        fields = fields_of(annotation)
        defaults = [field.default for field in dataclasses.fields(cls)] if dataclasses.is_dataclass(cls) else []
        if any(name.startswith("__pydantic") for name in dir(cls)) or any(
            type(default).__module__.startswith("pydantic") for default in defaults
        ):
            raise NeedsPydantic(annotation)
        forms = {key: self.form(field.annotation) for key, field in fields.items()}
        schema = {
            "type": "object",
            "properties": {key: form.schema for key, form in forms.items()},
            "required": [key for key, field in fields.items() if field.is_required],
        }
        return Form(
            schema,
            lambda data: cls(**{key: _call(form.build, data[key], key) for key, form in forms.items() if key in data}),
        )

    def _union(self, branches: list[Form]) -> Form:
        schema = union([branch.schema for branch in branches])
        others = [pair for pair in zip(schema["anyOf"], branches, strict=True) if pair[0].get("type") != "null"]
        readers: list[_native.Parser] = []
        self.has_union_decimal |= UNION_DECIMAL in schema["anyOf"]

        def build(value: Any) -> Any:
            if value is None or len(others) == 1:
                return None if value is None else others[0][1].build(value)
            # The value fits some branch as it is, and the parser says which. The definitions are whole by now.
            if not readers:
                readers[:] = [_compile_branch(self.document(own)) for own, _ in others]
            text = json.dumps(value)
            fitting = [other for other, reader in zip(others, readers, strict=True) if _fits(reader, text)]
            refusal = Refused([([], "no branch of the union takes it")])
            for _, branch in sorted(fitting or others, key=lambda other: -self._closeness(other[0], value)):
                try:
                    return _call(branch.build, value)
                except Refused as own:
                    refusal = own
            raise refusal

        return Form(schema, build)

    def _closeness(self, schema: Schema, value: Any) -> int:
        """How much of `value` a branch has a place for, so that the one that loses least is taken."""
        schema = resolve(schema, self._definitions)
        if isinstance(value, dict):
            places = {key: schema.get("properties", {}).get(key, schema.get("additionalProperties")) for key in value}
            return sum(1 + self._closeness(own, value[key]) for key, own in places.items() if own is not None)
        if isinstance(value, list):
            return sum(self._closeness(schema.get("items") or {}, element) for element in value)
        return int(schema.get("type") == {int: "integer", float: "number", SourceFloat: "number"}.get(type(value), ""))


def _compile_branch(document: Schema) -> _native.Parser:
    """Compiles a union branch to validate aligned data, in which an `AS_TEXT` number is already a string."""
    digits = {"type": "string", "pattern": r"^-?\d+(\.\d+)?([eE][-+]?\d+)?$"}
    schema = json.loads(json.dumps(document), object_hook=lambda node: digits if AS_TEXT in node else node)
    return compile_schema(schema).with_options(STRICT_OPTIONS)


def _fits(reader: _native.Parser, text: str) -> bool:
    try:
        return reader.parse(text, True).cost == 0
    except ParseError:
        return False


def _members(annotation: Any, members: abc.Sequence[Any]) -> Form:
    values = [member.value if isinstance(member, enum.Enum) else member for member in members]
    if has_missing_hook(annotation) or not all(isinstance(value, str | int | float | NoneType) for value in values):
        raise NeedsPydantic(annotation)
    # `True` and `1` are equal, but not the same member.
    table = {(value, isinstance(value, bool)): member for value, member in zip(values, members, strict=True)}
    schema: Schema = {"type": "string"} if all(isinstance(value, str) for value in values) else {}

    def build(value: Any) -> Any:
        if (key := (value, isinstance(value, bool))) not in table:
            raise ValueError("it is no member")
        return table[key]

    return Form({**schema, "enum": values}, build)


def _tuple(elements: list[Form]) -> Form:
    schema = {"type": "array", "prefixItems": [own.schema for own in elements], "minItems": len(elements)}
    return Form(
        {**schema, "maxItems": len(elements)},
        lambda data: tuple(_call(own.build, data[index], index) for index, own in enumerate(elements)),
    )


def _collection(finish: Build, element: Form) -> Form:
    schema = {"type": "array", "items": element.schema}
    if element.build is _same:
        return Form(schema, finish)
    return Form(schema, lambda data: finish([_call(element.build, own, index) for index, own in enumerate(data)]))


def _map(key: Form, value: Form) -> Form:
    read_key = key.build
    if key.schema.get("type", "string" if not key.schema else None) != "string":
        reader = compile_schema(key.schema)

        def read_key(text: Any) -> Any:
            return key.build(reader.parse(json.dumps(text), True).value())

    def build(data: dict[str, Any]) -> dict[Any, Any]:
        made = {_call(read_key, name, name): _call(value.build, own, name) for name, own in data.items()}
        if len(made) < len(data):
            raise ValueError("two of its keys are the same")
        return made

    return Form({"type": "object", "additionalProperties": value.schema}, build)
