"""The table of types, beside numpy."""

import typing

import numpy as np
import pytest

from glkernel import _ir as ir
from glkernel._ir.target.layout import encoding
from glkernel._runtime import host


def test_every_dtype_has_a_row_and_every_type_can_be_stored():
    assert set(typing.get_args(ir.DType)) == ir.ELEMENTS.keys()
    assert all(type in (ir.ELEMENTS[type.dtype].type, ir.ELEMENTS[type.dtype].exact) for type in ir.Type)


@pytest.mark.parametrize("name", ir.ELEMENTS)
def test_a_row_agrees_with_numpy_and_fills_a_texel(name):
    element, dtype = ir.ELEMENTS[name], np.dtype(name)
    assert (element.kind, -(-element.bits // 8)) == (dtype.kind, dtype.itemsize)
    assert type(dtype.type(1).item()) is element.python is element.type.python
    assert element.exact.dtype == name
    assert (host.device_dtype(dtype) == name) == (name in (*host.SINGLE_DTYPES, "complex64"))
    if dtype.kind in "iu":
        assert (element.low, element.high) == (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for float_textures in (False, True):
        stored = encoding(name, float_textures)
        size = np.dtype(element.stored).itemsize
        assert stored.lanes * size == {"rgba8": 4, "rgba32f": 16 * float_textures}[stored.format]
        assert stored.words * size == max(dtype.itemsize, size)
