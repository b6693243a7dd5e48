"""A kernel as indented text, for reading and for snapshots."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np

from . import nodes as ir
from .messages import fill
from .types import FLOAT

_Named = ir.Var | ir.Scalar | ir.Buffer | ir.LocalList | ir.Label


def dump(kernel: ir.Kernel) -> str:
    """One statement a line. Temporaries are `%n`, and things that share a name get `.n` after it."""
    return "\n".join(_Printer().kernel(kernel)) + "\n"


class _Printer:
    def __init__(self) -> None:
        self.names: dict[_Named, str] = {}
        self.uses: Counter[str] = Counter()

    def name(self, thing: _Named) -> str:
        if thing not in self.names:
            stem = f"@{thing.name}" if isinstance(thing, ir.Label) else thing.name or "%"
            number = self.uses[stem]
            self.uses[stem] += 1
            if not thing.name:
                self.names[thing] = f"{stem}{number}"
            else:
                self.names[thing] = f"{stem}.{number}" if number else stem
        return self.names[thing]

    def value(self, value: ir.Value) -> str:
        match value:
            case ir.Const():
                return str(np.float32(value.value) if value.type is FLOAT else value.value)
            case ir.ThreadIndex():
                return f"thread.index[{value.axis}]"
            case ir.Extent():
                return f"{self.name(value.buffer) if value.buffer else 'thread'}.shape[{value.axis}]"
        return self.name(value)

    def values(self, values: Iterable[ir.Value]) -> str:
        return ", ".join(map(self.value, values))

    def target(self, var: ir.Var) -> str:
        return self.name(var) if var in self.names else f"{self.name(var)}: {var.type.value}"

    def element(self, array: ir.Buffer | ir.LocalList, indices: Iterable[ir.Value]) -> str:
        return f"{self.name(array)}[{self.values(indices)}]"

    def kernel(self, kernel: ir.Kernel) -> Iterator[str]:
        parameters = [f"{self.name(b)}: {b.dtype}[{b.rank}]" for b in kernel.buffers]
        parameters += [f"{self.name(s)}: {s.type.value}" for s in kernel.scalars]
        options = " unchecked" * (not kernel.checks) + " fastmath" * kernel.fastmath
        yield f"kernel {kernel.name}({', '.join(parameters)}) rank {kernel.rank}{options}:"
        yield from self.body(kernel.body)
        for result in kernel.results:
            values = self.values(result.values)
            shape = f" of shape {result.shape}" * bool(result.rows)
            yield f"  result {result.dtype} " + (f"[{values}]{shape}" if result.trailing else values)

    def body(self, body: ir.Body) -> Iterator[str]:
        for statement in body:
            for line in self.statement(statement):
                yield "  " + line

    def statement(self, s: ir.Statement) -> Iterator[str]:
        match s:
            case ir.Assign():
                yield f"{self.target(s.target)} = {s.op}({self.values(s.args)})"
            case ir.Load():
                part = f".word{s.part.word}{s.part.half}" if s.part else ""
                yield f"{self.target(s.target)} = {self.element(s.source, s.indices)}{part}"
            case ir.Store():
                yield f"{self.element(s.destination, s.indices)} = {self.value(s.value)}"
            case ir.Atomic():
                place = self.element(s.destination, s.indices)
                numbers = ", ".join(self.value(v) for v in (s.expected, s.value) if v is not None)
                yield f"{self.target(s.target)} = atomic {s.op}({place}, {numbers})"
            case ir.Barrier(is_fence=True):
                yield "fence"
            case ir.Barrier():
                counted = f"{self.target(s.target)} = " if s.target else ""
                yield f"{counted}barrier" + (f" {self.value(s.vote)}" if s.vote else "")
            case ir.Check():
                shown = f" with {self.values(s.values)}" if s.values else ""
                yield f"check {self.value(s.ok)} else {s.kind} {fill(s.message, {})!r}{shown}"
            case ir.If():
                yield f"if {'likely ' * s.likely}{self.value(s.condition)}:"
                yield from self.body(s.then)
                if s.otherwise:
                    yield "else:"
                    yield from self.body(s.otherwise)
            case ir.Block():
                yield f"block {self.name(s.label)}:"
                yield from self.body(s.body)
            case ir.Exit():
                yield f"exit {self.name(s.label)}"
            case ir.Loop():
                yield "loop:"
                yield from self.body(s.body)
            case ir.For():
                yield f"for {self.name(s.counter)} in range({self.values((s.start, s.stop, s.step))}):"
                yield from self.body(s.body)
