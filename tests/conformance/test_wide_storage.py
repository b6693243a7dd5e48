"""Arrays of every dtype keep their bytes: on the way up and down, through kernels, and across long loops."""

import numpy as np
import pytest
from support.ir_kernels import Sketch, type_of

import glkernel as gk
from glkernel import _ir as ir
from glkernel import thread

DTYPES = [name for name in ir.ELEMENTS if name not in ("float32", "int32", "uint8", "bool")]


def any_of(dtype, *shape):
    """Any bytes at all, but for float32s that are subnormal or NaN, which a shader need not keep."""
    size = np.prod(shape, dtype=int) * np.dtype(dtype).itemsize
    values = np.random.default_rng(size).integers(0, 256, size, np.uint8).view(dtype)
    if dtype in ("float16", "complex64"):
        parts = values.view(values.real.dtype)
        parts[np.isnan(parts) | (abs(parts) < 1.2e-38)] = -0.0
    if dtype == "float64" and values.size > 5:
        values[:5] = np.nan, -np.inf, -0.0, 5e-324, np.finfo(float).max
    return values.reshape(shape)


def assert_same_bytes(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    np.testing.assert_array_equal(*(np.frombuffer(a.tobytes(), np.uint8) for a in (found, expected)))


@pytest.fixture(params=["webgl1", "minimal"])
def storing_device(request, open_device):
    with open_device(request.param) as current:
        yield current


@pytest.mark.parametrize("dtype", DTYPES)
def test_up_and_down(storing_device, dtype):
    block = any_of(dtype, 5, 7, 11)
    swapped = block.astype(block.dtype.newbyteorder())
    views = [
        block.T,
        block[::-1, 1:, ::2],
        block[..., :1],
        block[1, 2, 3, ...],
        np.broadcast_to(block[0, 0], (3, 11)),
    ]
    for values in (block, swapped, *views, block[:0], block[:, :, :0], any_of(dtype, 3, 5003)):
        array, expected = gk.asarray(values, dtype=dtype), values.astype(dtype)
        assert_same_bytes(array.numpy(), expected)
        assert_same_bytes(array.reshape(values.size).numpy(), expected.reshape(-1))
    into = np.empty((11, 7, 10), dtype).T[::2]
    gk.asarray(block, dtype=dtype).numpy(out=into)
    assert_same_bytes(into, block)
    assert_same_bytes(gk.asarray(block, dtype=dtype).reshape(11, 35).numpy(), block.reshape(11, 35))


@gk.kernel(precision="full")
def flipped(a, single):
    """A gather, a list, and a result that is staged because of the loop."""
    last = single[()]
    for x in range(thread.x % 3):
        last = a[thread.y, x]
    return a[thread.y, -1 - thread.x], [a[thread.index], single[()], a[0, thread.x]], last


@pytest.mark.parametrize("dtype", DTYPES)
def test_through_a_kernel(storing_device, dtype):
    """The rows are wider than 2048 texels, which a 16-bit float would not count."""
    a, single = any_of(dtype, 3, 4099), any_of(dtype)
    gathered, listed, staged = flipped(a, single, shape=a.shape)
    assert_same_bytes(gathered, a[:, ::-1])
    assert_same_bytes(listed, np.stack(np.broadcast_arrays(a, single, a[0]), axis=-1))
    choices = np.column_stack([np.broadcast_to(single, 3), a[:, :2]])
    assert_same_bytes(staged, choices[:, np.arange(4099) % 3])


@pytest.mark.parametrize("dtype", ["uint32", "float64", "complex128"])
def test_a_launch_with_no_axes_or_no_threads(storing_device, dtype):
    same = gk.kernel(lambda a: a[thread.index], precision="full")
    for values in (any_of(dtype), any_of(dtype, 0, 3)):
        assert_same_bytes(same(values, shape=values.shape), values)


@pytest.mark.parametrize("dtype", ["int64", "float64", "complex128"])
def test_an_element_takes_no_more_than_its_bytes(dtype):
    device, values = gk.Device("webgl1", backend="gl"), np.zeros((256, 1024), dtype)
    with device:
        array = gk.asarray(values, dtype=dtype)
        assert (array.dtype, device.memory_used) == (dtype, values.nbytes)
    device.close()


@pytest.mark.parametrize(
    ("name", "dtypes"),
    [
        ("webgl1", "int8 uint16 float16 uint32 int32"),
        ("webgl1", "float64 complex64 uint64"),
        ("minimal", "int32 uint32 int64"),
        ("opengl", "complex128 int64"),
    ],
)
def test_a_long_loop_keeps_variables_lists_and_arguments(open_device, name, dtypes):
    """Three values go round a variable and a list, for longer than Mesa 22 lets a shader loop."""
    k, turns, rings = Sketch(), 70_001, []
    for dtype in dtypes.split():
        a, b = any_of(dtype, 2, 19)
        held, items = ir.Var("held", type_of(a)), ir.LocalList("items", type_of(a), 2)
        k.assign(held, "copy", k.element(a))
        k.store(items, 0, k.element(b))
        k.store(items, 1, k.scalar(b[7]))
        rings.append((held, items, np.stack(np.broadcast_arrays(a, b, b[7]), axis=-1)))
    body = Sketch()
    for held, items, _ in rings:
        first, second = body.load(items, 0), body.load(items, 1)
        body.store(items, 1, held)
        body.store(items, 0, second)
        body.assign(held, "copy", first)
    bounds = ir.Const(0, ir.INT), k.scalar(turns, ir.INT), ir.Const(1, ir.INT)
    k.add(ir.For(ir.Var("turn", ir.INT), *bounds, body.body, k.span))
    results = [[held, k.load(items, 0), k.load(items, 1)] for held, items, _ in rings]
    for found, (*_, ring) in zip(k.run(open_device(name), 19, *results), rings, strict=True):
        assert_same_bytes(found, np.roll(ring, -turns, axis=-1))


@pytest.mark.parametrize(("profile", "columns"), [("webgl1-minimal", 17), ("webgl1", 67)])
def test_a_wide_result_fits_wherever_it_would_in_32_bits(profile, columns):
    @gk.kernel
    def widen(a):
        x = a[thread.y, thread.x]
        return np.float64(x) * 2.0**-200, x, np.int64(x) * 3_000_000_019

    a = np.random.default_rng(columns).integers(-99, 99, (15, columns)).astype(np.float32)
    expected = a.astype(np.float64) * 2.0**-200, a, a.astype(np.int64) * 3_000_000_019
    with gk.Device(profile, max_texture_size=16):
        out = tuple(map(np.empty_like, expected))
        widen(a, shape=a.shape, out=out)
        for results in (widen(a, shape=a.shape), widen.check(a, shape=a.shape), out):
            for found, wanted in zip(results, expected, strict=True):
                assert_same_bytes(found, wanted)
        assert "gl_Frag" in str(widen.explain(a, shape=a.shape))
        with pytest.raises(IndexError):
            widen(a[:-1], shape=a.shape)
        with pytest.raises(gk.LimitError, match="largest texture.* 32 bits"):
            widen.launch(a, shape=a.shape)
        with pytest.raises(gk.LimitError, match="largest texture"):
            widen(a, shape=(16, columns))


def test_a_lone_wide_matrix_result_fits_too():
    @gk.kernel
    def column(a):
        return np.array([[np.float64(a[thread.x]) * k] for k in (1, 2, 3, 4)])

    a = np.arange(61, dtype=np.float32)
    with gk.Device("webgl1", max_texture_size=16):
        assert_same_bytes(column(a), a.astype(np.float64)[:, None, None] * [[1], [2], [3], [4]])
