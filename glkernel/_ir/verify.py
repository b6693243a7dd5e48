"""Checks that a kernel keeps the rules in `nodes`. A failure is a bug in whatever built it."""

from __future__ import annotations

import cmath

import numpy as np

from . import nodes as ir
from .messages import fill
from .ops import result_type
from .semantics import NUMPY_TYPE
from .types import BOOL, ELEMENTS, FLOAT, INT, DType, Type
from .walk import operands, statements, target


class InvalidIR(AssertionError):
    """The IR breaks one of its own rules."""


def verify(kernel: ir.Kernel, *, lowered: bool = False) -> None:
    """Raise InvalidIR, naming the rule and the source line, unless `kernel` is well formed.

    Once it is `lowered` by the passes, it may hold low-level operations, and unrolled copies of a loop's
    body may assign and read its counter outside it.
    """
    _Verifier(kernel, lowered).run()


class _Verifier:
    def __init__(self, kernel: ir.Kernel, lowered: bool) -> None:
        self.kernel, self.lowered = kernel, lowered
        self.span = kernel.span
        self.arguments = {*kernel.buffers, *kernel.scalars}
        self.counters = {
            s.counter for s in statements(() if lowered else kernel.body) if isinstance(s, ir.For)
        }
        self.open_counters: set[ir.Var] = set()
        self.open_labels: set[ir.Label] = set()

    def require(self, holds: object, rule: str) -> None:
        if not holds:
            raise InvalidIR(f"invalid IR in {self.kernel.name}, near line {self.span.line}: {rule}")

    def run(self) -> None:
        kernel = self.kernel
        self.require(
            len(self.arguments) == len(kernel.buffers) + len(kernel.scalars), "an argument is listed twice"
        )
        self.require(kernel.max_iterations > 0, "max_iterations must be positive")
        self.body(kernel.body)
        self.span = kernel.span
        self.require(kernel.returns_tuple or len(kernel.results) <= 1, "several results need returns_tuple")
        for result in kernel.results:
            for value in result.values:
                self.value(value)
            if self.lowered:
                element = ELEMENTS[result.dtype]
                piece = FLOAT if element.dtype == "complex64" else ELEMENTS[element.stored].type
                fits = all(value.type is piece for value in result.values)
                self.require(fits, f"the pieces of a {result.dtype} result must be of type {piece.value}")
            else:
                self.require(result.trailing or len(result.values) == 1, "a plain result has one value")
                for value in result.values:
                    self.held(value, result.dtype, f"a {result.dtype} result")

    def body(self, body: ir.Body) -> None:
        self.require(isinstance(body, tuple), "a body must be a tuple")
        for statement in body:
            self.span = getattr(statement, "span", self.span)
            for value in operands(statement):
                self.value(value)
            if not isinstance(statement, ir.For):
                counters = self.open_counters if self.lowered else self.counters
                self.require(target(statement) not in counters, "a loop counter is assigned")
            self.statement(statement)

    def statement(self, statement: ir.Statement) -> None:
        match statement:
            case ir.Assign():
                self.assignment(statement)
            case ir.Load():
                whole = None if statement.part else statement.target
                self.require(self.lowered or whole, "only a pass loads a part of an element")
                self.element(statement.source, statement.indices, whole)
            case ir.Store():
                self.element(statement.destination, statement.indices, statement.value)
            case ir.Atomic():
                self.element(statement.destination, statement.indices, statement.value)
                self.typed(statement.target, statement.value.type, "an atomic's target")
                if statement.expected is not None:
                    self.typed(statement.expected, statement.value.type, "an atomic's expected value")
            case ir.Barrier():
                if statement.vote is not None:
                    self.typed(statement.vote, BOOL, "a vote")
                if statement.target is not None:
                    self.require(statement.vote is not None, "a barrier with a target needs a vote")
                    self.typed(statement.target, INT, "a count of votes")
            case ir.Check():
                self.check(statement)
            case ir.If():
                self.typed(statement.condition, BOOL, "a condition")
                self.body(statement.then)
                self.body(statement.otherwise)
            case ir.Block():
                self.require(statement.label not in self.open_labels, "a block is inside one of its label")
                self.open_labels.add(statement.label)
                self.body(statement.body)
                self.open_labels.remove(statement.label)
            case ir.Exit():
                self.require(statement.label in self.open_labels, "an exit is outside its block")
            case ir.Loop():
                self.body(statement.body)
            case ir.For():
                self.counted_loop(statement)
            case _:
                self.require(False, f"{statement!r} is not a statement")

    def assignment(self, statement: ir.Assign) -> None:
        self.require(isinstance(statement.target, ir.Var), "only a variable can be assigned")
        try:
            produced = result_type(
                statement.op, *[arg.type for arg in statement.args], low_level=self.lowered
            )
        except TypeError as error:
            self.require(False, str(error))
        self.typed(statement.target, produced, f"the target of {statement.op}")

    def check(self, statement: ir.Check) -> None:
        values = statement.values
        self.typed(statement.ok, BOOL, "a check")
        self.require(len(values) <= 2, "a check reports at most two values")
        self.require(sum(v.type.kind == "f" for v in values) <= 1, "a check reports at most one float")
        self.require(all(v.type.kind != "c" for v in values), "a check reports a complex number")
        if values:
            lacking = {str(n): "" for n in range(len(values), 2)}
            complete = fill(statement.message, lacking) == fill(statement.message, {})
            self.require(complete, "a check's message shows a value it lacks")

    def counted_loop(self, loop: ir.For) -> None:
        for value in (loop.counter, loop.start, loop.stop, loop.step):
            self.typed(value, INT, "a range")
        self.require(not isinstance(loop.step, ir.Const) or loop.step.value, "a range's step is zero")
        self.require(loop.counter not in self.open_counters, "nested loops share a counter")
        self.open_counters.add(loop.counter)
        self.body(loop.body)
        self.open_counters.remove(loop.counter)

    def element(
        self, array: ir.Buffer | ir.LocalList, indices: tuple[ir.Value, ...], value: ir.Value | None
    ) -> None:
        rank = 1
        if isinstance(array, ir.Buffer):
            self.buffer(array)
            rank = array.rank
        self.require(len(indices) == rank, f"{array.name} takes {rank} indices, not {len(indices)}")
        for index in indices:
            self.typed(index, INT, "an index")
        if value is not None and isinstance(array, ir.Buffer):
            self.held(value, array.dtype, f"an element of {array.name}")
        elif value is not None:
            self.typed(value, array.type, f"an element of {array.name}")

    def held(self, value: ir.Value, dtype: DType, role: str) -> None:
        if value.type is not ELEMENTS[dtype].exact:
            self.typed(value, ELEMENTS[dtype].type, role)

    def buffer(self, buffer: ir.Buffer) -> None:
        self.require(buffer.space == "shared" or buffer in self.arguments, f"{buffer.name} is no argument")

    def typed(self, value: ir.Value, expected: Type, role: str) -> None:
        if value.type is not expected:
            self.require(False, f"{role} must be {expected.value}, not {value.type.value}")

    def value(self, value: ir.Value) -> None:
        match value:
            case ir.Var():
                if value in self.counters and value not in self.open_counters:
                    self.require(False, f"the counter {value.name} is read outside its loop")
            case ir.Const():
                if not _is_exact(value):
                    self.require(False, f"{value.value!r} is not a {value.type.value} constant")
            case ir.Scalar():
                self.require(value in self.arguments, f"{value.name} is no argument")
            case ir.ThreadIndex():
                self.require(0 <= value.axis < self.kernel.rank, f"the launch has no axis {value.axis}")
            case ir.Extent():
                if value.buffer is not None:
                    self.buffer(value.buffer)
                owner = value.buffer or self.kernel
                self.require(0 <= value.axis < owner.rank, f"{owner.name} has no axis {value.axis}")
            case _:
                self.require(False, f"{value!r} is not a value")


def _is_exact(constant: ir.Const) -> bool:
    value = constant.value
    if constant.type is BOOL:
        return isinstance(value, bool)
    if constant.type.kind in "iu":
        return type(value) is int and constant.type.holds(value)
    with np.errstate(over="ignore"):
        return isinstance(value, constant.type.python) and (
            cmath.isnan(value) or NUMPY_TYPE[constant.type](value).item() == value
        )
