"""The table of types, beside numpy."""

import typing

import numpy as np
import pytest

from glkernel import _ir as ir
from glkernel._ir.target.layout import encoding
from glkernel._runtime import host


def test_every_dtype_has_a_row_and_every_type_can_be_stored():
    assert set(typing.get_args(ir.DType)) == ir.ELEMENTS.keys()
    assert all(ir.ELEMENTS[type.dtype].type is type for type in ir.Type)


@pytest.mark.parametrize("name", ir.ELEMENTS)
def test_a_row_agrees_with_numpy_and_fills_a_texel(name):
    element, dtype = ir.ELEMENTS[name], np.dtype(name)
    assert (element.kind, -(-element.bits // 8)) == (dtype.kind, dtype.itemsize)
    assert type(dtype.type(1).item()) is element.python is element.type.python
    assert host.device_dtype(dtype) == name
    if dtype.kind in "iu":
        assert (element.low, element.high) == (np.iinfo(dtype).min, np.iinfo(dtype).max)
    for float_textures in (False, True):
        stored = encoding(name, float_textures)
        assert stored.lanes * dtype.itemsize == {"rgba8": 4, "rgba32f": 16 * float_textures}[stored.format]
