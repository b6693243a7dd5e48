"""The state of one attempt to translate a kernel, by convention `t`, and the basic ways to emit IR."""

from __future__ import annotations

import ast
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn, TypeVar

import numpy as np

from glkernel import _ir as ir
from glkernel._common.errors import CompileError, ConstantOverflowError, LimitError
from glkernel._ir.ops import fold, result_type

from . import constants, limits
from .captures import Captures
from .diagnostics import report
from .draft import Draft, Nested
from .facts import Facts
from .frames import Edge, Frame, JumpTarget
from .promotion import FULL, NARROW, Promotion
from .values import Kind, LazyArray, ListValue, Value, View, is_constant, known, type_of

_V = TypeVar("_V", bound=ir.Value)


class Unreachable(Exception):
    """Unwinds to the nearest fork: the path being translated has jumped away or failed."""


class WidthNamed(Exception):
    """Ends the attempt: the kernel needs the rules in `Promotion.named`."""


class StartOver(Exception):
    """Ends the attempt, which cannot go on without a fact that it has just learnt."""


class Dialect:
    """The language of `@gk.kernel`. A subclass, such as that of `glkernel.cuda`, overrides what differs."""

    # The kernel stores into its arrays, returns nothing, and has neither `thread` nor operations on arrays.
    writes_arrays = False
    # An argument with no axes stays an array, and is not read as a number.
    keeps_0d_arrays = False
    # Reading a variable that only some paths assign is checked when the kernel runs, not refused.
    allows_unassigned = False

    def promotion(self, precision: ir.Precision) -> Promotion:
        """The rules that give each number its type."""
        return FULL if precision == "full" else NARROW

    def argument(self, buffer: ir.Buffer, number: int) -> None:
        """Called for each array among the arguments, which are numbered from 0, after `begin`."""

    def compound_argument(self, t: Context, name: str, types: tuple[Any, ...], make: Any) -> Value:
        """An argument whose type is a tuple, or NotImplemented. `make(name, type)` gives each part."""
        return NotImplemented

    def dtype(self, view: View) -> np.dtype[Any]:
        """What the kernel sees as an array's `.dtype`."""
        return np.dtype(view.dtype)

    def begin(self, t: Context) -> None:
        """Called at the start of each attempt. Translation starts over whenever a type has to widen."""

    def lift(self, t: Context, obj: Any) -> Any:
        """The Python object, or the View or the number, to use in place of a captured one."""
        return obj

    def attribute(self, t: Context, obj: Any, name: str) -> Value:
        """The value of a captured object's attribute, or NotImplemented to read it as Python does."""
        return NotImplemented

    def member(self, t: Context, value: Value, name: str) -> Value:
        """The value of an array's or a number's attribute, or NotImplemented to leave it to the frontend."""
        return NotImplemented

    def field(self, t: Context, view: View, key: Value) -> Value:
        """The view that a key names, or NotImplemented if it is an ordinary index."""
        return NotImplemented

    def load(self, t: Context, element: View) -> Value:
        """The value of a view of an `Indirect` storage that has no axes left."""
        raise NotImplementedError

    def store(self, t: Context, element: View, value: Value) -> None:
        """The opposite of `load`."""
        raise NotImplementedError

    def call(self, t: Context, obj: Any, args: list[Value], kwargs: dict[str, Value]) -> Value:
        """The value of a call to a captured object, or NotImplemented to leave it to the frontend."""
        return NotImplemented

    def output(self, t: Context, call: ast.Call) -> bool:
        """Translate a call of `print`, or return False to have it skipped."""
        return False

    def operator(self, t: Context, symbol: str, *operands: Value) -> Value:
        """The value of an operator on one or two numbers, `is` too, or NotImplemented for the usual one."""
        return NotImplemented

    def truncate(self, t: Context, value: Value, wanted: ir.Type) -> Value:
        """A float as an int of this type, or NotImplemented to have it checked as in Python."""
        return NotImplemented


class Context(ABC):
    """The abstract methods are the recursive descent, which `translation` supplies.

    Through them a module that the descent calls, such as `operators`, can re-enter it without importing it.
    """

    def __init__(
        self, frame: Frame, rank: int, checks: bool, dialect: Dialect, promotion: Promotion, facts: Facts
    ) -> None:
        self.frame = frame
        self.rank = rank
        self.checks = checks
        self.dialect = dialect
        self.promotion = promotion
        self.captures = Captures()
        self.facts = facts
        self.outdated = False  # A fact was learnt, so this attempt's IR is thrown away.
        self.bytes_outdated = False  # The same, but it matters only if the kernel makes a uint8.

        self.prologue: Draft = []
        self.draft: Draft = [self.prologue]
        self.node: ast.AST = frame.source.node
        self.hint = ""  # The name that the value being worked out will get.
        self.path = 0  # Numbers the chain of calls and unrolled iterations, alike in every attempt.
        self.calls: list[ast.AST] = [self.node]
        self.loops: list[object] = []  # A token for each run-time loop that is open.
        self.scope = object()  # A token for the innermost branch or loop body.
        self.open_jumps: dict[JumpTarget, int] = {}  # How many go to each block that has not ended yet.
        self.start = self.region  # Every thread runs the code in this region.
        self.steps = self.inlined = self.depth = self.expression_depth = 0

        self.kinds: dict[ir.Value, Kind] = {}  # Where the type does not say all.
        self.names_width = False
        self.float32s: dict[Value, tuple[str, ir.Value]] = {}  # See `shortcuts`.
        self.spare: set[Value] = set()  # Results whose assignments are removed if nothing reads them.
        self.guards: dict[ir.Check, ir.Var] = {}  # Checks that are removed if nothing reads the variable.
        self.positions: set[ir.Var] = set()  # See `arithmetic.is_position`.
        self.definitions: dict[ir.Value, ir.Assign | ir.Load] = {}  # Of temporaries. See `lengths`.
        self.usual: dict[Value, Value] = {}  # What a length is, unless an edge or a loop cuts it short.
        self.counters: set[ir.Value] = set()  # Those of loops with constant bounds.
        self.masks: dict[Value, LazyArray] = {}  # By the number of elements that each selects.
        self.selected: dict[Value, tuple[LazyArray, tuple[Value, ...]]] = {}  # By its number, where one lies.
        self.buffers: list[ir.Buffer] = []  # The arguments.
        self.tables: dict[ir.Buffer, np.ndarray[Any, Any]] = {}  # Constant arrays that come as textures.
        self.unstretched: set[tuple[tuple[int, int], ...]] = set()  # Pairs of axes: neither is broadcast.
        self.lists: dict[Hashable, list[ListValue]] = {}  # A loop's `break` and `continue` share a key.
        self.cache: dict[Hashable, Any] = {}
        self.last_raise: tuple[str, ir.Span] | None = None

    @abstractmethod
    def evaluate(self, node: ast.expr) -> Value:
        """The value of an expression that is about to be used, with a check that it is not None."""

    @abstractmethod
    def evaluate_optional(self, node: ast.expr) -> Value:
        """The value of an expression that is only passed on or tested, so it may be None in some threads."""

    @abstractmethod
    def condition(self, node: ast.expr) -> Value:
        """The truth of an expression: a Python bool where that is known already."""

    @abstractmethod
    def execute(self, body: Sequence[ast.stmt]) -> None:
        """Translate statements."""

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None:
        """Translate `target = value`."""

    @abstractmethod
    def invoke(self, function: Value, args: list[Value], kwargs: dict[str, Value]) -> Value:
        """The value of a call."""

    @property
    def span(self) -> ir.Span:
        frame = self.frame
        if frame.hidden and frame.caller:
            return frame.caller
        span = frame.spans.get(self.node)
        if span is None:
            span = frame.spans[self.node] = frame.source.span(self.node, frame.name, frame.caller)
        return span

    @property
    def site(self) -> Hashable:
        """Names the present place in the inlined kernel, alike in every attempt."""
        return self.path, self.node

    @property
    def region(self) -> object:
        """Equal at two places if every thread that passes the first passes the second, once."""
        return self.scope, *self.open_jumps.items()

    def fail(self, message: str, fix: str, node: ast.AST | None = None) -> NoReturn:
        self.node = node or self.node
        raise CompileError(report(message, self.span, fix))

    def exceed(self, message: str, fix: str) -> NoReturn:
        raise LimitError(report(message, self.span, fix))

    def spend(self, steps: int = 1) -> None:
        """Count work against the limit on a kernel's size."""
        self.steps += steps
        if self.steps > limits.STEPS:
            self.exceed(
                f"with its helpers inlined, the kernel has more than {limits.STEPS:,} operations, the limit",
                "call helpers from a loop rather than many times over, or split the kernel in two.",
            )

    def descend(self) -> None:
        """Count a level of nesting. The caller lowers `depth` again."""
        self.depth += 1
        if self.depth > limits.NESTING:
            self.exceed(
                f"blocks and helper calls are nested more than {limits.NESTING} deep, the limit",
                "use elif or early returns, which do not nest.",
            )

    def bind(self, name: str, value: Value) -> None:
        self.frame.variables[name] = value
        self.frame.assignments.append(name)
        named = value.storage if isinstance(value, ListValue) else value
        if isinstance(named, ir.Var | ir.LocalList) and not named.name and not self.frame.hidden:
            # A temporary is known by identity and is not finished IR yet, so it can still take a name.
            object.__setattr__(named, "name", name)

    def emit(self, statement: ir.Statement) -> None:
        self.spend()
        self.draft.append(statement)

    def nest(self, head: ir.If | ir.Block | ir.Loop | ir.For) -> tuple[Draft, ...]:
        """Emit a compound statement, and return the drafts of its bodies."""
        nested = Nested(head, ([], []) if isinstance(head, ir.If) else ([],))
        self.draft.append(nested)
        return nested.bodies

    def gap(self) -> Draft:
        """A place here where statements can be put later."""
        gap: Draft = []
        self.draft.append(gap)
        return gap

    @contextmanager
    def into(self, draft: Draft, *, conditional: bool = False) -> Iterator[None]:
        """Emit into `draft`, which is `conditional` if some threads skip or repeat it."""
        outer = self.draft, self.scope
        self.draft, self.scope = draft, object() if conditional else self.scope
        try:
            yield
        finally:
            self.draft, self.scope = outer

    @contextmanager
    def instance(self, number: int = 0) -> Iterator[None]:
        """Enter a copy of some code: an inlined call, or iteration `number` of an unrolled loop."""
        outer = self.path
        self.path = self.facts.paths.setdefault((self.site, number), len(self.facts.paths) + 1)
        try:
            yield
        finally:
            self.path = outer

    @contextmanager
    def promoting(self, promotion: Promotion) -> Iterator[None]:
        outer, self.promotion = self.promotion, promotion
        try:
            yield
        finally:
            self.promotion = outer

    @contextmanager
    def at(self, node: ast.AST, frame: Frame | None = None) -> Iterator[None]:
        outer = self.node, self.frame
        self.node, self.frame = node, frame or self.frame
        try:
            yield
        finally:
            self.node, self.frame = outer

    def name_width(self) -> None:
        """Note that the kernel asks for a type that single precision lacks."""
        if self.promotion.named:
            raise WidthNamed
        self.names_width = True

    def kind(self, number: Value) -> Kind:
        if is_constant(number):
            if type(number) is complex:
                self.require_complex()
            return self.promotion.constant(number)
        if isinstance(number, ir.Extent | ir.ThreadIndex):
            return self.promotion.index
        return self.kinds.get(number) or self.promotion.typed(number.type)

    def require_complex(self) -> None:
        self.name_width()
        if not self.promotion.has_widths:
            self.fail(
                "this kernel has no complex numbers", "keep the real and imaginary parts in two floats."
            )

    def common(self, *numbers: Value, least: Kind | None = None) -> Kind:
        """The kind of a variable that may hold any of these, and any number of the kind `least`."""
        kind = self.promotion.common(*map(self.kind, numbers), *([least] if least else ()))
        if kind.type.kind in "iu" and not kind.weak and self.promotion.has_widths:
            for number in numbers:
                if type(number) is int and not kind.type.holds(number):  # As in `best = -1` beside uint8s.
                    return Kind(ir.INT64 if number <= ir.INT64.high else ir.Type.UINT64, True, "roomy")
        return kind

    def note(self, value: _V, kind: Kind) -> _V:
        """Give a new value its kind."""
        if kind == self.promotion.typed(value.type):
            self.kinds.pop(value, None)
        else:
            self.kinds[value] = kind
        return value

    def variable(self, name: str, kind: Kind) -> ir.Var:
        return self.note(ir.Var("" if self.frame.hidden else name, kind.type), kind)

    def operand(self, number: Value, wanted: ir.Type | None = None) -> ir.Value:
        """`number` as an IR value of the type `wanted`. An int that does not fit there is an error."""
        found = type_of(number)
        wanted = wanted or found
        if isinstance(number, ir.Const) and found is not wanted:
            number = number.value
        if is_constant(number):
            if wanted.kind in "iu" and not wanted.holds(number):
                message, fix = constants.overflow(number, wanted)
                raise ConstantOverflowError(report(message, self.span, fix))
            return constants.rounded(number, wanted)
        value: ir.Value = number
        if found is wanted or wanted is ir.BOOL or (found.kind == "c" and wanted.kind != "c"):
            return value  # Such narrowing happens only in an outdated attempt.
        if wanted is ir.FLOAT and value in self.float32s:
            return self.float32s[value][1]
        if self.checks and constants.may_overflow(found, wanted):
            ends = (("ge", wanted.low), ("le", wanted.high))
            tests = [
                self.op(op, value, ir.Const(end, found)) for op, end in ends if found.low < end < found.high
            ]
            fits = self.op("and", *tests) if len(tests) > 1 else tests[0]
            self.check(fits, "overflow", f"the integer {{0}} is out of bounds for {wanted.dtype}", value)
        return self.op(f"to_{wanted.value}", value)

    def index(self, number: Value) -> ir.Value:
        """An int that is known to be a position or a length, in the type that the IR has for those."""
        if is_constant(known(number)) or number.type is ir.INT:
            return self.operand(number, ir.INT)
        return self.note(self.op("to_int", number), self.promotion.index)

    def compute(self, name: str, kind: Kind, *operands: ir.Value) -> ir.Value:
        """An operation whose result is of this kind."""
        if self.promotion.has_widths and all(isinstance(operand, ir.Const) for operand in operands):
            folded = fold(name, [(known(operand), operand.type) for operand in operands])
            return self.note(ir.Const(folded, kind.type), kind)
        return self.note(self.op(name, *operands), kind)

    def promote(self, number: Value, kind: Kind) -> ir.Value:
        """`number` as one of this kind, which is meant to hold it."""
        value = self.operand(number, kind.type)
        if value is not number:
            return self.note(value, kind)
        return value if self.kind(value) == kind else self.compute("copy", kind, value)

    def op(self, name: str, *args: Value) -> ir.Var:
        """Emit an IR operation. The arguments must have the types of one of its signatures."""
        operands = tuple([self.operand(arg) for arg in args])
        target = ir.Var("", result_type(name, *[operand.type for operand in operands]))
        self.define(ir.Assign(target, name, operands, self.span))
        return target

    def define(self, statement: ir.Assign | ir.Load) -> None:
        """Emit the only assignment to a temporary."""
        self.definitions[statement.target] = statement
        self.emit(statement)

    def copy(self, target: ir.Var, number: Value) -> None:
        """Emit `target = number`, widening it."""
        start = len(self.draft)
        value = self.operand(number, target.type)
        if self.promotion.has_widths:  # A number need not fit in a variable that nothing reads.
            for step in self.draft[start:]:
                if isinstance(step, ir.Check):
                    self.guards[step] = target
                elif isinstance(step, ir.Assign):
                    self.spare.add(step.target)
        self.emit(ir.Assign(target, "copy", (value,), self.span))

    def widened(self, before: Kind, after: Kind) -> None:
        """Note that something already emitted as one kind of number should have been another."""
        if before.type is after.type and not self.promotion.has_widths:
            self.bytes_outdated = True
        else:
            self.outdated = True

    def check(self, ok: Value, kind: ir.FaultKind, message: str, *values: Value) -> None:
        if ok is not True and not (self.promotion.has_widths and known(ok) is True):
            operands = tuple(self.operand(value, self.kind(value).type) for value in values)
            self.emit(ir.Check(self.operand(ok), kind, message, operands, self.span))

    def edge(self, value: Value = None) -> Edge:
        return Edge(self.gap(), self.frame.variables.copy(), value, self.node)

    def jump(self, target: JumpTarget, value: Value = None) -> NoReturn:
        edge = self.edge(value)
        if target is self.frame.returns and target.edges:
            edge.variables = {}  # Nothing reads them after a second return, and there may be thousands.
        target.edges.append(edge)
        self.emit(ir.Exit(target.label))
        self.open_jumps[target] = len(target.edges)
        raise Unreachable
