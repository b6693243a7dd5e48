"""Views of device arrays, and stores to the arrays of the rest of glkernel. numpy is the judge."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glkernel as gk
import glkernel.numpy as xp
from glkernel import cuda
from glkernel._api import device as devices
from glkernel._runtime import transfer


@cuda.jit
def add(a, b):
    i = cuda.grid(1)
    a[i] += b[i]


@cuda.jit
def swap(a, b):
    i = cuda.grid(1)
    a[i], b[i] = b[i], a[i]


@pytest.fixture
def transfers(monkeypatch):
    """The size of each array that is uploaded or downloaded. Verification would add its own."""
    sizes = []

    def counting(function):
        def call(executor, texture, layout, values, *rest):
            sizes.append(values.size)
            return function(executor, texture, layout, values, *rest)

        return call

    for name in ("upload", "download"):
        monkeypatch.setattr(transfer, name, counting(getattr(transfer, name)))
    return sizes


@pytest.fixture(scope="module")
def unverified():
    device = gk.Device("webgl1", backend="gl", verify=False)
    yield device
    device.close()


VIEWS = {
    "whole": lambda a: a,
    "slices": lambda a: a[1:, ::-2, None],
    "row": lambda a: a[-1][2],
    "dots": lambda a: a[..., 3],
    "0-d": lambda a: a[1, 2, 3, ...],
    "empty": lambda a: a[:, 4:2],
    "fortran": lambda a: a.reshape(7, 15, order="F")[1:5],
    "any order": lambda a: a.ravel(order="A")[3::11],
    "squeezed": lambda a: a[:, 1:2].squeeze(),
    "picked": lambda a: a[[2, 0], 1:],
}


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("name", VIEWS)
def test_a_view_has_numpys_layout_and_elements(default_device, name, order):
    a = np.arange(105, dtype=np.int32).reshape(3, 5, 7).copy(order)
    d = cuda.to_device(a)
    got, expected = VIEWS[name](d), VIEWS[name](a)
    assert (got.shape, got.strides) == (expected.shape, expected.strides)
    assert got.flags == {key: expected.flags[key] for key in ("C_CONTIGUOUS", "F_CONTIGUOUS")}
    assert_array_equal(got.copy_to_host(), expected, strict=True)
    drawn = cuda.to_device(got, to=cuda.device_array_like(got))
    assert_array_equal(drawn.copy_to_host(), expected, strict=True)
    got[...] = -expected
    assert_array_equal(d, np.where(np.isin(a, expected), -a, a))


def test_order_is_kept(default_device):
    a = np.arange(15.0).reshape(3, 5)
    d = cuda.to_device(a.T)
    for made in (
        d.copy_to_host(),
        pickle.loads(pickle.dumps(d)),
        cuda.device_array_like(d),
        cuda.device_array((5, 3), order="F"),
        cuda.device_array((5, 3), strides=(8, 40)),
        cuda.pinned_array_like(d),
        cuda.mapped_array((5, 3), order="F"),
    ):
        assert made.strides == a.T.strides
    with pytest.raises(ValueError, match="each of the 2 axes"):
        cuda.device_array((5, 3), strides=(8,))


def test_a_transpose_is_a_copy_as_on_a_gpu(default_device):
    a = np.arange(15, dtype=np.int32).reshape(3, 5)
    d = cuda.to_device(a)
    transposed = d.T
    d[0] = 9
    assert_array_equal(transposed, a.T)
    assert transposed.is_c_contiguous() and d.transpose((0, 1)) is d
    with pytest.raises(ValueError, match="invalid axes"):
        d.transpose((0, 2))


def test_no_axes_and_no_elements(default_device):
    @cuda.jit
    def count(total, nothing):
        total[()] += nothing.size + nothing.shape[1]

    total, nothing = cuda.to_device(np.array(2.5)), cuda.device_array((0, 3))
    count[1, 1](total, nothing)
    cells = cuda.to_device(np.arange(5.0))
    count[1, 1](cells[3, ...], cells.reshape(1, 5)[1:])
    assert (total.shape, total[()], nothing.T.copy_to_host().shape) == ((), 5.5, (3, 0))
    assert list(cells) == [0, 1, 2, 8, 4]
    assert [list(part) for part in cells.split(3)] == [[0, 1, 2], [8, 4]]


def test_assignment_broadcasts_and_converts(default_device):
    a = np.zeros((3, 5), np.int32)
    d = cuda.device_array_like(a)
    for array, upload in ((a, np.asarray), (d, cuda.to_device)):
        array[:] = upload(np.arange(5, dtype=np.int32))
        array[1] = 7.9
        array[:, 3] = upload(np.array([[1.5, -2.5, 3.5]]))
        array[2, 1:] = array[2, :-1]
        with pytest.raises(ValueError, match="could not broadcast"):
            array[0] = [1, 2]
        with pytest.raises(IndexError, match="out of bounds"):
            array[3] = 0
    assert_array_equal(d, a)


@pytest.mark.parametrize("dtype", ["f8", "u8", "f4", "c8", "f2"])
@pytest.mark.parametrize("name", ["minimal", "opengl"])
def test_views_keep_every_bit(open_device, name, dtype):
    a = np.random.default_rng(0).integers(0, 256, 67 * np.dtype(dtype).itemsize, np.uint8).view(dtype)
    a[np.isnan(a)] = 0
    a[:2] = {"u8": (1, 2**64 - 1), "f8": (5e-324, -0.0)}.get(dtype, (np.inf, -0.0))
    if dtype in ("f4", "c8"):  # Any draw may flush a subnormal float32.
        a.view("f4")[abs(a.view("f4")) < np.finfo("f4").tiny] = -0.0
    with open_device(name):
        d = cuda.to_device(a)
        d[40:] = d[:27]
    a[40:] = a[:27]
    assert d.copy_to_host().tobytes() == a.tobytes()


def test_views_of_an_array_that_is_held_in_planes():
    a = np.random.default_rng(0).random(211)
    device = gk.Device("webgl1", backend="gl", max_texture_size=8)
    with device:
        d = cuda.to_device(a)
        assert len(d._storage.planes) > 1
        swap[1, 5](d[3:8], d[-5:])
        d[100] = 0.1
        a[[*range(3, 8), *range(206, 211), 100]] = [*a[-5:], *a[3:8], 0.1]
        assert_array_equal(d, a)
    device.close()


def test_a_view_in_single_precision_spares_the_other_elements(default_device):
    a = np.arange(7) + 0.1
    d, single = cuda.to_device(a), cuda.jit(add.py_func, precision="single")
    single[1, 1](d, np.ones(1))
    assert d[6] == a[6]
    single[1, 2](d[3:], np.ones(2))
    a[[0, 3, 4]] = np.float32(a[[0, 3, 4]]) + np.float32(1)
    assert_array_equal(d, a)

    @cuda.jit(precision="single")
    def both(whole, part, out):
        out[0] = whole[1] + part[0]

    both[1, 1](d, d[5:], out := np.zeros(1))
    assert out[0] == np.float32(a[1]) + np.float32(a[5])


@pytest.mark.parametrize("upload", [cuda.to_device, gk.asarray, xp.asarray])
def test_stores_through_views_stay_on_the_device(unverified, transfers, upload):
    a = np.arange(35, dtype=np.float32).reshape(5, 7)
    with unverified:
        d = upload(a)
        assert transfers == [35]
        add[1, 5](d[:, 2], d[:, 3])
        swap[1, 7](d[0], d[4, ::-1])
        add[1, 7](d[1], d[1])
        assert transfers == [35]
    a[:, 2] += a[:, 3]
    a[0], a[4, ::-1] = a[4, ::-1].copy(), a[0].copy()
    a[1] *= 2
    assert_array_equal(np.asarray(d), a)


def test_only_the_view_of_a_large_array_is_downloaded(unverified, transfers):
    a = np.arange(67 * 71, dtype=np.float32).reshape(67, 71)
    with unverified:
        assert_array_equal(cuda.to_device(a)[:, 3].copy_to_host(), a[:, 3])
    assert transfers == [a.size, 67]


def test_a_kernel_that_stores_to_an_array_runs_on_its_device(unverified, transfers, monkeypatch):
    monkeypatch.setattr(devices, "_default", unverified)
    x = xp.arange(7.0)
    earlier = x + 1
    transfers.clear()
    add[1, 7](x, earlier)
    assert transfers == []
    assert_array_equal(np.asarray(earlier), np.arange(7) + 1)
    assert_array_equal(np.asarray(x), 2 * np.arange(7) + 1)


def test_other_views_of_glkernel_numpy(default_device, open_device):
    def work(a, add):
        add(a.T[1], a.T[2])
        add(a.reshape(-1)[5:8].imag, a[0].real[:3])

    a = np.arange(15).reshape(3, 5) * np.complex64(1 + 2j)
    x = xp.asarray(a)
    work(a, lambda a, b: np.add(a, b, out=a))
    with open_device("webgl2"):
        work(x, add[1, 3])
    assert x.device is default_device
    assert_array_equal(np.asarray(x), a)


@pytest.mark.parametrize("upload", [cuda.to_device, xp.asarray])
def test_a_failed_launch_changes_no_view(default_device, upload):
    a = np.arange(35, dtype=np.float32).reshape(5, 7)
    d = upload(a)
    with pytest.raises(IndexError):
        swap[1, 7](d[0], d[1:, 0])
    with pytest.raises(ValueError, match="views of the same elements"):
        swap[1, 5](d[0], d[:, 3])
    with pytest.raises(ValueError, match="views of the same elements"):
        swap[1, 2](cuda.as_cuda_array(d)[0, [1, 3]], d[:, 3])
    plain = gk.asarray(a)
    with pytest.raises(ValueError, match="would not reach"):
        swap[1, 7](d[0], plain.reshape(35))
    assert_array_equal(np.asarray(d), a)


def test_as_cuda_array_shares_and_to_device_copies(default_device):
    class Foreign:
        __cuda_array_interface__ = {}

    x = gk.asarray(np.arange(7, dtype=np.float32))
    shared, copied = cuda.as_cuda_array(x), cuda.to_device(x)
    shared[2] = 9
    add[1, 7](shared, copied)
    assert list(x) == list(shared) == [0, 2, 11, 6, 8, 10, 12] and list(copied) == list(range(7))
    assert all(map(cuda.is_cuda_array, (x, copied, cuda.mapped_array(1), Foreign())))
    assert not cuda.is_cuda_array(np.ones(1))
    for other, message in ((Foreign(), "CUDA's memory"), (np.ones(1), "to_device")):
        with pytest.raises(TypeError, match=message):
            cuda.as_cuda_array(other)


def test_mapped_and_managed_arrays_are_shared_with_the_host(default_device):
    managed, host = cuda.managed_array(7, np.float32), np.ones(7, np.float32)
    managed[:] = range(7)
    with cuda.mapped(host) as mapped:
        add[1, 7](mapped, managed)
    assert host.tolist() == mapped.copy_to_host().tolist() == list(range(1, 8))
    managed.copy_to_device(cuda.to_device(host))
    managed += 1
    assert cuda.is_cuda_array(managed) and type(managed.sum()) is np.float32 and managed.sum() == 35
