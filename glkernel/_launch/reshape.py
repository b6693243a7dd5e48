"""Reshaping an array, which takes a kernel where its row padding has to move."""

from __future__ import annotations

from functools import cache

from glkernel import _ir as ir
from glkernel._runtime.array import Array, empty, reshaped, upload

from .launcher import Launcher


@cache
def reshaper(dtype: ir.DType, old_rank: int, new_rank: int) -> Launcher:
    """Each thread copies the element that has its own flat index."""
    span = ir.Span("<reshape>", 1, text="array.reshape(shape)", function="reshape")
    source = ir.Buffer("array", dtype, old_rank)
    body: list[ir.Statement] = []

    def compute(op: str, *args: ir.Value) -> ir.Var:
        body.append(ir.Assign(target := ir.Var("", ir.INT), op, args, span))
        return target

    flat: ir.Value = ir.Const(0, ir.INT)
    for axis in range(new_rank):
        flat = compute("add", compute("mul", flat, ir.Extent(None, axis)), ir.ThreadIndex(axis))
    indices: list[ir.Value] = []
    for axis in range(old_rank - 1, 0, -1):
        indices.append(compute("mod", flat, ir.Extent(source, axis)))
        flat = compute("floordiv", flat, ir.Extent(source, axis))
    element = ir.Var("element", source.type)
    body.append(ir.Load(element, source, (flat, *reversed(indices))[:old_rank], span))
    results = (ir.Result(dtype, (element,)),)
    return Launcher(ir.Kernel("reshape", new_rank, (source,), (), tuple(body), results, span))


def reshape(array: Array, shape: tuple[int, ...]) -> Array:
    """`shape` has as many elements as the array."""
    device, dtype = array.device, array.placement.dtype
    device.require_usable()
    if placement := reshaped(array.placement, shape):
        return Array(device, placement, array.texture, array.status)
    if not array.size:
        return empty(device, shape, dtype, array.status)
    if array.size > device.target.integer_range[1]:
        # Float integers cannot count this far, so the padding is moved by a download and an upload.
        return upload(device, array.numpy().reshape(shape), "the array", dtype)
    return reshaper(dtype, len(array.shape), len(shape)).launch(device, [array], [], shape)[0]
