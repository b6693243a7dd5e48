"""Turns one thread's statements into a graph, by if-conversion.

Both sides of a branch are computed and a select keeps one. That is what lets four threads share vector
instructions, and it leaves no nesting for drivers to get wrong: Mesa miscompiles branches about 80 deep.
The printer puts costly sides back behind shallow branches. Flattening is safe because operations are
total, and a loop runs only for threads that reach it.

A fault is four more variables that travel with the rest, so a check behind a false condition is
dropped by the same select that drops the branch's other work.
"""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass

from glkernel import _ir as ir
from glkernel._common.errors import LimitError
from glkernel._ir import messages, walk
from glkernel._ir.graph import Graph, LoopRegion, Node
from glkernel._ir.ops import OPS
from glkernel._ir.target.profile import FLOAT_INTEGER_LIMIT
from glkernel._ir.target.program import Site

from . import doubles, floats, long_shortcuts, moduli, rare_paths
from .host import BEYOND_FLOAT_INTEGERS, Host

FAILED = ir.Var("failed", ir.BOOL)
SITE = ir.Var("fault_site", ir.INT)
FIRST, SECOND, REAL = ir.Var("fault", ir.INT), ir.Var("fault", ir.INT), ir.Var("fault", ir.FLOAT)
_FAULT = (FAILED, SITE, FIRST, SECOND, REAL)
#: Which of the blocks around a loop a thread left it for.
_ROUTE = ir.Var("route", ir.INT)

#: Mesa 22's memory grows with the square of a shader's selects, to about 4 GB at this many.
_MOST_LIST_SELECTS = 16_384

Slot = ir.Var | tuple[ir.LocalList, int]


@dataclass(frozen=True)
class Thread:
    """What one thread computes. `answers` go with the questions SITE, FIRST, SECOND and FLOAT."""

    graph: Graph
    results: tuple[tuple[Node, ...], ...]
    failed: Node
    answers: tuple[Node, ...]
    sites: tuple[Site, ...]
    first_loop: ir.Span | None
    speculative: bool


def flatten(kernel: ir.Kernel, host: Host) -> Thread:
    return _Flattener(kernel, host).run()


@dataclass(frozen=True, eq=False)
class _Guard:
    """The conditions under which a path is taken, within one iteration of the enclosing loop."""

    outer: _Guard | None = None
    condition: Node | None = None
    length: int = 0

    def plus(self, condition: Node) -> _Guard:
        return self if condition.equals(True) else _Guard(self, condition, self.length + 1)

    def since(self, ancestor: _Guard | None = None) -> list[Node]:
        conditions, guard = [], self
        while guard is not ancestor and guard.outer and guard.condition:
            conditions.append(guard.condition)
            guard = guard.outer
        return conditions[::-1]

    def shared_with(self, other: _Guard) -> _Guard:
        a, b = self, other
        while a is not b:
            if a.length < b.length:
                a, b = b, a
            assert a.outer
            a = a.outer
        return a


@dataclass
class _Path:
    guard: _Guard
    variables: dict[Slot, Node]

    def fork(self, condition: Node) -> _Path:
        return _Path(self.guard.plus(condition), dict(self.variables))


def _declared(slot: Slot) -> ir.Var | ir.LocalList:
    return slot[0] if isinstance(slot, tuple) else slot


class _Flattener:
    def __init__(self, kernel: ir.Kernel, host: Host) -> None:
        self._kernel = kernel
        self._host = host
        self._g = Graph()
        self._mutable = walk.mutable_variables(kernel) | {*_FAULT, _ROUTE}
        self._locals: dict[Slot, Node] = {}
        self._sites: dict[Site, int] = {}
        self._region: LoopRegion | None = None
        self._list_selects = 0
        #: A check of `p or q` before one of `q` only picks the message. By `FAILED` between them, and q.
        self._before_check: dict[tuple[Node, Node], Node] = {}
        self._may_speculate, self._speculative = rare_paths.worth_leaving_out(kernel, host.target), False
        self._end = ir.Label()
        #: Paths that have jumped, and whose block has not ended yet.
        self._jumps: list[tuple[ir.Label, _Path]] = []

    def run(self) -> Thread:
        kernel = self._kernel
        path = self._block(ir.Block(self._end, kernel.body), _Path(_Guard(), {}))
        assert path
        results = tuple(tuple(self._read(value, path) for value in r.values) for r in kernel.results)
        failed, *answers = (self._get(var, path) for var in _FAULT)
        loops = (s.span for s in walk.statements(kernel.body) if isinstance(s, ir.Loop | ir.For))
        sites = tuple(self._sites)
        return Thread(self._g, results, failed, tuple(answers), sites, next(loops, None), self._speculative)

    # Values

    def _table(self, slot: Slot, path: _Path) -> dict[Slot, Node]:
        return path.variables if isinstance(slot, tuple) or slot in self._mutable else self._locals

    def _get(self, slot: Slot, path: _Path) -> Node:
        return self._table(slot, path).get(slot) or self._g.const(0, _declared(slot).type)

    def _set(self, slot: Slot, node: Node, path: _Path) -> None:
        if not node.name and node.op != "const":
            node.name = _declared(slot).name
        self._table(slot, path)[slot] = node

    def _read(self, value: ir.Value, path: _Path) -> Node:
        g = self._g
        match value:
            case ir.Var():
                return self._get(value, path)
            case ir.Const():
                return g.const(value.value, value.type)
            case ir.ThreadIndex():
                return g.node("thread", ir.INT, 1, data=value.axis)
            case ir.Extent():
                name = f"{value.buffer.name}_shape" if value.buffer else "shape"
                return g.uniform(self._host.extent(value), ir.INT, name)
        if value.type is ir.BOOL:
            return g("ne", g.uniform(self._host.scalar(value), ir.FLOAT, value.name), 0)
        return g.uniform(self._host.scalar(value), value.type, value.name)

    def _apply(self, op: str, args: tuple[Node, ...]) -> Node:
        g, a, b = self._g, args[0], args[-1]
        if compared := moduli.compare_squares(g, self._apply, op, args, self._kernel.fastmath):
            return compared
        if ir.FLOAT64 in (b.type, OPS[op].converts_to):
            return doubles.apply(g, op, args)
        if op == "to_int" and a.type is ir.INT64:
            return long_shortcuts.to_int(g, a, self._host.target)
        if op == "to_float" and a.type is ir.INT64:
            return long_shortcuts.to_float(g, a)
        if op == "to_float" or b.type is ir.FLOAT:
            return (floats.apply_fast if self._kernel.fastmath else floats.apply)(g, op, args)
        if op == "in_bounds":
            return g("and", g("lt", a, b), g("ge", a, g("neg", b)))
        return g(op, *args)

    # Statements

    def _body(self, body: ir.Body, path: _Path | None) -> _Path | None:
        for statement in body:
            if path is None:
                break
            path = self._statement(statement, path)
        return path

    def _statement(self, statement: ir.Statement, path: _Path) -> _Path | None:
        g = self._g
        args = tuple(self._read(value, path) for value in walk.operands(statement))
        match statement:
            case ir.Assign():
                node = self._apply(statement.op, args)
                if self._may_speculate and statement.op != "copy":
                    node = self._speculate(node, path)
                self._set(statement.target, node, path)
            case ir.Load():
                self._set(statement.target, self._load(statement, args, path), path)
            case ir.Store(destination=ir.LocalList() as items):
                index, value = args
                for slot in self._reachable(items, index):
                    self._set(slot, g("select", g("eq", index, slot[1]), value, self._get(slot, path)), path)
            case ir.Check():
                self._check(statement, args[0], args[1:], path)
            case ir.If():
                if args[0].op == "const":
                    return self._body(statement.then if args[0].data else statement.otherwise, path)
                then = self._body(statement.then, path.fork(args[0]))
                otherwise = self._body(statement.otherwise, path.fork(g("not", args[0])))
                return self._join([end for end in (then, otherwise) if end])
            case ir.Block():
                return self._block(statement, path)
            case ir.Exit():
                self._jumps.append((statement.label, path))
                return None
            case ir.Loop() | ir.For():
                return self._loop(statement, args, path)
            case _:
                raise AssertionError(f"{type(statement).__name__} must be rewritten before code generation")
        return path

    def _load(self, load: ir.Load, indices: tuple[Node, ...], path: _Path) -> Node:
        g, source = self._g, load.source
        if isinstance(source, ir.LocalList):
            return g.pick(indices[0], [self._get(slot, path) for slot in self._reachable(source, indices[0])])
        exact = load.part or source.dtype != "int32" or self._host.target.integers == "int"
        if exact or not self._kernel.checks:
            return g.node("load", load.target.type, 1, indices, (source, load.part or ir.Part()))
        high, low = (
            g.node("load", ir.INT, 1, indices, (source, part))
            for part in (ir.Part(0, "_high"), ir.Part(0, "_low"))
        )
        top = FLOAT_INTEGER_LIMIT >> 16
        fits = g("and", g("ge", high, -top), g("le", g("add", high, g("min", low, 1)), top))
        message = f"'{source.name}' holds {{wide}}, {BEYOND_FLOAT_INTEGERS}"
        self._fail(
            g("not", fits), self._site("overflow", message, load.span), {FIRST: high, SECOND: low}, path
        )
        return g("add", g("mul", high, 1 << 16), low)

    def _reachable(self, items: ir.LocalList, index: Node) -> list[tuple[ir.LocalList, int]]:
        """The elements that the index may stand for."""
        if index.op == "const":
            return [(items, index.data)]
        self._list_selects += items.length
        if self._list_selects > _MOST_LIST_SELECTS:
            raise LimitError(
                f"{self._kernel.name} indexes lists at run time in too many places: the lengths of the lists "
                f"indexed add up to {self._list_selects} or more, and the limit is {_MOST_LIST_SELECTS}. "
                f"Shorten '{items.name}', index it in fewer places, or keep the data in an array argument."
            )
        return [(items, i) for i in range(items.length)]

    # Faults

    def _site(self, kind: ir.FaultKind, message: str, span: ir.Span) -> Node:
        site = Site(kind, message, span.file, span.line, span.text)
        return self._g.const(self._sites.setdefault(site, len(self._sites) + 1))

    def _check(self, check: ir.Check, ok: Node, values: tuple[Node, ...], path: _Path) -> None:
        fields, shown = {}, {}
        for position, value in enumerate(values):
            var, field = (
                (REAL, "float")
                if value.type is ir.FLOAT
                else ((FIRST, "first"), (SECOND, "second"))[position]
            )
            shown[var] = self._g("to_int", value) if value.type is ir.BOOL else value
            fields[str(position)] = field
        message = messages.rename(check.message, fields)
        g, failed = self._g, self._get(FAILED, path)
        self._fail(g("not", ok), self._site(check.kind, message, check.span), shown, path)
        if ok.op == "or":
            self._before_check[self._get(FAILED, path), ok.args[1]] = failed
        while earlier := self._before_check.pop((failed, ok), None):
            self._set(FAILED, g("or", failed := earlier, g("not", ok)), path)

    def _speculate(self, node: Node, path: _Path) -> Node:
        """The failure has no site, since a speculative program is never diagnosed."""
        short, wrong = rare_paths.shorten(self._g, node)
        if short is not node or not wrong.equals(False):
            self._speculative = True
            self._set(FAILED, self._g("or", self._get(FAILED, path), wrong), path)
        return short

    def _fail(self, bad: Node, site: Node, shown: dict[ir.Var, Node], path: _Path) -> None:
        g, failed = self._g, self._get(FAILED, path)
        first = g("and", bad, g("not", failed))
        for var, value in {SITE: site, **shown}.items():
            path.variables[var] = g("select", first, value, self._get(var, path))
        self._set(FAILED, g("or", failed, bad), path)

    # Control flow

    def _join(self, paths: list[_Path]) -> _Path | None:
        joined = paths.pop() if paths else None
        while joined and paths:
            joined = self._merge(paths.pop(), joined)
        return joined

    def _merge(self, a: _Path, b: _Path) -> _Path:
        g, shared = self._g, a.guard.shared_with(b.guard)
        if a.guard.length > b.guard.length:
            a, b = b, a
        took_a, took_b = (g.every(path.guard.since(shared)) for path in (a, b))
        merged = _Path(shared.plus(g("or", took_a, took_b)), a.variables | b.variables)
        for slot in merged.variables:
            if a.variables.get(slot) is not b.variables.get(slot):
                self._set(slot, g("select", took_a, self._get(slot, a), self._get(slot, b)), merged)
        return merged

    def _block(self, block: ir.Block, path: _Path) -> _Path | None:
        guard, earlier = path.guard, len(self._jumps)
        end = self._body(block.body, path)
        jumps = self._jumps[earlier:]
        self._jumps[earlier:] = further = [jump for jump in jumps if jump[0] is not block.label]
        joined = self._join([p for label, p in jumps if label is block.label] + ([end] if end else []))
        if joined and not further:
            joined.guard = guard
        return joined

    def _loop(self, loop: ir.Loop | ir.For, bounds: tuple[Node, ...], path: _Path) -> _Path | None:
        g = self._g
        region = LoopRegion(self._region, loop.trips, loop.copies if isinstance(loop, ir.Loop) else 1)
        region.entry = g.every(path.guard.since())
        slots: list[Slot] = list(_FAULT)
        for item in walk.written(loop.body):
            if isinstance(item, ir.LocalList):
                slots += [(item, i) for i in range(item.length)]
            elif item in self._mutable:
                slots.append(item)
        phis = {slot: g.phi(region, self._get(slot, path), _declared(slot).name) for slot in slots}
        top = _Path(_Guard(), path.variables | phis)

        outer_jumps, self._jumps, self._region = self._jumps, [], region
        finished = ir.Label()
        inside = (
            self._count(loop, bounds, region, finished, top) if isinstance(loop, ir.For) else top.fork(g.true)
        )
        end = self._body(loop.body, inside) or top
        jumps, self._jumps, self._region = self._jumps, outer_jumps, region.parent

        labels = list(dict.fromkeys(label for label, _ in jumps)) or [self._end]
        for label, jump in jumps:
            jump.variables[_ROUTE] = g.const(labels.index(label))
        leaving = self._join([jump for _, jump in jumps]) or top.fork(g.false)
        for slot, node in phis.items():
            region.following[node] = self._get(slot, end)
        exits: dict[Hashable, Node] = {slot: self._get(slot, leaving) for slot in (*slots, _ROUTE)}
        for slot, node in phis.items():
            if region.following[node] is node is exits[slot]:
                exits[slot] = region.initial[node]
        # A thread that has failed goes on with nonsense, for which no bound on the loop holds.
        if exits[FAILED] is region.initial[phis[FAILED]]:
            region.entry = g("and", region.entry, g("not", exits[FAILED]))
        else:
            region.abort = phis[FAILED]
            # It leaves by none of the loop's exits, whose values may come from an inner loop that never ran.
            exits |= {var: g("select", region.abort, phis[var], exits[var]) for var in _FAULT}
        results = g.close(region, g.every(leaving.guard.since()), exits)
        route = results.pop(_ROUTE)
        path.variables.update(results)
        if region.trips is None:
            self._limit(region, loop.span, path)

        after = None
        for number, label in enumerate(labels):
            routed = path.fork(g("eq", route, number) if number < len(labels) - 1 else g.true)
            path = path.fork(g("ne", route, number))
            if label is finished:
                after = routed
            else:
                self._jumps.append((label, routed))
        return after

    def _count(
        self, loop: ir.For, bounds: tuple[Node, ...], region: LoopRegion, finished: ir.Label, top: _Path
    ) -> _Path:
        """Set up a counted loop's counter, and return the path into its body."""
        g, (start, stop, step) = self._g, bounds
        counter = g.phi(region, start, loop.counter.name)
        rising = g("gt", step, 0)
        following = g("add", counter, step)
        if self._host.target.integers == "int" and not (step.equals(1) or step.equals(-1)):
            least, most = self._host.target.integer_range
            wraps_up, wraps_down = (
                g("gt", counter, g("sub", most, step)),
                g("lt", counter, g("sub", least, step)),
            )
            following = g("select", g("select", rising, wraps_up, wraps_down), stop, following)
        region.following[counter] = following
        done = g("select", rising, g("ge", counter, stop), g("le", counter, stop))
        self._jumps.append((finished, top.fork(done)))
        inside = top.fork(g("not", done))
        self._set(loop.counter, counter, inside)
        return inside

    def _limit(self, region: LoopRegion, span: ir.Span, path: _Path) -> None:
        """Fail a thread that is still in an open-ended loop when its allowance is spent."""
        g = self._g
        unfinished = g.unfinished(region)
        message = (
            f"the loop did not finish within {self._kernel.max_iterations} iterations. "
            "If it is not endless, raise max_iterations in @gk.kernel(...)"
        )
        path.variables[SITE] = g(
            "select", unfinished, self._site("loop", message, span), self._get(SITE, path)
        )
        self._set(FAILED, g("or", self._get(FAILED, path), unfinished), path)
