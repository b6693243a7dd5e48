"""Runs the IR for a single thread, by printing it as a Python function.

numpy takes about a microsecond per operation however few threads it serves, so a thread that is
alone in a long loop would take minutes there. Here values are Python's own numbers.
"""

from __future__ import annotations

import array
import itertools
import math
from collections.abc import Callable
from typing import Any

from glkernel import _ir as ir
from glkernel._ir import walk
from glkernel._ir.ops import OPS, evaluate
from glkernel._ir.semantics import NUMPY_TYPE

from .call import Call, Deadline, Fault

#: The clock is read once in so many loop iterations.
_STRIDE = 64


class ThreadFailed(Exception):
    def __init__(self, fault: Fault) -> None:
        self.fault = fault


def scalar_function(call: Call, deadline: Deadline | None = None) -> Callable[..., list[list[Any]]] | None:
    """A function from a thread's indices to its results' values, which may raise ThreadFailed.

    None if the kernel is nested more deeply than Python allows.
    """
    return PythonPrinter(call, deadline).compiled()


def wrapping(name: str, type: ir.Type) -> str:
    """A line that wraps the variable into the type. CPython compares most quickly below 2**30."""
    inside = f"{max(type.low, -(10**9))} <= {name} <= {min(type.high, 10**9)}"
    return f"if not {inside}: {name} = ({name} + {-type.low}) % {1 << type.bits} - {-type.low}"


def _short_cut(s: ir.Assign) -> str:
    """An expression on Python's numbers that gives the result, once that is rounded to float32 or wrapped."""
    op, operand, result = OPS[s.op], s.args[-1].type, s.target.type
    if op.converts_to:
        if operand.kind in "iub" and result.kind in "iu" and result is not ir.INT:
            return "int({0})"
        if result is ir.FLOAT64 or (result is ir.FLOAT and (operand.kind == "f" or operand.bits < 64)):
            return "float({0})"
        return ""
    if result.kind not in "fc" or op.accuracy in ("exact", "step"):
        return op.python
    if result is ir.FLOAT:  # Rounding afterwards gives another quotient.
        return op.python * (op.accuracy != "quotient")
    # The last bit of `math`'s functions is not numpy's.
    return op.python * (result is ir.FLOAT64 and (op.accuracy == "rounded" or s.op in ("div", "sqrt")))


def _steering(loop: ir.Loop) -> list[ir.Var | ir.LocalList]:
    """What the loop changes that bears on its own branches and checks."""
    sources: dict[object, list[object]] = {}
    pending: list[object] = []
    for s in walk.statements(loop.body):
        if isinstance(s, ir.Assign | ir.Load | ir.Store):
            changed = s.destination if isinstance(s, ir.Store) else s.target
            sources.setdefault(changed, []).extend((*walk.operands(s), getattr(s, "source", None)))
        else:
            pending.extend(walk.operands(s))
    needed = set()
    while pending:
        if (item := pending.pop()) not in needed:
            needed.add(item)
            pending.extend(sources.get(item, ()))
    return [item for item in walk.written(loop.body) if item in needed]


class PythonPrinter:
    """An `Exit` sets `jump` to its block's number, and statements are skipped until that block ends."""

    zeros: dict[ir.Type, object] = {type: type.python(0) for type in ir.Type}

    def __init__(self, call: Call, deadline: Deadline | None = None) -> None:
        self.call, self.deadline = call, deadline
        self.namespace: dict[str, Any] = {"math": math, "array": array.array, "evaluate": evaluate}
        self.namespace |= {f"as_{type.value}": NUMPY_TYPE[type] for type in ir.Type}
        self.names: dict[object, str] = {}
        self.initial: list[str] = []
        self.labels: dict[ir.Label, int] = {}
        self.numbers = itertools.count(1)
        self.lines: list[str] = []

    def compiled(self) -> Callable[..., list[list[Any]]] | None:
        try:
            exec(compile(self.function(), "<glkernel reference>", "exec"), self.namespace)
        except (SyntaxError, RecursionError, MemoryError):
            return None
        function: Callable[..., list[list[Any]]] = self.namespace.pop("run")
        return function

    def function(self) -> str:
        kernel = self.call.kernel
        self.body(kernel.body, 1)
        results = ", ".join(f"[{', '.join(map(self.name, r.values))}]" for r in kernel.results)
        header = f"def run({', '.join(f'index{axis}' for axis in range(kernel.rank))}):"
        initial = [f" {line}" for line in ("jump = 0", "fuel = 1", "single = array('f', [0])", *self.initial)]
        return "\n".join((header, *initial, *self.lines, f" return [{results}]"))

    def constant(self, value: object) -> str:
        name = f"c{next(self.numbers)}"
        self.namespace[name] = value
        return name

    def name(self, thing: ir.Value | ir.LocalList) -> str:
        if isinstance(thing, ir.ThreadIndex):
            return f"index{thing.axis}"
        if thing not in self.names:
            if isinstance(thing, ir.LocalList):
                first = f"[{self.zeros[thing.type]}] * {max(thing.length, 1)}"
            elif isinstance(thing, ir.Var):
                first = str(self.zeros[thing.type])
            else:
                first = self.constant(self.uniform(thing))
            self.names[thing] = f"v{next(self.numbers)}"
            self.initial.append(f"{self.names[thing]} = {first}")
        return self.names[thing]

    def uniform(self, value: ir.Const | ir.Scalar | ir.Extent) -> Any:
        return self.call.uniform(value).item()

    def emit(self, depth: int, *lines: str) -> None:
        self.lines.extend(" " * depth + line for line in lines)

    def body(self, body: ir.Body, depth: int) -> set[ir.Label]:
        """Print `body`, and return the outer blocks that it may exit."""
        self.emit(depth, "pass")
        exits: set[ir.Label] = set()
        guard_next = False
        for statement in body:
            if guard_next:
                self.emit(depth, "if not jump:")
            more = self.statement(statement, depth + bool(exits))
            exits |= more
            guard_next = bool(more)
        return exits

    def statement(self, s: ir.Statement, depth: int) -> set[ir.Label]:
        exits: set[ir.Label] = set()
        match s:
            case ir.Assign():
                self.emit(depth, *self.assignment(s))
            case ir.Load():
                self.emit(depth, f"{self.name(s.target)} = {self.element(s.source, s.indices)}")
            case ir.Store():
                self.emit(depth, f"{self.element(s.destination, s.indices)} = {self.name(s.value)}")
            case ir.Check():

                def failure(*values: Any) -> ThreadFailed:
                    typed = [NUMPY_TYPE[v.type](x) for v, x in zip(s.values, values, strict=True)]
                    return ThreadFailed(Fault.of_check(s, typed))

                shown = ", ".join(map(self.name, s.values))
                self.emit(depth, f"if not {self.name(s.ok)}: raise {self.constant(failure)}({shown})")
            case ir.If():
                self.emit(depth, f"if {self.name(s.condition)}:")
                exits = self.body(s.then, depth + 1)
                self.emit(depth, "else:")
                exits |= self.body(s.otherwise, depth + 1)
            case ir.Block():
                number = self.labels[s.label] = next(self.numbers)
                exits = self.body(s.body, depth)
                if s.label in exits:
                    exits.remove(s.label)
                    self.emit(depth, f"if jump == {number}: jump = 0")
            case ir.Exit():
                self.emit(depth, f"jump = {self.labels[s.label]}")
                exits = {s.label}
            case ir.Loop() | ir.For():
                exits = self.loop(s, depth)
        return exits

    def loop(self, loop: ir.Loop | ir.For, depth: int) -> set[ir.Label]:
        limit, n = self.call.iteration_limit(loop), next(self.numbers)
        give_up = f"raise {self.constant(ThreadFailed)}({self.constant(Fault.of_loop(loop, limit))})"
        if isinstance(loop, ir.For):
            bounds = ", ".join(map(self.name, (loop.start, loop.stop, loop.step)))
            self.emit(
                depth, f"all{n} = range({bounds})", f"for {self.name(loop.counter)} in all{n}[:{limit}]:"
            )
            otherwise = f"if len(all{n}) > {limit}: {give_up}"
        else:
            # An iteration that changes nothing that steers the loop will be repeated for ever.
            self.emit(
                depth, f"watch{n} = 256", f"for done{n} in range({limit + 1}):", f" if done{n} >= watch{n}:"
            )
            self.emit(
                depth + 2,
                f"state = repr([{', '.join(map(self.name, _steering(loop)))}])",
                f"if done{n} > watch{n}:",
                f" if state == before{n}: {give_up}",
                f" watch{n} *= 2",
                f"before{n} = state",
            )
            otherwise = give_up
        if self.deadline:
            self.emit(depth + 1, f"fuel = fuel - 1 or {self.constant(self.deadline.check)}() or {_STRIDE}")
        exits = self.body(loop.body, depth + 1)
        self.emit(depth, " if jump: break", "else:", f" {otherwise}")
        return exits

    def assignment(self, s: ir.Assign) -> list[str]:
        """Any case in which a short cut raises goes to `evaluate`."""
        op, target, args = OPS[s.op], self.name(s.target), [self.name(arg) for arg in s.args]
        typed = ", ".join(f"as_{arg.type.value}({self.name(arg)})" for arg in s.args)
        general = f"{target} = evaluate({s.op!r}, {typed}).item()"
        result, value = s.target.type, _short_cut(s).format(*args)
        if not value:
            return [general]
        if result is ir.FLOAT and (op.ulps or op.converts_to):
            quick = [f" single[0] = {value}", f" {target} = single[0]"]
        elif result.kind in "iu" and (op.wraps or op.undefined or op.converts_to):
            quick = [f" {target} = {value}", f" {wrapping(target, result)}"]
        elif op.ulps:
            quick = [f" {target} = {value}"]
        else:
            return [f"{target} = {value}"]
        return ["try:", *quick, "except (ArithmeticError, ValueError):", f" {general}"]

    def element(self, source: ir.Buffer | ir.LocalList, indices: tuple[ir.Value, ...]) -> str:
        def clamped(index: ir.Value, extent: int) -> str:
            name = self.name(index)
            return f"{name} if 0 <= {name} < {extent} else 0 if {name} < 0 else {extent - 1}"

        if isinstance(source, ir.LocalList):
            return f"{self.name(source)}[{clamped(indices[0], source.length)}]"
        data = self.call.array(source)
        if not data.size:
            return str(self.zeros[source.type])
        return f"{self.constant(data.item)}({', '.join(map(clamped, indices, data.shape))})"
