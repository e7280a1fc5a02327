"""Types of the standard library, which need no pydantic."""

import datetime
import enum
import gc
import subprocess
import sys
import weakref
from dataclasses import InitVar, dataclass, field
from decimal import Decimal
from typing import Annotated, ClassVar, Generic, Literal, NewType, NotRequired, TypedDict, TypeVar
from uuid import UUID

import pytest
import sapwood

T = TypeVar("T")


class Colour(enum.Enum):
    DARK_RED = "dark_red"
    GREEN = "green"


@dataclass
class Tree:
    name: str
    children: "list[Tree]" = field(default_factory=list)
    KINGDOM: ClassVar[str] = "plants"


@dataclass
class Page(Generic[T]):
    items: list[T]
    scale: InitVar[int] = 1


@dataclass
class Stay:
    nights: int

    def __post_init__(self):
        if self.nights > 28:
            raise ValueError("too long")


@dataclass
class Booking:
    nights: int
    guest: str | None = None


class Film(TypedDict):
    title: str
    minutes: NotRequired[Annotated[int, "length in minutes"]]


@pytest.mark.parametrize(
    ("reply", "target", "value"),
    [
        ("Dark Red", Colour, Colour.DARK_RED),
        ("The answer is 42.", int, 42),
        ("[1, '2']", list[float], [1.0, 2.0]),
        ("[1e30]", list[int], [10**30]),
        ("['B', 1, true]", list[Literal["a", "b", 1, True]], ["b", 1, True]),
        ("{Title: Up, minutes: '96 min'}", Film, {"title": "Up", "minutes": 96}),
        ("{name: oak, children: [{name: ash}]}", Tree, Tree("oak", [Tree("ash")])),
        ("{items: ['1']}", Page[int], Page([1])),
        (
            "['$1,234.50', 0.1000000000000000000001, 5]",
            list[Decimal],
            [Decimal("1234.50"), Decimal("0.1000000000000000000001"), Decimal(5)],
        ),
        ("['1.50', 1.5]", list[str | Decimal], ["1.50", Decimal("1.5")]),
        ("['March 15, 2024', None]", list[datetime.date | None], [datetime.date(2024, 3, 15), None]),
        (
            "('2024-03-15 14:30:00Z', 1)",
            tuple[datetime.datetime, bool],
            (datetime.datetime(2024, 3, 15, 14, 30, tzinfo=datetime.UTC), True),
        ),
        ("['00000000-0000-0000-0000-000000000001']", tuple[UUID, ...], (UUID(int=1),)),
        ("{1: green, 2: GREEN}", dict[int, Colour], {1: Colour.GREEN, 2: Colour.GREEN}),
        ("{green: [1, 1]}", dict[Colour, set[int]], {Colour.GREEN: {1}}),
        ("['7']", list[NewType("Id", int)], [7]),
        ("[1, 1.5]", list[float | int], [1, 1.5]),
        (
            "[{nights: 2}, {nights: 2, guest: Ada}, {name: oak}]",
            list[Stay | Booking | Tree],
            [Stay(2), Booking(2, "Ada"), Tree("oak")],
        ),
    ],
)
def test_a_type_gives_its_value(reply, target, value):
    assert repr(sapwood.parse(reply, target)) == repr(value)


def test_a_refusal_of_the_type_is_a_mismatch_with_its_path():
    with pytest.raises(sapwood.MismatchError, match=r"^/1: .*too long.*line 2") as caught:
        sapwood.parse("[{nights: 2},\n{nights: 40}]", list[Stay])
    assert isinstance(caught.value.__cause__, ValueError)


def test_keys_that_become_equal_are_refused():
    with pytest.raises(sapwood.MismatchError, match="keys are the same"):
        sapwood.parse('{"1": 1, "1.0": 2}', dict[int, int])


def test_the_salvage_has_the_type():
    with pytest.raises(sapwood.TruncatedError) as caught:
        sapwood.parse("[{nights: 2}, {nigh", list[Stay])
    assert caught.value.salvage == [Stay(2)]


def test_the_schema_to_show_has_an_object_at_its_root():
    @dataclass
    class Price:
        amount: Decimal

    wanted = {"type": "object", "properties": {"amount": {"type": "number"}}, "required": ["amount"]}
    assert sapwood.Parser(Price).schema == wanted


def test_a_type_is_compiled_once_and_can_be_collected():
    @dataclass
    class Passing:
        n: int

    for target in (Passing, list[Passing]):
        assert sapwood.Parser(target)._target is sapwood.Parser(target)._target
    reference = weakref.ref(Passing)
    del Passing, target
    gc.collect()
    assert reference() is None


def test_nothing_else_need_be_installed():
    program = """
import sys
sys.modules["pydantic"] = sys.modules["typing_extensions"] = None
import dataclasses, sapwood
def roll(sides: int): ...
assert sapwood.Parser.from_tools([roll]).parse("roll('6')").value == [{"name": "roll", "arguments": {"sides": 6}}]
print(sapwood.parse("{n: '1'}", dataclasses.make_dataclass("A", [("n", int)])))
try:
    sapwood.parse("1", complex)
except sapwood.SchemaError as error:
    print(error)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert run.stdout == "A(n=1)\nexpected a type that can be read without pydantic, found <class 'complex'>\n", (
        run.stderr
    )


@dataclass
class Dated(Page[datetime.date]):
    pass


@dataclass
class Charge:
    nights: int
    amount: float


def test_an_inherited_field_has_its_type_argument():
    assert sapwood.parse("{items: ['2024-03-15']}", Dated).items == [datetime.date(2024, 3, 15)]


def test_a_key_goes_to_the_record_that_has_a_field_for_it():
    assert sapwood.parse("[{nights: 1, Amount: '$5'}, {nights: 2}]", list[Stay | Charge]) == [Charge(1, 5.0), Stay(2)]


@pytest.mark.parametrize(
    ("reply", "target"),
    [("{nights: 1, amount: much}", Stay | Charge), ("[[1]]", set[object]), ("[1.1+2.2]", list[Decimal])],
)
def test_what_would_be_lost_or_rounded_is_a_mismatch(reply, target):
    with pytest.raises(sapwood.MismatchError):
        sapwood.parse(reply, target)
