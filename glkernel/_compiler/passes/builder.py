"""Builds and copies statements, for the passes that rewrite them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from glkernel import _ir as ir
from glkernel._ir import walk
from glkernel._ir.ops import result_type


def as_value(value: ir.Value | int) -> ir.Value:
    if isinstance(value, int):
        return ir.Const(value, ir.BOOL if isinstance(value, bool) else ir.INT)
    return value


def width(item: ir.Value | ir.LocalList) -> int:
    """How many scalars it holds."""
    return item.length if isinstance(item, ir.LocalList) else 1


class Builder:
    """Collects the statements of one body."""

    def __init__(self, span: ir.Span) -> None:
        self.span = span
        self.statements: list[ir.Statement] = []

    @property
    def body(self) -> ir.Body:
        return tuple(self.statements)

    def add(self, *statements: ir.Statement) -> None:
        self.statements += statements

    def op(self, op: str, *args: ir.Value | int) -> ir.Var:
        values = tuple(map(as_value, args))
        target = ir.Var("", result_type(op, *(value.type for value in values)))
        self.add(ir.Assign(target, op, values, self.span))
        return target

    def assign(self, target: ir.Var, op: str, *args: ir.Value | int) -> None:
        self.add(ir.Assign(target, op, tuple(map(as_value, args)), self.span))

    def load(self, source: ir.Buffer | ir.LocalList, *indices: ir.Value | int) -> ir.Var:
        target = ir.Var("", source.type)
        self.add(ir.Load(target, source, tuple(map(as_value, indices)), self.span))
        return target

    def store(self, items: ir.LocalList, index: int, value: ir.Value) -> None:
        self.add(ir.Store(items, (as_value(index),), value, self.span))

    def when(self, condition: ir.Value) -> _Nested:
        """`with writer.when(c):` puts what is written inside it under `if c`."""
        return _Nested(self, lambda body: ir.If(condition, body))

    def repeat(self, times: int) -> _Nested:
        """The same for a counted loop."""
        start, stop, step = map(as_value, (0, times, 1))
        return _Nested(self, lambda body: ir.For(ir.Var("", ir.INT), start, stop, step, body, self.span))


class _Nested:
    def __init__(self, builder: Builder, around: Callable[[ir.Body], ir.Statement]) -> None:
        self.builder, self.around = builder, around

    def __enter__(self) -> None:
        self.outer, self.builder.statements = self.builder.statements, []

    def __exit__(self, *_: object) -> None:
        if self.builder.statements:
            self.outer.append(self.around(self.builder.body))
        self.builder.statements = self.outer


def renamed(body: ir.Body, rename: Callable[[Any], Any]) -> ir.Body:
    """A copy of a body without effects, with `rename` applied to its values, arrays and labels."""

    def values(items: tuple[ir.Value, ...]) -> tuple[ir.Value, ...]:
        return tuple(map(rename, items))

    def copy(s: ir.Statement) -> ir.Statement:
        s = walk.map_children(s, lambda child: renamed(child, rename))
        match s:
            case ir.Assign():
                return ir.Assign(rename(s.target), s.op, values(s.args), s.span)
            case ir.Load():
                return ir.Load(rename(s.target), rename(s.source), values(s.indices), s.span, s.part)
            case ir.Store():
                return ir.Store(rename(s.destination), values(s.indices), rename(s.value), s.span)
            case ir.Check():
                return replace(s, ok=rename(s.ok), values=values(s.values))
            case ir.If():
                return replace(s, condition=rename(s.condition))
            case ir.Block() | ir.Exit():
                return replace(s, label=rename(s.label))
            case ir.For():
                start, stop, step = values((s.start, s.stop, s.step))
                return ir.For(rename(s.counter), start, stop, step, s.body, s.span)
        return s

    return tuple(map(copy, body))
