"""The kernel IR: one thread's work, as a tree of three-address statements.

Rules, which `verify` enforces where it can:

- Operands are plain values, never nested expressions, so no pass recurses over a long sum.
- An operation is total and has no effect. Whatever can fail in Python is preceded by a `Check`.
- A variable has one type and may be assigned many times. One read before any assignment is zero.
- The only jump is `Exit`, to the end of an enclosing `Block`. `break` exits a block around the
  loop, `continue` a block around its body, and `return` a block around the function.
- Helpers are already inlined. `Span.caller` remembers the chain of calls.
- `Atomic`, `Barrier` and a `Store` to a `Buffer` appear only in CUDA kernels, and are rewritten
  away before code generation.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from .types import ELEMENTS, INT, DType, Type

FaultKind = Literal["index", "zero_division", "overflow", "assertion", "value", "loop", "other"]
Precision = Literal["single", "full"]

DEFAULT_MAX_ITERATIONS = 1 << 24


@dataclass(frozen=True, slots=True)
class Span:
    """A stretch of one line of the user's source. `text` is that whole line."""

    file: str
    line: int
    column: int = 0
    end_column: int = 0
    text: str = ""
    function: str = ""
    caller: Span | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Buffer:
    """An array that threads index. A `shared` one is a CUDA block's, and has a fixed `shape`.

    `lengths` has an (axis, length) for each axis that the kernel is specialised on. No other length is taken.
    """

    name: str
    dtype: DType
    rank: int
    space: Literal["global", "shared"] = "global"
    shape: tuple[int, ...] | None = None
    lengths: tuple[tuple[int, int], ...] = ()

    @property
    def type(self) -> Type:
        return ELEMENTS[self.dtype].type


@dataclass(frozen=True, eq=False, slots=True)
class LocalList:
    """A thread's own fixed-size list. It takes one index, and starts as zeros."""

    name: str
    type: Type
    length: int


@dataclass(frozen=True, eq=False, slots=True)
class Var:
    """A variable, known by identity. `name` is the user's, or empty for a temporary."""

    name: str
    type: Type


@dataclass(frozen=True, eq=False, slots=True)
class Const:
    """A literal: a Python number that its type holds exactly."""

    value: Any
    type: Type


@dataclass(frozen=True, eq=False, slots=True)
class Scalar:
    """A scalar argument, the same for every thread."""

    name: str
    type: Type


@dataclass(frozen=True, slots=True)
class ThreadIndex:
    """The thread's position along an axis of the launch, counted in numpy order from 0."""

    axis: int
    type = INT


@dataclass(frozen=True, slots=True)
class Extent:
    """The length of an axis of `buffer`, or of the launch if that is None."""

    buffer: Buffer | None
    axis: int
    type = INT


Value = Var | Const | Scalar | ThreadIndex | Extent


@dataclass(frozen=True, eq=False, slots=True)
class Label:
    """The identity of a `Block`."""

    name: str = ""


@dataclass(frozen=True, eq=False, slots=True)
class Assign:
    """`target = op(*args)`, with `op` from `ops.OPS`."""

    target: Var
    op: str
    args: tuple[Value, ...]
    span: Span


class Part(NamedTuple):
    """One of the words that hold an element, or 16 bits of it. The `_high` half has a sign."""

    word: int = 0
    half: Literal["", "_low", "_upper", "_high"] = ""


@dataclass(frozen=True, eq=False, slots=True)
class Load:
    """`target = source[indices]`. Indices are already wrapped; a stray one reads any value.

    A buffer's element has its `Element.type` or `Element.exact`, until a pass makes it a load of a `part`.
    """

    target: Var
    source: Buffer | LocalList
    indices: tuple[Value, ...]
    span: Span
    part: Part | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Store:
    """`destination[indices] = value`."""

    destination: Buffer | LocalList
    indices: tuple[Value, ...]
    value: Value
    span: Span


AtomicOp = Literal[
    "add", "sub", "min", "max", "bitand", "bitor", "bitxor", "nanmin", "nanmax", "exch", "cas", "inc", "dec"
]


@dataclass(frozen=True, eq=False, slots=True)
class Atomic:
    """Combine `value` into an element in one step; `target` gets the element's old value.

    "cas" stores only to an element that equals `expected`. "inc" and "dec" count between 0 and `value`.
    """

    target: Var
    op: AtomicOp
    destination: Buffer
    indices: tuple[Value, ...]
    value: Value
    span: Span
    expected: Value | None = None


@dataclass(frozen=True, eq=False, slots=True)
class Barrier:
    """Wait for the block. With a `vote`, `target` gets how many of its live threads voted true.

    A fence waits for nobody: it only keeps the thread's own loads and stores in order.
    `args` are for the subclasses in `glkernel.cuda`, such as a warp's shuffle.
    """

    span: Span
    vote: Value | None = None
    target: Var | None = None
    is_fence: bool = False
    args: tuple[Value, ...] = ()


@dataclass(frozen=True, eq=False, slots=True)
class Check:
    """Fail the thread unless `ok`.

    In `message`, `{0}` and `{1}` stand for `values`: at most two real numbers, and at most one float.
    A literal brace is doubled: see `messages`.
    """

    ok: Value
    kind: FaultKind
    message: str
    values: tuple[Value, ...]
    span: Span


@dataclass(frozen=True, eq=False, slots=True)
class If:
    """A variant may assume a `likely` condition, as it does that of a `Check`, if the host can prove it."""

    condition: Value
    then: Body
    otherwise: Body = ()
    likely: bool = False


@dataclass(frozen=True, eq=False, slots=True)
class Block:
    label: Label
    body: Body


@dataclass(frozen=True, eq=False, slots=True)
class Exit:
    """Jump to the end of the enclosing block that has this label."""

    label: Label


@dataclass(frozen=True, eq=False, slots=True)
class Loop:
    """Repeat `body` until an `Exit` leaves it.

    Passes set the rest: `trips` as for `For`, and the `copies` of the user's body once it is unrolled.
    """

    body: Body
    span: Span
    trips: object = None
    copies: int = 1


@dataclass(frozen=True, eq=False, slots=True)
class For:
    """`for counter in range(start, stop, step)`.

    The bounds are read once, and `step` is not zero. Only `body` reads `counter`, and nothing
    assigns it. `trips` is set by the range analysis: a bound on the iterations that the host knows.
    """

    counter: Var
    start: Value
    stop: Value
    step: Value
    body: Body
    span: Span
    trips: object = None


Statement = Assign | Load | Store | Atomic | Barrier | Check | If | Block | Exit | Loop | For
Body = tuple[Statement, ...]


@dataclass(frozen=True, eq=False, slots=True)
class Result:
    """One output array, whose element is `values[0]` as it stands when the body ends.

    With `trailing`, the array has one more axis, which holds all of `values`. Values for `uint8`
    are ints from 0 to 255. Once wide types are lowered, each element's values are those of its stored
    words: one for each, or else its two halves of 16 bits, the lower first.

    `rows` are the lengths of further axes before the trailing one. `values` then fill them all in C order.
    """

    dtype: DType
    values: tuple[Value, ...]
    trailing: bool = False
    rows: tuple[int, ...] = ()

    @property
    def shape(self) -> tuple[int, ...]:
        """The axes that it adds to the launch's, before wide types are lowered."""
        return (*self.rows, len(self.values) // math.prod(self.rows)) if self.trailing else ()


@dataclass(frozen=True, eq=False, slots=True)
class Kernel:
    """A function specialised for its argument types and for a launch of `rank` axes.

    `returns_tuple` tells a tuple of one array from a bare one. Without `checks`, integer range
    goes unchecked too. With `fastmath`, floats are left to the driver's functions and optimiser.
    `precision` says by which rules the frontend chose the types, for those who run the function itself.
    """

    name: str
    rank: int
    buffers: tuple[Buffer, ...]
    scalars: tuple[Scalar, ...]
    body: Body
    results: tuple[Result, ...]
    span: Span
    returns_tuple: bool = False
    checks: bool = True
    max_iterations: int = DEFAULT_MAX_ITERATIONS
    fastmath: bool = False
    precision: Precision = "single"
