"""What a Python expression stands for while a kernel is compiled.

A value is one of:

- a Python bool, int, float or complex: a constant, folded as Python would fold it;
- an `ir.Value`: a number known only when the kernel runs;
- a str, None, slice, tuple or dict, holding other values;
- an instance of a class below.

Apart from a `ListValue` or a `LazyArray`, no value changes once made, so binding one to a second name copies
nothing.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from glkernel import _ir as ir
from glkernel._ir.types import PYTHON_TYPES

from .frames import Frame

Value = Any
#: Ints that have yet to be added up, each with its factor.
Sum = tuple[tuple[Value, int], ...]

RUN_TIME = (ir.Var, ir.Const, ir.Scalar, ir.ThreadIndex, ir.Extent)


class Kind(NamedTuple):
    """A sort of number. `promotion` says what comes of several. A `weak` one is Python's, and not numpy's.

    `origin` is the narrower dtype that an int of single precision counts as beside a named width. The marks:

    - "byte": it makes a uint8 result at single precision;
    - "small": a literal from 0 to 255, so that `return 0` may sit beside `return np.uint8(v)`;
    - "literal": one too large for 32 bits, which names no width for all that;
    - "roomy": a weak int that on other paths is one of numpy's, whose type cannot hold it.
    """

    type: ir.Type
    weak: bool = False
    mark: Literal["", "byte", "small", "literal", "roomy"] = ""
    origin: ir.Type | None = None


@dataclass(frozen=True, eq=False)
class Foreign:
    """A captured Python object: a module, a function, a class, an instance."""

    obj: Any


class SliceWindow(NamedTuple):
    """A slice `start : start + span : stride` of an axis that is `within` long and begins at `origin`."""

    start: Value
    span: Sum
    stride: int
    within: Value
    origin: Value


@dataclass(frozen=True, eq=False)
class Axis:
    """An axis of a view, which runs along axis `along` of the storage. One added by None has no step."""

    along: int
    length: Value
    step: int = 1
    longest: int | None = None  # The length that a slice with constant bounds asks for.
    window: SliceWindow | None = None


class Indirect:
    """A storage whose elements the dialect loads and stores, such as that of CUDA's records."""


@dataclass(frozen=True, eq=False)
class View:
    """An array, or a row or slice of one, whose first element is at `origin` in the storage.

    One that a kernel makes is stored in a list, or else is lazy. CUDA's local arrays are `ir.LocalList`s.
    """

    name: str
    storage: ir.Buffer | ir.LocalList | ListValue | LazyArray | Indirect
    dtype: ir.DType
    origin: tuple[Value, ...]
    axes: tuple[Axis, ...]
    strides: tuple[int, ...] = ()  # Of each storage axis, for a list.
    read_only: bool = False

    @property
    def shape(self) -> tuple[Value, ...]:
        return tuple(axis.length for axis in self.axes)


@dataclass(eq=False)
class ListValue:
    """A list: its `items`, or `storage` if it is changed in a way that is known only at run time."""

    key: Hashable
    items: list[Value]
    region: object
    loops: int  # How many run-time loops were open when it was made.
    storage: ir.LocalList | None = None
    kind: Kind = Kind(ir.BOOL, weak=True)
    captured: bool = False
    aliases: set[ListValue] = field(default_factory=set)
    stale: bool = False
    read_in: set[object] = field(default_factory=set)
    holds_array: bool = False
    renewed_by: object = None  # The loop that fills it afresh for each iteration.
    carried_as: dict[Hashable, Any] = field(default_factory=dict)  # For `Facts.copied`, if it comes to that.

    def __len__(self) -> int:
        return self.storage.length if self.storage else len(self.items)

    def __bool__(self) -> bool:
        return True


@dataclass(eq=False)
class LazyArray:
    """An array as the code for one element: `at(index)` emits it, wherever that element is wanted.

    `listed` is the size of the largest list that went into it. Those elements are best read at constant
    indices. As a view's storage it has a `key`, alike in every attempt, and the `region` that made it.
    """

    shape: tuple[Value, ...]
    dtype: ir.DType
    at: Callable[[tuple[Value, ...]], Value]
    listed: int = 0
    reduces: bool = False  # Whether each element takes a reduction.
    key: Hashable = None
    region: object = None
    captured: np.ndarray[Any, Any] | None = None


@dataclass(frozen=True, eq=False)
class Choice:
    """One of several arrays, lists or members of an enum: `options[index]`."""

    index: Value
    options: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class RangeValue:
    """A `range`, whose bounds may be known only when the kernel runs."""

    start: Value
    stop: Value
    step: Value


@dataclass(eq=False)
class Iterator:
    """The result of `enumerate`, `zip` or `reversed`, which can be gone through once."""

    function: str
    sources: tuple[Value, ...]
    loops: int
    start: Value = 0
    used: bool = False


@dataclass(eq=False)
class Generator:
    """A comprehension that has not run yet. `first` is its outermost iterable."""

    node: ast.GeneratorExp | ast.ListComp
    frame: Frame
    first: Value
    loops: int
    used: bool = False


@dataclass(frozen=True, eq=False)
class Closure:
    """A function defined inside the kernel."""

    node: ast.FunctionDef | ast.Lambda
    frame: Frame
    defaults: dict[str, Value]


@dataclass(frozen=True, eq=False)
class Method:
    """`function` with `receiver` as its first argument. A str names a method of a built-in type."""

    receiver: Value
    function: Value


@dataclass(frozen=True, eq=False)
class Text:
    """An f-string with run-time numbers in it, good only as an error's message."""

    parts: tuple[Value, ...]


@dataclass(frozen=True, eq=False)
class Guarded:
    """What a variable holds if `present` is true; otherwise reading it is a fault."""

    value: Value
    present: Value


class Maybe(Guarded):
    """`value` if `present` is true, otherwise None."""


@dataclass(frozen=True, eq=False)
class Unusable:
    """What a variable holds when reading it must be refused. `{}` in the texts stands for its name.

    With a `demand`, the value was only too costly to make in vain, and the next attempt will have it.
    """

    message: str
    fix: str
    demand: Hashable = None


def is_constant(value: Value) -> bool:
    return type(value) in PYTHON_TYPES


def is_number(value: Value) -> bool:
    return type(value) in PYTHON_TYPES or isinstance(value, RUN_TIME)


def is_view(value: Value) -> bool:
    """Whether it is an array, or a choice among arrays."""
    return isinstance(value, View) or (isinstance(value, Choice) and all(map(is_view, value.options)))


def type_of(number: Value) -> ir.Type:
    return PYTHON_TYPES.get(type(number)) or number.type


def is_integral(number: Value) -> bool:
    return type_of(number).kind in "iub"


def is_complex(number: Value) -> bool:
    return type_of(number).kind == "c"


def known(value: Value) -> Value:
    """A typed literal such as `np.int32(3)` as a Python number; any other value as it is."""
    return value.value if isinstance(value, ir.Const) else value


def like(model: tuple[Value, ...], items: Any) -> tuple[Value, ...]:
    """A tuple of `items`, named if `model` is."""
    return tuple.__new__(type(model), items)


def describe(value: Value) -> str:
    """A value's sort, for an error message."""
    if is_number(value):
        return "a complex number" if is_complex(value) else _with_article(type_of(value).value)
    match value:
        case None:
            return "None"
        case str():
            return f"the string {value!r}"
        case tuple():
            return f"a tuple of {len(value)}"
        case ListValue():
            return f"a list of {len(value)}"
        case RangeValue():
            return "a range"
        case View(axes=(), storage=Indirect()):
            return "a record"
        case View():
            return f"a {len(value.axes)}-D array"
        case Choice():
            return describe(value.options[0])
        case Maybe():
            return f"{describe(value.value)} or None"
        case Guarded():
            return describe(value.value)
        case Iterator():
            return f"an iterator from {value.function}()"
        case Closure() | Method():
            return "a function"
        case Text():
            return "a string"
        case Foreign():
            return _describe_object(value.obj)
    return f"a {type(value).__name__.lower()}"


def _describe_object(obj: object) -> str:
    if isinstance(obj, np.ndarray):
        return "a captured array"
    if isinstance(obj, type):
        return f"the class {obj.__name__}"
    if callable(obj):
        return "a function"
    name = type(obj).__name__
    return "the thread object" if name == "_Thread" else _with_article(name)


def _with_article(name: str) -> str:
    return f"{'an' if name[0] in 'aeiouAEIOU' and name[:4] != 'uint' else 'a'} {name}"
