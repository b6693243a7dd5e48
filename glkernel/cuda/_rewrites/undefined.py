"""Makes it a fault to use what a shuffle read from a lane that took no part.

CUDA leaves that value undefined, but most reductions compute with some and then drop them. So each variable
that may hold one gets a flag, which arithmetic and further shuffles pass on. A flagged value is a fault once
it is stored, printed, voted on or used as an index, or decides whether any of those happens.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder
from glkernel._compiler.passes.liveness import Name, is_effect
from glkernel._ir import walk
from glkernel.cuda._statements import WarpOp

from .regions import escapes

_USED = (
    "this uses a value that a shuffle read from a lane which took no part in it, and CUDA leaves that "
    "undefined. Keep all 32 lanes running, with a neutral value where there is no data, or test the lane"
)
_FALSE = ir.Const(False, ir.BOOL)


def with_undefined_values_checked(kernel: ir.Kernel) -> ir.Kernel:
    if not any(map(_is_shuffle, walk.statements(kernel.body))):
        return kernel
    rewrite, known = _Rewrite(kernel.span), -1
    while known < len(rewrite.flags):  # A loop may read a variable above the line that gives it a flag.
        known = len(rewrite.flags)
        body = rewrite.body(kernel.body, None)
    return replace(kernel, body=body)


def _is_shuffle(statement: ir.Statement) -> bool:
    return isinstance(statement, WarpOp) and statement.op == "shuffle"


class _Rewrite:
    """A `steered` flag belongs to the innermost compound statement that only changes variables. It says that
    an undefined value chose the path through it, so that all those variables are undefined too.
    """

    def __init__(self, span: ir.Span) -> None:
        self.span = span
        self.flags: dict[object, ir.Var | ir.LocalList] = {}

    def flag(self, name: ir.Var | ir.Statement) -> ir.Var:
        flag = self.flags.setdefault(name, ir.Var("undefined", ir.BOOL))
        assert isinstance(flag, ir.Var)
        return flag

    def list_flags(self, items: ir.LocalList) -> ir.LocalList:
        flags = self.flags.setdefault(items, ir.LocalList("undefined", ir.BOOL, items.length))
        assert isinstance(flags, ir.LocalList)
        return flags

    def any_of(self, out: Builder, values: Iterable[ir.Value]) -> ir.Value:
        found: ir.Value = _FALSE
        for flag in (self.flag(v) for v in values if isinstance(v, ir.Var) and v in self.flags):
            found = flag if found is _FALSE else out.op("or", found, flag)
        return found

    def require_defined(self, out: Builder, values: Iterable[ir.Value]) -> None:
        if (flag := self.any_of(out, values)) is not _FALSE:
            out.add(ir.Check(out.op("not", flag), "other", _USED, (), self.span))

    def body(self, body: ir.Body, outer: ir.Statement | None) -> ir.Body:
        """`outer` is the statement that has the `steered` flag."""
        made: list[ir.Statement] = []
        for s in body:
            self.span = getattr(s, "span", self.span)
            out = Builder(self.span)
            if walk.children(s):
                self.compound(out, s, outer)
            else:
                self.simple(out, s)
                out.add(s)
            made += out.body
        return tuple(made)

    def simple(self, out: Builder, s: ir.Statement) -> None:
        flag: ir.Value = _FALSE
        if isinstance(s, ir.Assign):
            flag = self.any_of(out, s.args)
            if flag is not _FALSE and s.op == "select":
                test, *sides = (self.any_of(out, [arg]) for arg in s.args)
                flag = out.op("or", test, out.op("select", s.args[0], *sides))
            elif flag is not _FALSE and s.op in ("and", "or"):  # A defined side may decide it alone.
                for arg in s.args:
                    undecided = arg if s.op == "and" else out.op("not", arg)
                    flag = out.op("and", flag, out.op("or", undecided, self.any_of(out, [arg])))
        elif isinstance(s, WarpOp) and _is_shuffle(s):
            low, high, value, lane = s.args
            self.require_defined(out, (low, high))
            absent, own = ir.Var("", ir.BOOL), self.any_of(out, [value])
            out.add(replace(s, op="undefined", target=absent, args=(low, high, own, lane)))
            flag = out.op("or", absent, self.any_of(out, [lane]))
        elif isinstance(s, ir.Store) and isinstance(s.destination, ir.LocalList):
            self.require_defined(out, s.indices)
            if (stored := self.any_of(out, [s.value])) is not _FALSE or s.destination in self.flags:
                out.add(replace(s, destination=self.list_flags(s.destination), value=stored))
        elif isinstance(s, ir.Check):
            self.require_defined(out, [s.ok] if s.kind in ("index", "assertion") else [])
        else:
            self.require_defined(out, walk.operands(s))
            if isinstance(s, ir.Load) and isinstance(s.source, ir.LocalList) and s.source in self.flags:
                flag = ir.Var("", ir.BOOL)
                out.add(replace(s, target=flag, source=self.list_flags(s.source)))
        target = walk.target(s)
        if target is not None and (flag is not _FALSE or target in self.flags):
            out.assign(self.flag(target), "copy", flag)

    def compound(self, out: Builder, s: ir.Statement, outer: ir.Statement | None) -> None:
        written: list[Name] = [name for child in walk.children(s) for name in walk.written(child)]
        if not (
            escapes((s,))
            or any(map(is_effect, walk.statements((s,))))
            or any(isinstance(name, ir.LocalList) for name in written)
        ):
            outer = s
        if outer is s and s in self.flags:
            out.assign(self.flag(s), "copy", _FALSE)
        if outer is None:
            self.require_defined(out, walk.operands(s))
        elif (flag := self.any_of(out, walk.operands(s))) is not _FALSE:
            out.assign(self.flag(outer), "or", self.flag(outer), flag)
        out.add(walk.map_children(s, lambda child: self.body(child, outer)))
        if outer is s and s in self.flags:
            for name in written:
                assert isinstance(name, ir.Var)
                out.assign(self.flag(name), "or", self.flag(name), self.flag(s))
