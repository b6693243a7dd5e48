"""The associative atomics, as if the threads took turns in the order of their numbers.

Where each element has one thread, an atomic is a load and a store. Where the indices follow from some of
the grid's axes, it is a reduction or a scan along the others. Otherwise it is a scatter.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from glkernel import _ir as ir
from glkernel._algorithms.scatter import last_writers, scatter, scatter_fetch, totals_by_chunks
from glkernel._algorithms.sort import stable_sort
from glkernel._algorithms.views import flat
from glkernel._ir.target.profile import FLOAT_INTEGER_LIMIT
from glkernel._ir.types import NARROW
from glkernel._launch.planes import split_for
from glkernel._launch.scatter import can_draw
from glkernel.cuda._grid import extent, position
from glkernel.cuda._symbolic import widths
from glkernel.cuda._symbolic.emit import Output
from glkernel.cuda._symbolic.expressions import GridExpr, Tensor, axes_of, sorted_axes
from glkernel.cuda._symbolic.inversion import invert
from glkernel.cuda._symbolic.mask import Mask

from . import collectives
from .memory import Memory, Update, Write
from .passes import Domain
from .scalars import prefer_constants

_BITWISE = frozenset({"bitand", "bitor", "bitxor"})
#: The operations that `atomic` takes. Their operands can be combined in any order.
ASSOCIATIVE = frozenset({"add", "sub", "min", "max", *_BITWISE})
#: For so few elements and so many threads, a search by each element is quicker than a point for each thread.
_FEW_BINS, _MANY_THREADS = 256, 1 << 15


def atomic(
    memory: Memory,
    mask: Mask,
    op: str,
    indices: Sequence[GridExpr],
    value: GridExpr,
    axes: Sequence[GridExpr],
    fetch: bool,
) -> GridExpr:
    """Returns each thread's old value, if `fetch` asks for it. `axes` are all that run in parallel."""
    unmasked = memory.passes.unmasked
    value = _cheapest(memory, mask, op, value, extent(axes))
    if op == "sub":
        op, value = "add", mask.op("neg", value)
    identity = collectives.identity(mask.graph, op, value.type)
    if op != "add" and value.type.kind == "f":  # As in numba, a NaN operand changes nothing.
        value = mask.op("select", mask.op("isnan", value), identity, value)
    must_fit = op == "add" and memory.is_int64 and mask.graph.wraps
    solution = invert(mask, indices, memory.element)
    if solution.keys() >= set(axes) or not memory.size:
        old = memory.load(mask, indices)
        new = memory.combined(mask, op, old, value)
        if must_fit:
            passed = mask.op("or", mask.negate(mask.active), _is_exact(mask, old, _float(mask, value), new))
            memory.passes.pending_checks[_overflow_check(mask, passed)] = mask
        memory.store(mask, indices, new, axes)
        return old

    memory.commit()
    memory.passes.run_loops([mask.active, *indices, value])
    first, operand = memory.drawn_value(mask, indices), unmasked.op("select", mask.active, value, identity)

    def combine(operand: GridExpr, fetch: bool) -> tuple[Update | None, GridExpr]:
        if axes_of(indices) <= solution.keys():
            return _by_rows(memory, op, indices, operand, axes, solution, fetch)
        prefer_constants(indices)
        return _by_targets(memory, op, memory.targets(mask, indices), operand, sorted_axes(axes), fetch)

    total, before = combine(operand, fetch)
    if total is not None:
        old = memory.drawn_value(total.mask, memory.element)
        new = memory.combined(total.mask, op, old, total.value)
        changed = total.mask if memory.dirty is None else total.mask.where(total.mask.op("ne", new, old))
        checks = []
        if must_fit:
            fits = mask.graph.holds(operand.low * extent(axes), operand.high * extent(axes))
            rough = total if fits else combine(_float(unmasked, operand), False)[0] or total
            exact = _is_exact(total.mask, old, _float(total.mask, rough.value), new)
            checks = [_overflow_check(mask, unmasked.op("or", unmasked.negate(total.mask.active), exact))]
        memory.apply([Update(changed, new)] if changed else [], checks)
    return memory.combined(mask, op, first, before)


def _cheapest(memory: Memory, mask: Mask, op: str, value: GridExpr, threads: int) -> GridExpr:
    """The operand in the narrowest type that combines so many exactly, or to the same low bits."""
    graph, kind, is_sum = mask.graph, value.type, op in ("add", "sub")
    if kind in NARROW or kind is ir.Type.FLOAT16:
        return value if kind in NARROW else _float(mask, value)
    if kind is ir.FLOAT64 and not is_sum:
        return widths.single(mask, value) or value
    if kind is ir.FLOAT64 and max(threads, memory.size) > memory.passes.device.limits.max_texture_size**2:
        return value  # It can be split into planes, whereas each int takes a texel.
    if small := (widths.whole if kind is ir.FLOAT64 else widths.narrow)(mask, value):
        # The ends of the device's range stand for no operand in "min" and "max".
        most = max(map(abs, mask.reach(small))) * (threads if is_sum else 1)
        if most < graph.high or (not is_sum and graph.holds(kind.low, kind.high)):
            return small
    is_modular = is_sum or op in _BITWISE
    if kind is ir.FLOAT64 or (kind is ir.Type.UINT64 and not is_modular):
        return value
    if is_modular and kind.bits <= 32 and graph.wraps:
        return mask.op("to_int", widths.convert(mask, value, ir.Type.INT32))
    return widths.convert(mask, value, ir.INT64)


def _float(mask: Mask, value: GridExpr) -> GridExpr:
    return widths.convert(mask, value, ir.FLOAT)


def _is_exact(mask: Mask, old: GridExpr, roughly_added: GridExpr, new: GridExpr) -> GridExpr:
    """A sum that has wrapped is off by 2**32 or more, which is far beyond a float's rounding."""
    error = mask.op("sub", mask.op("add", _float(mask, old), roughly_added), _float(mask, new))
    return mask.op("lt", mask.op("abs", error), float(1 << 31))


def _overflow_check(mask: Mask, passed: GridExpr) -> GridExpr:
    message = (
        "this atomic sum does not fit in 32 bits, which is all that the device holds of a 64-bit int. "
        "Sum into several elements and add those on the host, or into floats if rounding is acceptable"
    )
    check = ir.Check(ir.Const(True, ir.BOOL), "overflow", message, (), mask.graph.span)
    return mask.graph.node("check", ir.BOOL, (passed,), check)


def _by_rows(
    memory: Memory,
    op: str,
    indices: Sequence[GridExpr],
    operand: GridExpr,
    axes: Sequence[GridExpr],
    solution: Mapping[GridExpr, GridExpr],
    fetch: bool,
) -> tuple[Update | None, GridExpr]:
    """The element determines the axes in `solution`, so its threads are a row along the others."""
    passes, unmasked = memory.passes, memory.passes.unmasked
    pinned = {axis: value for axis, value in solution.items() if value.op == "const"}
    rows, columns = sorted_axes(solution.keys() - pinned.keys()), sorted_axes(set(axes) - solution.keys())
    (operand,) = unmasked.substitute([operand], pinned)
    if fetch:
        total, before = collectives.scan(passes, op, operand, rows, columns)
    else:
        total = collectives.reduce(passes, op, operand, rows, columns)
        before = collectives.identity(passes.graph, op, operand.type)
    return memory.gather(Write(unmasked, tuple(indices), total, solution, False)), before


def _by_targets(
    memory: Memory, op: str, target: GridExpr, operand: GridExpr, axes: Sequence[GridExpr], fetch: bool
) -> tuple[Update | None, GridExpr]:
    """The element depends on data. `target` is its flat index."""
    passes, unmasked = memory.passes, memory.passes.unmasked
    identity = collectives.identity(passes.graph, op, operand.type)
    # Ints go as floats where that is exact, since floats can be blended and ints take a sort.
    blends = operand.type.kind in "iu" and not fetch and op not in _BITWISE
    if blends and can_draw(passes.device, op) and _floats_hold(memory, op, target, operand, axes):
        total = _scattered(memory, op, target, _float(unmasked, operand), axes, False)[0]
        reached = unmasked.op("isfinite", total)
        whole = unmasked.op("to_int", unmasked.op("select", reached, total, 0.0))
        whole = widths.convert(unmasked, whole, operand.type)
        return Update(unmasked, unmasked.op("select", reached, whole, identity)), identity
    total, *before = _scattered(memory, op, target, operand, axes, fetch)
    return Update(unmasked, total), before[0] if fetch else identity


def _scattered(
    memory: Memory, op: str, target: GridExpr, operand: GridExpr, axes: Sequence[GridExpr], fetch: bool
) -> list[GridExpr]:
    """Each element's operands combined and, with `fetch`, those that precede each thread's."""
    passes, unmasked = memory.passes, memory.passes.unmasked
    operator = collectives.operator(passes.graph, op, operand.type)
    is_crowded = memory.size <= _FEW_BINS and extent(axes) >= _MANY_THREADS
    if is_crowded and op == "add" and operand.type is ir.FLOAT and not fetch:
        tensors = passes.materialise([_float(unmasked, target), operand], [axes])
        (totals,) = passes.call(partial(totals_by_chunks, size=memory.size), *tensors)
        return [unmasked.load(totals, [unmasked.flatten(memory.element, memory.shape)])]
    function = partial(scatter_fetch if fetch else scatter, operator, size=memory.size)
    targets, values = passes.materialise([target, operand], [axes])
    if len(values.planes) > 1 or len(split_for(passes.device, (memory.size,), values.dtype)) > 1:
        return _scattered_planes(memory, op, targets, values, position(unmasked, axes), fetch)
    made = passes.call(function, targets, values)
    indices = unmasked.flatten(memory.element, memory.shape), position(unmasked, axes)
    return [unmasked.load(tensor, [index]) for tensor, index in zip(made, indices, strict=False)]


def _scattered_planes(
    memory: Memory, op: str, targets: Tensor, values: Tensor, thread: GridExpr, fetch: bool
) -> list[GridExpr]:
    """As `_scattered`, where the operands or the totals are too many for one texture."""
    passes, mask, (count,) = memory.passes, memory.passes.unmasked, targets.shape
    place, identity = (
        passes.graph.axis(count, "element"),
        collectives.identity(passes.graph, op, values.type),
    )
    _, order = passes.call(lambda a: stable_sort(flat(a)), targets)
    source = widths.convert(mask, mask.load(order, [passes.graph.const(0), place]), ir.INT)
    columns = source, mask.load(targets, [source]), mask.load(values, [source])
    order, keys, values = passes.draw(
        Domain((place,), (count,)), [Output(c.type.dtype, (c,)) for c in columns]
    )
    running = collectives.scan_planes(passes, op, values, keys)

    def total(last: GridExpr, key: GridExpr) -> GridExpr:
        inside = mask.op("max", last, 0)
        found = mask.op("and", mask.op("ge", last, 0), mask.op("eq", mask.load(keys, [inside]), key))
        return mask.op("select", found, mask.load(running, [inside]), identity)

    element, last = mask.flatten(memory.element, memory.shape), passes.graph.const(-1)
    for step in reversed(range(count.bit_length())):  # A binary search for the element's last operand.
        further = mask.op("min", mask.op("add", last, 1 << step), count - 1)
        last = mask.op("select", mask.op("le", mask.load(keys, [further]), element), further, last)
    made = [total(last, element)]
    if fetch:
        (ranks,) = passes.call(lambda a: last_writers(a, count), order)
        made.append(total(mask.op("sub", mask.load(ranks, [thread]), 1), mask.load(targets, [thread])))
    return made


def _floats_hold(
    memory: Memory, op: str, target: GridExpr, operand: GridExpr, axes: Sequence[GridExpr]
) -> bool:
    """Whether float32 combines these ints exactly. Where their bounds do not say, it asks the device."""
    if max(-operand.low, operand.high) * extent(axes) <= FLOAT_INTEGER_LIMIT:
        return True
    if not memory.passes.recorder.has_data:
        return False
    unmasked = memory.passes.unmasked
    size = unmasked.op("abs", unmasked.op("to_float", operand))
    (largest,) = _scattered(memory, "add" if op == "add" else "max", target, size, axes, False)
    return bool(memory.passes.read(unmasked.op("lt", largest, float(FLOAT_INTEGER_LIMIT))).all())
