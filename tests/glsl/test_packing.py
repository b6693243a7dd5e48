"""32-bit values through RGBA8 texels, against numpy's bytes."""

import numpy as np
import pytest
from support.shader_library import assert_same, assert_same_floats

from benchmarks.accuracy import EDGES, TINY


@pytest.fixture(scope="module")
def floats():
    """Random bits, and the mantissas next to every power of two, where log2 misleads."""
    random = np.random.default_rng(0).integers(0, 2**32, 50_021, np.uint32)
    steps = (np.arange(1, 511)[:, None] << 23) + np.arange(-3, 4)
    x = np.concatenate([random, steps.ravel().astype(np.uint32)]).view(np.float32)
    return np.concatenate([EDGES, x[~(abs(x) < TINY)]])


def ints(rig):
    low, high = rig.target.integer_range
    edges = [low, low + 1, -65537, -65536, -257, -256, -1, 0, 1, 255, 256, 65535, 65536, high - 1, high]
    return np.int32([*edges, *np.random.default_rng(1).integers(low, high, 20_011)])


def decode(rig, name, values):
    library = rig.library()
    body = f"colour = vec4({library.call(name, 1, ['in0'])});"
    return rig.run(library, body, [values.view(np.uint8)], source="rgba8")[::4].copy()


def test_floats_decode(rig, floats):
    assert_same_floats(decode(rig, "decode_float", floats), floats)


def test_subnormals_decode_to_themselves_or_zero(rig):
    x = np.float32([1e-45, -1e-40, 1.1e-38])
    found = decode(rig, "decode_float", x)
    assert ((found == x) | (found == 0)).all()


def test_floats_encode(rig, floats):
    library = rig.library()
    body = f"colour = {library.call('encode_float', 1, ['in0.x'])};"
    assert_same_floats(rig.run(library, body, [floats.repeat(4)], target="rgba8").view(np.float32), floats)


def test_halves_of_any_int32_decode(rig):
    n = np.int32([-(2**31), 2**31 - 1, -1, *np.random.default_rng(2).integers(-(2**31), 2**31, 20_011)])
    assert_same(decode(rig, "decode_int_high", n), n >> 16, n)
    assert_same(decode(rig, "decode_int_low", n), n & 65535, n)


def test_ints_decode_and_encode(rig):
    n, library = ints(rig), rig.library()
    one = "1" if rig.native_integers else "1.0"
    negated = f"-{one} - {library.call('decode_int', 1, ['in0'])}"
    body = f"colour = {library.call('encode_int', 1, [negated])};"
    n = n[n != 2**24]
    found = rig.run(library, body, [n.view(np.uint8)], source="rgba8", target="rgba8").view(np.int32)
    assert_same(found, ~n, n)
