"""Records, enums, tuples of arrays, and views of an array as another dtype."""

import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glkernel as gk
from glkernel import cuda
from tests.cuda.type_kernels import BODY, CASES, POINT, Light, bodies


@pytest.mark.parametrize("name", CASES)
def test_agrees_with_numpy(name):
    assert_array_equal(*CASES[name]())


@pytest.mark.parametrize("profile", ["webgl1", "minimal"])
@pytest.mark.parametrize("name", ["record_fields", "view_of_a_device_array"])
def test_on_webgl(open_device, profile, name):
    with open_device(profile):
        assert_array_equal(*CASES[name]())


def test_a_device_array_of_records_is_as_numpys():
    ours, theirs = cuda.to_device(bodies(5, 7)), bodies(5, 7)
    for array in (ours, theirs):
        array[1:3, ::2] = array[4, 0]
        array["at"]["x"] = 3
        array[2, 3]["id"] = 2**40
        array.reshape(35)[6]["at"] = 1.5, 2.5
        array[..., 1]["spin"][:, 1] = [7, 8, 9]
    for view in (lambda a: a, lambda a: a.T, lambda a: a[::-2, 3], lambda a: a.ravel("F")["spin"]):
        assert_array_equal(view(ours).copy_to_host(), view(theirs), strict=True)
    assert (ours[2, 3]["id"], ours.strides, ours.nbytes) == (2**40, theirs.strides, theirs.nbytes)
    assert_array_equal(pickle.loads(pickle.dumps(ours)), theirs)
    assert_array_equal(cuda.device_array_like(ours), np.zeros_like(theirs))


@pytest.mark.parametrize("precision", ["full", "single"])
@pytest.mark.parametrize("place", [cuda.to_device, np.array])
def test_aliases_and_a_fault(place, precision):
    @cuda.jit(precision=precision)
    def kernel(a, b, counter):
        a[cuda.atomic.add(counter, 0, 1)].x += 1
        for point in b:
            point.y = point.x

    points, counter = place(np.zeros(2, POINT)), np.ones(1, np.int32)
    kernel[1, 1](points, points, counter)
    with pytest.raises(IndexError, match="index 2 is out of bounds for axis 0 of 'a'"):
        kernel[1, 1](points, points, counter)
    assert np.asarray(points).tolist() == [(0, 0), (1, 1)]


def test_views_of_other_sizes():
    @cuda.jit
    def kernel(words, octets):
        i = cuda.grid(1)
        octets.view(np.int16)[i] = words[1].view(np.int8)[7 - i]

    words, octets = np.array([[1, 2], [-123456789, 987654321]], np.int32), np.zeros(16, np.uint8)
    kernel[1, 8](words, octets)
    assert octets.view(np.int16).tolist() == words[1].view(np.int8)[::-1].tolist()
    with pytest.raises(ValueError, match="15 elements of uint8 are no whole number of int16s"):
        kernel[1, 7](words, octets[:15])
    on_device = cuda.to_device(words)
    on_device.view(np.uint8)[1, 4:] = words.view(np.uint8)[1, 4:] = [1, 2, 3, 4]
    assert_array_equal(on_device, words)


def test_an_enum_that_differs_between_threads_in_any_kernel(default_device):
    @gk.kernel
    def kernel():
        light = (Light.AMBER, Light.RED)[gk.thread.x % 2] if gk.thread.x else Light.GREEN
        return light.value + (light in (Light.RED, Light.GREEN))

    assert kernel(shape=3).tolist() == [26, 31, 4]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (lambda a, x: a[0].spun, "no field 'spun'(?s:.*)did you mean 'spin'"),
        (lambda a, x: a[0][cuda.grid(1)], "constant name or position"),
        (lambda a, x: a[0] + 1, "not a record"),
        (lambda a, x: len(a[0]), "length of a record"),
        (lambda a, x: cuda.atomic.add(a, 0, 1), "not whole records"),
        (lambda a, x: cuda.atomic.add(x.view(np.int64), 0, 1), r"not a \.view\(\)"),
        (lambda a, x: x[::2].view(np.int8), "only a contiguous row"),
        (lambda a, x: x.imag, "is not complex"),
        (lambda a, x: cuda.shared.array(0, BODY), "cannot hold records"),
    ],
)
def test_mistakes_in_a_kernel(body, message):
    with pytest.raises(gk.CompileError, match=message):
        cuda.jit(body)[1, 1](bodies(1), np.zeros(4))


def test_dtypes_that_are_refused():
    union = np.dtype({"names": ["a", "b"], "formats": ["i4", "f4"], "offsets": [0, 0]})
    with pytest.raises(TypeError, match="fields overlap"):
        cuda.to_device(np.zeros(1, union))
    with pytest.raises(TypeError, match="U3 are not supported"):
        cuda.jit(lambda a: None)[1, 1](np.zeros(1, [("name", "U3")]))


def test_what_needs_ptx_says_so():
    with pytest.raises(AttributeError, match="'inspect_asm': that needs PTX"):
        cuda.jit(lambda: None).inspect_asm()
    with pytest.raises(AttributeError, match="'declare_device': that needs NVIDIA's linker"):
        cuda.declare_device("f", "int32()")


def test_emulated_float64_keeps_erfcs_subnormal(default_device):
    @cuda.jit
    def kernel(a):
        a[0] = math.erfc(a[0])

    kernel[1, 1](a := np.array([27.0]))
    assert a[0] == math.erfc(27)
