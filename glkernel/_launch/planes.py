"""Arrays of 64-bit numbers that no texture holds whole, as several of narrower ints: their *planes*.

Each plane has some bits of every element, the lowest first. So an array fits wherever it would in 32 bits.
"""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common.errors import LimitError
from glkernel._compiler.passes.builder import Builder
from glkernel._ir import walk
from glkernel._runtime import array as runtime
from glkernel._runtime.array import Array
from glkernel._runtime.device import Device

#: The dtype of each plane. An array that is whole has one, of its own dtype.
Split = tuple[ir.DType, ...]

WIDE = ("float64", "int64", "uint64")
#: A texel holds one uint32, or four uint16s where it has floats.
_SPLITS: tuple[Split, ...] = (("uint32",) * 2, ("uint16",) * 4)


def split_for(device: Device, shape: tuple[int, ...], dtype: ir.DType, quickest: bool = False) -> Split:
    """The fewest planes that will do, or those that are `quickest` to draw. Raises LimitError if none do.

    A whole element takes two fragments, which each compute it. One fragment draws all the planes of four.
    """
    limits = device.limits
    if quickest and dtype in WIDE and limits.float_textures and limits.draw_buffers >= len(_SPLITS[-1]):
        device.place(shape, _SPLITS[-1][0])
        return _SPLITS[-1]
    try:
        device.place(shape, dtype)
    except LimitError:
        for split in _SPLITS if dtype in WIDE else ():
            with suppress(LimitError):
                device.place(shape, split[0])
                return split
        raise
    return (dtype,)


def result_splits(device: Device, kernel: ir.Kernel, shape: tuple[int, ...]) -> tuple[Split, ...]:
    """Those of a launch's results, or none if each is whole."""
    splits = tuple(
        split_for(device, (*shape, *r.shape), r.dtype) if r.dtype in WIDE else (r.dtype,)
        for r in kernel.results
    )
    return splits if any(len(split) > 1 for split in splits) else ()


def upload(device: Device, values: NDArray[Any], what: str, dtype: ir.DType) -> tuple[Array, ...]:
    split = split_for(device, values.shape, dtype)
    if len(split) == 1:
        return (runtime.upload(device, values, what, dtype),)
    bits, width = values.astype(dtype, copy=False).view(np.uint64), 64 // len(split)
    return tuple(
        runtime.upload(device, (bits >> np.uint64(width * place)).astype(held), what, held)
        for place, held in enumerate(split)
    )


def download(planes: Sequence[Array], dtype: ir.DType) -> NDArray[Any]:
    if len(planes) == 1:
        return planes[0].numpy()
    bits = np.zeros(planes[0].shape, np.uint64)
    for place, plane in enumerate(planes):
        bits |= plane.numpy().astype(np.uint64) << np.uint64(64 // len(planes) * place)
    return bits.view(dtype)


def rewrite(kernel: ir.Kernel, buffers: Sequence[Split], results: Sequence[Split]) -> ir.Kernel:
    """The kernel that takes and gives the planes of its arrays in their place."""
    if all(len(split) == 1 for split in (*buffers, *results)):
        return kernel
    planes = {
        buffer: [replace(buffer, dtype=held) for held in split] if len(split) > 1 else [buffer]
        for buffer, split in zip(kernel.buffers, buffers, strict=True)
    }

    def loading(body: ir.Body) -> ir.Body:
        out = Builder(kernel.span)
        for s in body:
            if isinstance(s, ir.Load) and isinstance(s.source, ir.Buffer) and len(planes[s.source]) > 1:
                out.span = s.span
                _join(out, s.target, [out.load(plane, *s.indices) for plane in planes[s.source]])
            else:
                out.add(walk.map_children(s, loading))
        return out.body

    out = Builder(kernel.span)
    out.add(*loading(kernel.body))
    made = [plane for pair in zip(kernel.results, results, strict=True) for plane in _divide(out, *pair)]
    taken = tuple(plane for group in planes.values() for plane in group)
    is_several = kernel.returns_tuple or len(made) > 1
    return replace(kernel, buffers=taken, body=out.body, results=tuple(made), returns_tuple=is_several)


def _join(out: Builder, target: ir.Var, pieces: Sequence[ir.Value]) -> None:
    bits: ir.Value = ir.Const(0, ir.INT64)
    for place, piece in enumerate(pieces):
        shift = ir.Const(64 // len(pieces) * place, ir.INT64)
        bits = out.op("add", bits, out.op("shl", out.op("to_int64", piece), shift))
    out.assign(target, {"f": "from_bits", "i": "copy", "u": "to_uint64"}[target.type.kind], bits)


def _divide(out: Builder, result: ir.Result, split: Split) -> list[ir.Result]:
    if len(split) == 1:
        return [result]
    as_bits = {"f": "to_bits", "i": "copy", "u": "to_int64"}[ir.ELEMENTS[result.dtype].kind]
    bits = [out.op(as_bits, value) for value in result.values]
    made = []
    for place, held in enumerate(split):
        shift = ir.Const(64 // len(split) * place, ir.INT64)
        values = tuple(out.op(f"to_{held}", out.op("shr", number, shift)) for number in bits)
        made.append(replace(result, dtype=held, values=values))
    return made
