"""Gives a thread a store buffer for each array: its latest stores, by flat index, which its loads search.

The loop, with all those inside it, becomes a coroutine that pauses when a buffer is nearly full. The host
then drains the buffers into the arrays, and resumes it. So the indices may be anything.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder, as_value
from glkernel._compiler.passes.liveness import Name
from glkernel._compiler.passes.resumable import FINISHED, Coroutine
from glkernel._ir import walk
from glkernel._ir.target.profile import FLOAT_INTEGER_LIMIT

from .accesses import AnyAccess, Rewritten, accessed, with_accesses
from .packing import Packing
from .regions import AnyLoop

#: The iterations in one round, if the buffers do not fill first.
_FUEL = 2048


class StoreBuffer:
    """Each of `entries` packs a key, which is -1 while it is free, and a value. No two keys are the same.

    `slack` is the most stores that a thread can make between two chances to pause.
    """

    def __init__(
        self, kind: ir.Type, shape: tuple[int, ...], size: int, slack: int, span: ir.Span, largest_int: int
    ) -> None:
        self.shape, self.slack, self.count = shape, slack, ir.Var("count", ir.INT)
        size = min(max(size, 2 * slack), math.prod(shape))
        self.pairs = [(ir.Var("key", ir.INT), ir.Var("value", kind)) for _ in range(size)]
        is_small = math.prod(shape) <= FLOAT_INTEGER_LIMIT
        self.entries = [Packing(pair, span, largest_int, pair[:is_small]) for pair in self.pairs]

    def key(self, out: Builder, indices: Sequence[ir.Value]) -> ir.Value:
        flat = as_value(0)
        for index, length in zip(indices, self.shape, strict=True):
            flat = out.op("add", out.op("mul", flat, length), index)
        return flat

    def load(self, out: Builder, s: ir.Load) -> None:
        wanted, found = self.key(out, s.indices), ir.Var("", s.target.type)
        out.add(replace(s, target=found))
        for key, value in self.pairs:
            found = out.op("select", out.op("eq", key, wanted), value, found)
        out.assign(s.target, "copy", found)

    def store(self, out: Builder, s: ir.Store, fuel: ir.Var) -> None:
        wanted, place = self.key(out, s.indices), out.op("copy", self.count)
        for number, (key, _) in enumerate(self.pairs):
            place = out.op("select", out.op("eq", key, wanted), number, place)
        for number, (key, value) in enumerate(self.pairs):
            here = out.op("eq", place, number)
            out.assign(key, "select", here, wanted, key)
            out.assign(value, "select", here, s.value, value)
        out.assign(self.count, "max", self.count, out.op("add", place, 1))
        if len(self.pairs) < math.prod(self.shape):
            out.assign(fuel, "select", out.op("gt", self.count, len(self.pairs) - self.slack), 0, fuel)


@dataclass(frozen=True)
class Buffered:
    """`round` is a loop of one iteration. It takes the floats of `state`, and gives them and the entries'.

    The first of them is positive while the thread has more to do.
    """

    round: ir.For
    state: Packing
    buffers: Mapping[tuple[ir.Buffer, ...], StoreBuffer]
    exits: Mapping[ir.Label, ir.Var]

    @property
    def floats(self) -> list[ir.Var]:
        entries = (entry for buffer in self.buffers.values() for entry in buffer.entries)
        return [value for packing in (self.state, *entries) for value in packing.floats]


def count_stores(loop: AnyLoop, names: Sequence[ir.Buffer]) -> int:
    return sum(isinstance(s, ir.Store) and accessed(s) in names for s in walk.statements(loop.body))


def with_store_buffers(
    model: ir.Kernel,
    plain: Rewritten,
    buffers: Mapping[tuple[ir.Buffer, ...], StoreBuffer],
    needed: set[Name],
    integer_range: tuple[int, int],
    while_limit: int,
) -> Buffered:
    """The loop has no effects but stores to the arrays in `buffers`, each given as its aliases."""
    buffer_of, fuel = {name: buffers[names] for names in buffers for name in names}, ir.Var("fuel", ir.INT)

    def emit(out: Builder, s: AnyAccess, array: ir.Buffer) -> None:
        if isinstance(s, ir.Store):
            buffer_of[array].store(out, s, fuel)
        elif isinstance(s, ir.Load):
            buffer_of[array].load(out, s)

    # The jumps out of `plain.loop` all go to one label, which this code ends with too.
    loop, code = plain.loop, with_accesses(plain.loop, buffer_of, emit)
    results = [name for name in walk.written(code.body) if name in needed]
    wanted = ir.Result("float32", tuple(name for name in results if isinstance(name, ir.Var)))
    coroutine = Coroutine(replace(model, body=code.body, results=(wanted,)), integer_range, fuel, while_limit)
    work, out = Builder(loop.span), Builder(loop.span)
    with work.when(work.op("ne", coroutine.place, FINISHED)):
        work.add(*coroutine.body(code.body))
        work.assign(coroutine.place, "copy", FINISHED)

    fresh: dict[ir.Var, ir.Value] = {fuel: as_value(_FUEL)}
    for buffer in buffers.values():
        fresh[buffer.count] = as_value(0)
        for key, value in buffer.pairs:
            fresh |= {key: as_value(-1), value: ir.Const(value.type.python(0), value.type)}
    saved = [name for name in (*coroutine.saved, *results) if name not in fresh]
    state = Packing(saved, loop.span, integer_range[1], coroutine.small)
    with out.repeat(1):
        out.add(*state.restore)
        for variable, first in fresh.items():
            out.assign(variable, "copy", first)
        out.add(ir.Block(coroutine.pause, work.body), *state.save)
        out.add(*(s for buffer in buffers.values() for entry in buffer.entries for s in entry.save))
    assert isinstance(whole := out.body[0], ir.For)
    return Buffered(whole, state, buffers, plain.exits)
