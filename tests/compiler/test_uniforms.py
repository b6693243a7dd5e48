"""A kernel's later uniforms are read at the top of its shader, which Mesa 22 compiles in linear time."""

from support.oracle import assert_like_python, quarters

import glkernel as gk
from glkernel import thread


@gk.kernel
def weighted(a, weights, offsets):
    total = 0.0
    for weight, offset in zip(weights, offsets, strict=True):
        total += weight * a[thread.x + offset]
    return total


def test_each_of_many_scalars_keeps_its_value(open_device):
    arguments = quarters(101), tuple(k / 4 for k in range(53)), tuple(7 * k % 59 for k in range(53))
    for name in "webgl1", "webgl1-float", "webgl2":
        with open_device(name):
            assert_like_python(weighted, *arguments, shape=37)
            [shader] = weighted.explain(*arguments, shape=37).shaders
            assert "= gk_floats[11];" in shader and "gk_floats[11]." not in shader
