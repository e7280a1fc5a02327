"""Pydantic has the last word on its types."""

import datetime
import enum
import gc
import weakref
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple
from uuid import UUID

import pytest
import sapwood
from pydantic import (
    AliasChoices,
    AliasPath,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    Json,
    RootModel,
    TypeAdapter,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.json_schema import SkipJsonSchema


class Line(BaseModel):
    sku: str = Field(pattern=r"^\p{Lu}+$")
    price: Decimal = Field(ge=0)
    share: float | None = Field(None, le=1)
    weight: int = Field(0, description="in kg")

    @field_validator("sku")
    @classmethod
    def is_stocked(cls, sku, info: ValidationInfo):
        if sku in (info.context or ()):
            raise ValueError("sold out")
        return sku


class Aliased(BaseModel):
    model_config = ConfigDict(validate_by_name=True, extra="forbid")
    user_name: str = Field(alias="userName")
    age: int = Field(validation_alias=AliasChoices("years", "old", AliasPath("birth", "age")))
    hidden: SkipJsonSchema[int] = 0


class Strict(BaseModel):
    model_config = ConfigDict(strict=True)
    at: datetime.datetime
    id: UUID
    pair: tuple[int, int]


class Split(BaseModel):
    tags: Annotated[list[str], BeforeValidator(lambda value: value.split(";") if isinstance(value, str) else value)]
    count: int = 0


class Legacy(BaseModel):
    name: str | None = None
    age: int | None = None

    @model_validator(mode="before")
    @classmethod
    def rename(cls, data):
        return {"name": data["full"].title()} if "full" in data else data


class Cat(BaseModel):
    kind: Literal["cat"]
    lives: int = Field(le=9)

    @model_validator(mode="after")
    def is_alive(self):
        assert self.lives > 0
        return self


class Dog(BaseModel):
    kind: Literal["dog"]
    friends: "list[Annotated[Cat | Dog, Field(discriminator='kind')]]" = []


class Size(enum.Enum):
    SMALL = "small"

    @classmethod
    def _missing_(cls, value):
        return cls.SMALL if value == "S" else None


class Trimmed(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, extra="allow")
    code: str = Field(max_length=2)


class Point(NamedTuple):
    x: int
    y: int


@dataclass
class Shelf:
    line: Line
    depth: Annotated[int, Field(gt=0)] = 1


@pytest.mark.parametrize(
    ("target", "text"),
    [
        (Aliased, '{"userName": "a", "years": 3, "hidden": 5}'),
        (Aliased, '{"user_name": "a", "old": 3}'),
        (Aliased, '{"user_name": "a", "age": 3}'),
        (Aliased, '{"userName": "a", "birth": {"age": 3}}'),
        (Strict, '{"at": "2024-03-15T14:30:00Z", "id": "00000000-0000-0000-0000-000000000001", "pair": [1, 2]}'),
        (Split, '{"tags": "a;b"}'),
        (Legacy, '{"full": "ada l"}'),
        (Dog, '{"kind": "dog", "friends": [{"kind": "cat", "lives": 9}, {"kind": "dog"}]}'),
        (list[Size], '["S", "small"]'),
        (Trimmed, '{"code": "  ab  ", "more": [1]}'),
        (RootModel[list[datetime.datetime]], '[1700000000, "2024-03-15", "1700000000"]'),
        (RootModel[list[datetime.timedelta]], '[90, 1.5, "PT1M"]'),
        (RootModel[list[bool]], '["on", "t"]'),
        (RootModel[set[int]], "[1, 1]"),
        (RootModel[dict[int, Any]], '{"1": {"a": 12345678901234567890123}}'),
        (
            RootModel[tuple[HttpUrl, Path, bytes, Json[list[int]], Point]],
            '["https://example.com", "a/b", "x", "[1]", [1, 2]]',
        ),
        (RootModel[list[float | Decimal]], "[1.5]"),
        (RootModel[tuple[float | Decimal, int | str, bool | int]], '["12345678901234567.89", true, "1"]'),
        (Shelf, '{"line": {"sku": "A", "price": "2.0"}}'),
    ],
)
def test_what_pydantic_accepts_gives_the_same_value(target, text):
    wanted = repr(TypeAdapter(target).validate_json(text))
    assert repr(sapwood.parse(text, target)) == wanted
    assert repr(sapwood.parse(f"Here:\n```json\n{text[:-1]},{text[-1]}\n```", target)) == wanted
    stream = sapwood.Parser(target).stream()
    list(stream.events(text))
    assert repr(stream.finish().value) == repr(sapwood.parse_many([text], target)[0]) == wanted


def test_a_model_is_aligned():
    line = sapwood.parse("{SKU: ÄB, price: '$1,234.50', share: '45%', weight: '12 kg'}", Line)
    assert (line.sku, str(line.price), line.share, line.weight) == ("ÄB", "1234.50", 0.45, 12)
    assert (
        str(sapwood.parse('{"sku": "A", "price": 0.1000000000000000000010}', Line).price) == "0.1000000000000000000010"
    )
    assert sapwood.parse("{USER_NAME: a, Years: '3'}", Aliased) == Aliased(userName="a", years=3)


def test_a_hook_sees_what_was_written_and_the_rest_is_aligned():
    assert sapwood.parse("{Tags: 'a;b', count: '2 items'}", Split) == Split(tags=["a", "b"], count=2)
    assert sapwood.parse("{Name: Ada, age: 3}", Legacy) == Legacy(name="Ada", age=3)
    assert sapwood.parse("{age: '1,234'}", Legacy).age == 1234


def test_strict_mode_takes_no_coercion():
    text = "{AT: '2024-03-15T14:30:00Z', id: '00000000-0000-0000-0000-000000000001', pair: (1, %s)}"
    assert sapwood.parse(text % "2", Strict).pair == (1, 2)
    with pytest.raises(sapwood.MismatchError, match="/pair/1"):
        sapwood.parse(text % "'2'", Strict)


def test_a_failed_validator_is_a_mismatch_with_its_path():
    reply = "[{sku: A, price: 1}, {sku: B, price: 1}]"
    with pytest.raises(sapwood.MismatchError, match="sold out") as caught:
        sapwood.parse(reply, list[Line], context={"B"})
    assert caught.value.paths == ["/1/sku"] and reply[slice(*caught.value.problems[0].span)] == "B"
    assert "/1/sku" in caught.value.feedback
    with pytest.raises(sapwood.MismatchError) as caught:
        sapwood.parse("{kind: dog, friends: [{kind: cat, lives: 0}]}", Dog)
    assert caught.value.paths == ["/friends/0"]


@pytest.mark.parametrize(
    ("target", "reply", "error"),
    [
        (Cat, "{kind: cat, lives: 3.7}", sapwood.MismatchError),
        (Cat, '{"kind": "cat", "lives": 1, "lives": 2}', sapwood.AmbiguousError),
        (Legacy, '{"age": 1, "age": 2}', sapwood.AmbiguousError),
        (Legacy, '{"age": 1, "name": "A', sapwood.TruncatedError),
        (list[Legacy], "[{name: a, Age: 3}, {name: b, Age: old}]", sapwood.MismatchError),
        (Aliased, '{"userName": "a"}', sapwood.MismatchError),
    ],
)
def test_the_laws_hold_for_models(target, reply, error):
    with pytest.raises(error):
        sapwood.parse(reply, target)


def test_drop_invalid_goes_by_the_constraints():
    assert sapwood.parse("[{kind: cat, lives: 10}, {kind: cat, lives: 1}]", list[Cat], drop_invalid=True) == [
        Cat(kind="cat", lives=1)
    ]


def test_a_model_can_be_collected_and_a_subclass_is_its_own_target():
    class Base(BaseModel):
        a: int

    class Derived(Base):
        b: int

    assert type(sapwood.parse("{a: 1}", Base)) is Base
    assert (
        sapwood.parse("{a: 1, b: 2}", Derived) == sapwood.parse("{a: 1, b: 2}", list[Derived])[0] == Derived(a=1, b=2)
    )
    reference = weakref.ref(Derived)
    del Derived
    gc.collect()
    assert reference() is None


def test_a_key_is_mended_beside_one_that_only_a_hook_knows():
    class Person(Legacy):
        name: str

        @model_validator(mode="before")
        @classmethod
        def rename(cls, data):
            return {"name": data["full"], **data}

    assert sapwood.parse("{full: Ada, Age: 3}", Person).age == 3
    broken, good = sapwood.parse_many(["{name: Ada}", "{full: Ada}"], Person)
    assert isinstance(broken.__cause__, KeyError) and good.name == "Ada"


def test_a_union_of_models_loses_no_key():
    class Small(BaseModel):
        id: int

    class Large(Small):
        amount: float

    assert sapwood.parse("{id: 1, Amount: '$5'}", Small | Large) == Large(id=1, amount=5)
