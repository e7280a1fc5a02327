"""A partial value as the target's type, with every field optional."""

import copy
import dataclasses
from typing import Any, Literal, get_args, get_origin

from ._annotations import branches_of, fields_of, is_model, is_record, member_of
from ._compile import compile_target
from ._errors import Refused
from ._native import Options


def partial_of(options: Options, annotation: Any, data: Any) -> Any:
    if data is None or annotation in (Any, str, int, bool):
        return copy.deepcopy(data)
    if is_model(annotation) and annotation.__pydantic_root_model__:
        return annotation.model_construct(partial_of(options, annotation.model_fields["root"].annotation, data))
    if isinstance(data, list):
        return [partial_of(options, member_of(annotation, str(index)), element) for index, element in enumerate(data)]
    if isinstance(data, dict):
        records = [own for own in branches_of(annotation) if is_model(own) or is_record(get_origin(own) or own)]
        if records:
            likeness = [_likeness(record, data) for record in records]
            # Until its keys or its tag tell which branch it is, it is none.
            return (
                _record(options, records[likeness.index(max(likeness))], data)
                if likeness.count(max(likeness)) == 1
                else None
            )
        return {key: partial_of(options, member_of(annotation, key), value) for key, value in data.items()}
    try:
        return compile_target(annotation).convert_checked(data, None, options)
    except Refused:
        # Half of an address is no address.
        return None


def _likeness(record: Any, data: dict[str, Any]) -> int:
    """How many keys of `data` the record has. A tag that is not its own counts against it."""
    known = [(field.annotation, data[key]) for key, field in fields_of(record).items() if key in data]
    is_foreign = any(get_origin(own) is Literal and value not in get_args(own) for own, value in known)
    return -1 if is_foreign else len(known)


def _record(options: Options, annotation: Any, data: dict[str, Any]) -> Any:
    cls: Any = get_origin(annotation) or annotation
    fields = fields_of(annotation)
    given = {
        field.name: partial_of(options, field.annotation, data[key]) for key, field in fields.items() if key in data
    }
    if not is_model(cls) and not dataclasses.is_dataclass(cls):
        return given
    values = {field.name: given.get(field.name) for field in fields.values()}
    if is_model(cls):
        return cls.model_construct(set(given), **values)
    record = object.__new__(cls)
    for name, value in {**dict.fromkeys(own.name for own in dataclasses.fields(cls)), **given}.items():
        object.__setattr__(record, name, value)
    return record
