"""Bounds every int, along each path, by expressions that the host can compute.

With those it folds constants, drops checks that cannot fail, unrolls short constant loops, bounds
the other counted ones, and lets `integers` choose each operation's form. An int64 becomes an int wherever
its bounds allow: see `longs` and `invariants`.
"""

from __future__ import annotations

from dataclasses import replace

from glkernel import _ir as ir
from glkernel._ir import walk
from glkernel._ir.target import formula as f

from .evaluator import Evaluator, FlowState
from .facts import Facts, Interval, Known, both, either
from .host import Host
from .invariants import Invariants, LoopVariable, follow, joined
from .liveness import Name
from .longs import concerns_longs
from .trips import distance, of_counter, of_range
from .unroll import has_room_for, inlined_size, worth_unrolling_whole

#: An unrolled loop may overrun `max_iterations` by fewer steps than this.
_OVERRUN = 64


def analyse(kernel: ir.Kernel, host: Host) -> tuple[ir.Kernel, list[Interval]]:
    """The rewritten kernel, and the range of each result's first value."""
    wide: set[Name] = set()
    invariants, assumed = Invariants(host), dict(host.assumed)
    while True:  # Each int64 variable is taken to fit an int, until a run shows otherwise.
        widened, missed = set(wide), dict(host.missed)
        invariants.start_run()
        analysed = _Analysis(kernel, host, widened, invariants).run()
        if invariants.end_run() and widened == wide:
            return analysed
        host.assumed = dict(assumed)
        if invariants.was_loose:
            host.missed = missed
        else:
            wide = widened


class _Analysis(Evaluator):
    def __init__(self, kernel: ir.Kernel, host: Host, wide: set[Name], invariants: Invariants) -> None:
        super().__init__(kernel, host, wide)
        self._invariants = invariants
        self._exits: dict[ir.Label, list[FlowState]] = {}
        self._reachable = True

    def run(self) -> tuple[ir.Kernel, list[Interval]]:
        self._statements(self._kernel.body)
        self._span = self._kernel.span
        results = tuple(
            replace(result, values=self._operands(*map(self._read, result.values)))
            for result in self._kernel.results
        )
        bounds = [self._read(result.values[0]).range for result in self._kernel.results]
        return replace(self._kernel, body=tuple(self._out), results=results), bounds

    def _statements(self, body: ir.Body) -> None:
        for statement in body:
            if not self._reachable:
                return
            self._span = getattr(statement, "span", self._span)
            self._statement(statement)

    def _nested(self, body: ir.Body, path: FlowState) -> tuple[ir.Body, list[FlowState]]:
        """The rewritten body, and the path out of its end if there is one."""
        outer, self._out, self._path, self._reachable = self._out, [], path, True
        self._statements(body)
        inner, self._out = self._out, outer
        return tuple(inner), [self._path] if self._reachable else []

    def _statement(self, statement: ir.Statement) -> None:
        args = tuple(map(self._read, walk.operands(statement)))
        match statement:
            case ir.Assign() if concerns_longs(statement):
                known = self._longs.lower(statement.op, statement.target.type, args)
                courses = follow(statement.op, args) if known.value.type is ir.INT else {}
                self._assign(statement.target, replace(known, courses=courses))
            case ir.Assign():
                self._assign(statement.target, self.apply(statement.op, *args))
            case ir.Load():
                self._load(statement, args)
            case ir.Store():
                items = statement.destination
                assert isinstance(items, ir.LocalList), "a store to an array must be rewritten before this"
                held = self._held(items, args[-1]) if items.type is ir.INT64 else args[-1]
                *indices, value = self._operands(*args[:-1], held)
                self._out.append(ir.Store(self._holder(items), tuple(indices), value, statement.span))
            case ir.Check():
                if not self._host.assume(args[0].range.low):
                    self._out.append(
                        replace(statement, ok=args[0].value, values=tuple(a.value for a in args[1:]))
                    )
                    self._path.facts = both(self._path.facts, args[0].given(True))
            case ir.If():
                self._if(statement, args[0])
            case ir.Block():
                outer = self._exits.get(statement.label, [])
                exits = self._exits[statement.label] = []
                body, ends = self._nested(statement.body, self._path)
                self._exits[statement.label] = outer
                self._out.append(ir.Block(statement.label, body))
                self._join(exits + ends)
            case ir.Exit():
                self._out.append(statement)
                self._exits[statement.label].append(self._path)
                self._reachable = False
            case ir.Loop():
                self._loop(statement)
            case ir.For():
                self._for(statement, *args)
            case _:
                raise AssertionError(f"{type(statement).__name__} must be rewritten before code generation")

    def _load(self, load: ir.Load, indices: tuple[Known, ...]) -> None:
        if isinstance(load.source, ir.LocalList) and load.source.type is ir.INT64:
            items = self._holder(load.source)
            item = ir.Var("", items.type)
            self._out.append(ir.Load(item, items, self._operands(*indices), load.span))
            return self._assign(load.target, self._unknown(item))
        self._out.append(replace(load, indices=self._operands(*indices)))
        self._inlined += inlined_size(load)
        if isinstance(load.source, ir.LocalList):
            return self._bind(load.target, self._unknown(load.target))
        number = self._number(load.source, load.part, *(index.number for index in indices))
        known = self._unknown(load.target, number)
        limits = (0, 0xFFFF) if load.part and load.part.half else ir.ELEMENTS[load.source.dtype].limits
        self._bind(load.target, replace(known, range=Interval.of(*limits)) if limits else known)

    def _if(self, statement: ir.If, condition: Known) -> None:
        if statement.likely and self._host.assume(condition.range.low):
            return self._statements(statement.then)
        if condition.range.low is f.ONE or condition.range.high is f.ZERO:
            return self._statements(statement.then if condition.range.low is f.ONE else statement.otherwise)
        before = self._path
        then, first = self._nested(statement.then, before.fork(condition.given(True)))
        otherwise, second = self._nested(statement.otherwise, before.fork(condition.given(False)))
        self._out.append(ir.If(condition.value, then, otherwise))
        self._join(first + second)

    def _join(self, paths: list[FlowState]) -> None:
        self._reachable = bool(paths)
        if paths:
            self._path = paths.pop()
        while paths:
            self._path = self._merge(paths.pop(), self._path)

    def _merge(self, a: FlowState, b: FlowState) -> FlowState:
        merged = FlowState({}, either(a.facts, b.facts))
        for var, known in (a.variables | b.variables).items():
            if a.variables.get(var) is not b.variables.get(var):
                sides = [(self._read(var, path), path) for path in (a, b)]
                known = self._unknown(var)
                if var.type.kind == "i":
                    (first, _), (second, _) = sides
                    known = replace(
                        known, range=first.range.widen(second.range), courses=joined(first, second)
                    )
                elif var.type is ir.BOOL:
                    known = replace(known, implies=(_implied(sides, False), _implied(sides, True)))
            merged.variables[var] = known
        return merged

    def _enter(self, loop: ir.Loop | ir.For) -> list[LoopVariable]:
        """Forget what the loop changes, but for the bounds that `invariants` supposes."""
        carried = []
        for var in walk.written(loop.body):
            if isinstance(var, ir.Var) and var in self._mutable:
                known = self._unknown(var)
                if known.value.type is ir.INT and (var.type is ir.INT64 or self._kernel.precision == "full"):
                    carried.append(self._invariants.suppose(loop, var, self._read(var), known))
                    known = carried[-1].head
                self._path.variables[var] = known
        return carried

    def _leave(
        self, carried: list[LoopVariable], ends: list[FlowState], trips: f.Expr | None, ways: list[FlowState]
    ) -> None:
        """A thread that is still in an open-ended loop after `max_iterations` fails."""
        for item in carried:
            most = trips or f.lift(self._kernel.max_iterations + _OVERRUN)
            self._invariants.prove(item, [self._read(item.var, end) for end in ends], most)
            for path in ways:
                path.variables[item.var] = item.leaving(path.variables[item.var])

    def _exit_counts(self) -> dict[ir.Label, int]:
        return {label: len(paths) for label, paths in self._exits.items()}

    def _exits_since(self, counts: dict[ir.Label, int]) -> list[FlowState]:
        return [path for label, kept in counts.items() for path in self._exits[label][kept:]]

    def _loop(self, loop: ir.Loop) -> None:
        """A `while` is read twice if it has counters: once to find their bounds, and once to use them."""
        before, earlier = self._path.fork({}), self._exit_counts()
        carried = self._enter(loop)
        top = self._path
        body, ends = self._nested(loop.body, top.fork({}))
        trips = None
        if ends and not any(isinstance(s, ir.Loop) for s in walk.statements(loop.body)):
            counters = {
                var: found
                for var, head in top.variables.items()
                if head is not before.variables.get(var)
                and (found := of_counter(self._read(var, before), head, self._read(var, ends[0])))
            }
            for var, (bounds, length) in counters.items():
                head = top.variables[var]
                top.variables[var] = replace(
                    head, range=bounds.narrow(head.range) if head.courses else bounds
                )
                if trips is None and not bounds.is_vague and self._within_limit(length):
                    trips = length
            if counters:
                for label, kept in earlier.items():
                    del self._exits[label][kept:]
                body, ends = self._nested(loop.body, top)
        self._leave(carried, ends, trips, self._exits_since(earlier))
        self._out.append(replace(loop, body=body, trips=trips))
        self._reachable = False

    def _within_limit(self, trips: f.Expr) -> bool:
        return self._host.assume(f.at_most(trips, self._kernel.max_iterations))

    def _for(self, loop: ir.For, start: Known, stop: Known, step: Known) -> None:
        if (apart := distance(start, stop)) and apart.is_constant and step.constant:
            offsets = range(0, apart.constant, step.constant)
            fits = abs(apart.constant) <= self._host.target.integer_range[1]
            if (
                fits
                and worth_unrolling_whole(
                    loop, len(offsets), self._emitted, self._is_constant, self._host.target
                )
                and has_room_for(loop, len(offsets), self._inlined, self._is_constant)
            ):
                return self._unroll(loop, start, offsets)

        bounds, trips = of_range(start, stop, step, self._host)
        trips = trips if trips and self._within_limit(trips) else None
        first, last, stride_value = self._operands(start, stop, step)
        earlier, carried = self._exit_counts(), self._enter(loop)
        after = self._path
        self._path = after.fork({})
        self._bind(loop.counter, Known(loop.counter, next(self._fresh), bounds))
        body, ends = self._nested(loop.body, self._path)
        self._leave(carried, ends, trips, [after, *self._exits_since(earlier)])
        self._out.append(ir.For(loop.counter, first, last, stride_value, body, loop.span, trips))
        self._path, self._reachable = after, True

    def _unroll(self, loop: ir.For, start: Known, offsets: range) -> None:
        first = ir.Var("", ir.INT)
        self._assign(first, start)
        for offset in offsets:
            if self._reachable:
                self._assign(loop.counter, self.apply("add", self._read(first), self.const(offset)))
                self._statements(loop.body)


def _implied(sides: list[tuple[Known, FlowState]], truth: bool) -> Facts:
    """What a bool implies after paths have joined: this is how `a and b` with checks in b arrives."""
    opposite = f.lift(int(not truth))
    possible = [both(path.facts, k.given(truth)) for k, path in sides if k.range != (opposite, opposite)]
    return either(possible[0], possible[-1]) if possible else {}
