"""Neither pydantic's lax mode nor a standard converter turns an input that the core rejects into a wrong value."""

import dataclasses
import datetime
import json
from collections import OrderedDict
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple

import pytest
import sapwood
from pydantic import (
    AfterValidator,
    AliasChoices,
    AliasPath,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    Strict,
    create_model,
    model_validator,
    with_config,
)
from sapwood.ask import fields
from typing_extensions import TypedDict

DIGITS = "0.1000000000000000000010"


class WithHook(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def keep_input(cls, data):
        return data


def create_targets(annotation):
    """Returns records with the field `value`, one for each path by which input reaches a converter."""
    return [
        dataclasses.make_dataclass("Standard", [("value", annotation)]),
        create_model("Plain", value=annotation),
        create_model("FieldHook", value=Annotated[annotation, BeforeValidator(lambda value: value)]),
        create_model("ModelHook", value=annotation, __base__=WithHook),
    ]


def parse_field(target, source, **options):
    """Parses the field from strict JSON and from JSON with a syntax error, which must agree."""
    results = []
    for text in (f'{{"value": {source}}}', f"{{value: {source},}}"):
        try:
            results.append(sapwood.Parser(target, **options).parse(text).value.value)
        except sapwood.ParseError as error:
            results.append(type(error))
    assert repr(results[0]) == repr(results[1]), target
    return results[0]


@pytest.mark.parametrize(
    ("annotation", "source"),
    [
        *(
            (datetime.datetime, source)
            for source in ["20240315", '"20240315"', "202403151430", "2024031514", "2024", "0"]
        ),
        (datetime.date, "86400"),
        (datetime.date, '"0"'),
        (datetime.time, "1430"),
        (datetime.time, '"20240315"'),
        (datetime.time, '"14:30-15:00"'),
        (datetime.datetime | None, '"20240315"'),
        (datetime.datetime | bool, "20240315"),
        (list[datetime.datetime], '["20240315"]'),
        (set[datetime.datetime], '["20240315"]'),
        (float, '"NaN"'),
        (float, '"inf"'),
        (float, "true"),
        (int, "true"),
    ],
)
def test_a_rejection_by_the_core_is_final(annotation, source):
    for target in create_targets(annotation):
        assert parse_field(target, source) is sapwood.MismatchError, target


class Interval(NamedTuple):
    start: datetime.datetime


@pytest.mark.parametrize(
    ("annotation", "source"),
    [
        (Annotated[datetime.datetime, Strict()], '"20240315"'),
        (Annotated[datetime.datetime, AfterValidator(str)], '"20240315"'),
        (Annotated[datetime.datetime, Field(validation_alias=AliasPath("value", 0))], "[20240315]"),
        (dict[datetime.datetime, int], '{"20240315": 1}'),
        (OrderedDict[str, datetime.datetime], '{"a": 20240315}'),
        (datetime.datetime | str, '"20240315"'),
        (Interval, '["20240315"]'),
        (Interval, '{"start": 20240315}'),
    ],
)
def test_a_compact_date_is_never_a_timestamp(annotation, source):
    assert parse_field(create_model("Event", value=annotation), source) is sapwood.MismatchError


@pytest.mark.parametrize("source", ["20240315", '"20240315"'])
def test_a_compact_date_is_a_date(source):
    for target in create_targets(datetime.date):
        assert parse_field(target, source) == datetime.date(2024, 3, 15)


def test_a_validator_may_convert_what_the_core_rejects():
    annotation = Annotated[datetime.datetime, BeforeValidator(lambda text: f"{text[:4]}-{text[4:6]}-{text[6:]}")]
    assert parse_field(create_model("Event", value=annotation), '"20240315"').isoformat() == "2024-03-15T00:00:00"


@pytest.mark.parametrize("source", ["1e400", "-1e400", '"1e400"', "1" + "0" * 400], ids=lambda source: source[:8])
def test_a_float_never_overflows_to_infinity(source):
    for target in create_targets(float):
        assert parse_field(target, source) in (sapwood.LimitError, sapwood.MismatchError), target


@pytest.mark.parametrize("target", [Any, {"type": "array"}, list[float], list[Annotated[Any, Field()]]], ids=str)
def test_no_entry_point_returns_infinity(target):
    parser = sapwood.Parser(target)
    with pytest.raises(sapwood.LimitError):
        parser.parse("[1e400]")
    assert isinstance(parser.parse_many(["[1e400]"])[0], sapwood.LimitError)
    with pytest.raises(sapwood.TruncatedError) as caught:
        parser.parse("[1e400, 2")
    assert caught.value.salvage is None
    with pytest.raises(sapwood.LimitError):
        list(parser.stream().events(["[1e400]"]))


@pytest.mark.parametrize(
    ("annotation", "source", "expected"),
    [
        (Decimal, DIGITS, Decimal(DIGITS)),
        (Decimal | str, DIGITS, Decimal(DIGITS)),
        (Decimal | str, "1.50", Decimal("1.50")),
        (str | Decimal, '"1.50"', "1.50"),
        (int | Decimal | None, DIGITS, Decimal(DIGITS)),
        (str | list[Decimal], f"[{DIGITS}]", [Decimal(DIGITS)]),
        (tuple[Decimal | str, Any], f"[{DIGITS}, [0.5]]", (Decimal(DIGITS), [0.5])),
        (int, "12345678901234567e1", 123456789012345670),
    ],
)
def test_a_number_keeps_its_digits(annotation, source, expected):
    for target in create_targets(annotation):
        assert repr(parse_field(target, source)) == repr(expected), target


@pytest.mark.parametrize("record", create_targets(Decimal | str)[:2])
def test_digits_are_kept_in_calls_elements_and_partial_values(record):
    expected, text = record(value=Decimal(DIGITS)), f'{{"value": {DIGITS}}}'
    stream = sapwood.Parser(list[record]).stream()
    stream.push(f"[{text}, {{")
    assert stream.elements() == [expected]
    with pytest.raises(sapwood.TruncatedError) as caught:
        stream.finish()
    assert caught.value.salvage == [expected]

    tools = sapwood.Parser.from_tools([record, {"name": "log", "parameters": {"additionalProperties": True}}])
    typed, untyped = tools.parse(f"[{record.__name__}(value={DIGITS}), log(level=0.5)]").value
    assert typed["arguments"] == tools.parse_call(record.__name__, text).value["arguments"] == expected
    assert type(untyped["arguments"]["level"]) is float
    with pytest.raises(sapwood.UnknownToolError) as caught:
        tools.parse(f"[{record.__name__}(value={DIGITS}), absent(x=1)]")
    assert caught.value.calls[0].value["arguments"] == expected


@pytest.mark.parametrize("element", ['{"a": 1}', "[1]", "", "...", "<name>", "null", "\\frac\t", ["..."], {"a": "..."}])
def test_an_element_is_not_repaired_twice(element):
    stream = sapwood.Parser().stream()
    list(stream.events([json.dumps([1, element])]))
    assert stream.elements() == stream.finish().value


@pytest.mark.parametrize(
    ("annotation", "source", "repair_kind"),
    [
        (int, '"42"', "to_number"),
        (float, '"1.5"', "to_number"),
        (bool, '"true"', "to_boolean"),
        (bool, '"on"', "to_boolean"),
        (bool, "1", "to_boolean"),
        (datetime.datetime, '"2024-03-15 14:30:00"', "date_format"),
        (datetime.datetime, "1700000000", "date_format"),
    ],
)
def test_lax_mode_does_not_restore_a_disabled_repair(annotation, source, repair_kind):
    for target in create_targets(annotation)[1:]:
        assert isinstance(parse_field(target, source), annotation), target
        assert parse_field(target, source, disabled_repairs=[repair_kind]) is sapwood.MismatchError, target
        assert parse_field(target, source, repairs="syntax") is sapwood.MismatchError, target


def test_lax_mode_does_not_override_the_decimal_separator():
    for target in create_targets(float):
        assert parse_field(target, '"1.250"', decimal_separator=",") == 1250, target


class Person(BaseModel):
    model_config = ConfigDict(validate_by_name=True)
    kind: Literal["person"] = "person"
    user_name: str = Field("", alias="userName")
    age: int = Field(0, validation_alias=AliasChoices("years", "old", AliasPath("birth", "age")))


class ClosedPerson(Person):
    model_config = ConfigDict(extra="forbid")


class HookedPerson(Person, WithHook):
    pass


class PersonDict(TypedDict):
    age: Annotated[int, Field(validation_alias=AliasChoices("years", "old"))]


class Building(BaseModel):
    kind: Literal["building"]
    years: int
    old: int


@pytest.mark.parametrize("target", [Person, ClosedPerson, HookedPerson])
@pytest.mark.parametrize(
    "text",
    [
        '{"years": 3, "old": 4}',
        "{Years: '3', OLD: 4}",
        '{"years": 3, "age": 4}',
        '{"old": 3, "birth": {"age": 4}}',
        '{"userName": "a", "user_name": "b"}',
    ],
)
def test_aliases_with_different_values_are_ambiguous(target, text):
    with pytest.raises(sapwood.AmbiguousError):
        sapwood.parse(text, target)


def test_aliases_are_checked_in_every_position():
    with pytest.raises(sapwood.AmbiguousError) as caught:
        sapwood.parse('{"a": [{"years": 3, "old": 4}]}', dict[str, list[PersonDict | None]])
    assert caught.value.paths == ["/a/0/old"]
    tools = sapwood.Parser.from_tools([Person])
    with pytest.raises(sapwood.AmbiguousError):
        tools.parse("Person(years=3, old=4)")
    with pytest.raises(sapwood.AmbiguousError):
        tools.parse_call("Person", '{"years": 3, "old": 4}')


def test_aliases_that_do_not_conflict_are_accepted():
    assert sapwood.parse('{"years": 3, "old": "3"}', Person).age == 3
    assert sapwood.parse('{"kind": "building", "years": 3, "old": 4}', Person | Building).old == 4


def test_a_repeated_key_stays_an_error_beside_a_lax_value():
    target = create_model("Switch", count=int, is_on=bool, __base__=WithHook)
    with pytest.raises(sapwood.MismatchError):
        sapwood.parse('{"count": 1, "count": 2, "is_on": "on"}', target)


class ClosedModel(BaseModel, extra="forbid"):
    path: str


@with_config(extra="forbid")
@dataclasses.dataclass
class ClosedDataclass:
    path: str


@with_config(extra="forbid")
class ClosedDict(TypedDict):
    path: str


@pytest.mark.parametrize("target", [ClosedModel, ClosedDataclass, ClosedDict])
def test_a_forbidden_key_is_a_mismatch(target):
    assert sapwood.parse("{Path: a}", target) == target(path="a")
    with pytest.raises(sapwood.MismatchError) as caught:
        sapwood.parse('{"path": "a", "mode": 1}', target)
    assert caught.value.paths == ["/mode"]
    for parser in (sapwood.Parser(target), sapwood.Parser.from_tools([target])):
        for provider in ("openai", "anthropic", "gemini"):
            assert "x-sapwood" not in repr(
                [parser.schema, fields(parser, provider), fields(parser, provider, mode="prompt")]
            )


class JobModel(BaseModel):
    path: str
    dry_run: bool = False
    email: str | None = None


class HookedJob(JobModel, WithHook):
    pass


class ClosedJob(JobModel, extra="forbid"):
    pass


@dataclasses.dataclass
class JobDataclass:
    path: str
    dry_run: bool = False
    email: str | None = None


class JobDict(TypedDict, total=False):
    path: str
    dry_run: bool
    email: str | None


def add_hook(target):
    return Annotated[target, BeforeValidator(lambda data: data)]


@pytest.mark.parametrize(
    "target", [JobModel, HookedJob, ClosedJob, JobDataclass, JobDict, add_hook(JobDataclass), add_hook(JobDict)]
)
@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ('{"path": "a", "options": {"dry_run": true}}', "dry_run", True),
        ('{"path": "a", "email_address": "a@example.com"}', "email", "a@example.com"),
    ],
)
def test_data_never_falls_back_to_a_default(target, text, name, expected):
    try:
        value = sapwood.parse(text, target)
    except (sapwood.MismatchError, sapwood.AmbiguousError):
        return
    assert (value if isinstance(value, dict) else vars(value)).get(name) == expected


def test_a_hook_that_ignores_every_key_is_a_mismatch():
    with pytest.raises(sapwood.MismatchError):
        sapwood.parse('{"error": "no access"}', create_model("Note", title=(str, ""), __base__=WithHook))
