"""An argument keeps the behaviour of its class, or is refused."""

import collections
import enum
import warnings
from fractions import Fraction
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glkernel as gk
from glkernel import cuda, thread

GAIN = 2.0
VALUES = np.arange(2053, dtype=np.float32)


class Vector(NamedTuple):
    x: float
    y: float

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def scaled(self):
        return GAIN * self.y


class Field(NamedTuple):
    values: np.ndarray
    offset: Vector


@gk.kernel
def first_of_sum(a, b):
    return (a + b)[0]


@gk.kernel
def shifted(field):
    return field.values[thread.x] + field.offset.scaled()


@gk.kernel
def given(value):
    return value


def test_a_named_tuple_keeps_its_fields_and_methods(device):
    a, b = Vector(1.0, 2.0), Vector(10.0, 20.0)
    for run in (first_of_sum, first_of_sum.reference, first_of_sum.check):
        assert run(a, b, shape=()) == (a + b)[0] == 11
        assert run(tuple(a), tuple(b), shape=()) == 1
    assert_array_equal(shifted.check(Field(VALUES, b), shape=2053), VALUES + 40)
    assert first_of_sum.debug(a, b, shape=1, at=0) == 11
    assert shifted.debug(Field(VALUES, b), shape=2053, at=5) == 45


def test_a_new_operator_of_an_argument_is_seen(default_device, monkeypatch):
    a = Vector(3.0, 2.0)
    assert first_of_sum(a, a, shape=()) == 6
    monkeypatch.setattr(Vector, "__add__", lambda self, other: Vector(self.x * other.x, 0.0))
    assert first_of_sum(a, a, shape=()) == 9


def test_in_a_pipeline(device, monkeypatch):
    @gk.pipeline
    def run(field, step):
        moved = field._replace(offset=field.offset + step)
        return shifted.launch(moved, shape=len(field.values)), given.launch(step.scaled(), shape=())

    for gain in (2.0, 3.0):
        monkeypatch.setitem(globals(), "GAIN", gain)
        result, scaled = run(Field(VALUES, Vector(1.0, 2.0)), Vector(0.0, 5.0))
        assert_array_equal(result, VALUES + gain * 7)
        assert scaled == gain * 5


def test_a_pipeline_watches_the_methods_of_its_arguments(default_device, monkeypatch):
    run = gk.pipeline(lambda step: given.launch(step.scaled(), shape=()))
    assert run(Vector(0.0, 5.0)) == 10
    monkeypatch.setitem(globals(), "GAIN", 3.0)
    assert run(Vector(0.0, 5.0)) == 15


def test_in_a_cuda_kernel(default_device):
    @cuda.jit
    def store(out, a, b):
        out[0] = (a + b).y

    out = np.zeros(1, np.float32)
    store[1, 1](out, Vector(1.0, 2.0), Vector(10.0, 20.0))
    assert out[0] == 22


class Adding(tuple):
    def __add__(self, other):
        return Adding(a + b for a, b in zip(self, other, strict=True))


class Backwards(collections.namedtuple("Pair", "x y")):
    def __getitem__(self, index):
        return tuple(self)[::-1][index]


class Doubled(collections.namedtuple("Pair", "x y")):
    x = property(lambda self: 2 * self[0])


class Angle(float):
    def __add__(self, other):
        return (float(self) + other) % 360


class Modular(int):
    def __mul__(self, other):
        return int(self) * other % 7


class Ring(list):
    def __getitem__(self, index):
        return super().__getitem__(index % len(self))


class Metres(np.ndarray):
    def __array_ufunc__(self, *args, **kwargs):
        return NotImplemented


with warnings.catch_warnings():
    warnings.simplefilter("ignore", PendingDeprecationWarning)
    LOSSY = [
        Adding((1, 2)), Backwards(1, 2), Doubled(1, 2), Angle(350), Modular(3), Ring([1, 2]),
        np.matrix([[1, 2]]), np.ones(2).view(Metres), np.ma.masked_equal([1, 2], 1),
    ]  # fmt: skip


@pytest.mark.parametrize("value", [*LOSSY[:3], LOSSY[-1]], ids=lambda value: type(value).__name__)
def test_behaviour_that_would_be_lost_is_refused(default_device, value):
    ignore = gk.kernel(lambda a: 0.0)
    uses = [
        lambda: ignore(value, shape=1),
        lambda: ignore((1.0, (value,)), shape=1),
        lambda: ignore.check(value, shape=1),
        lambda: ignore.debug(value, shape=1, at=0),
        lambda: gk.pipeline(lambda a: given.launch(0.0, shape=1))(value),
    ]
    for use in uses:
        with pytest.raises(
            TypeError, match=f"argument 'a' is a ({type(value).__name__}|masked array), whose"
        ):
            use()


@pytest.mark.parametrize("value", LOSSY[3:-1], ids=lambda value: type(value).__name__)
def test_numbers_and_arrays_are_converted_as_numpy_converts_them(default_device, value):
    plain = np.asarray(value)
    add = gk.kernel(lambda a: a[gk.thread.index] + 20) if plain.ndim else gk.kernel(lambda a: a + 20)
    np.testing.assert_array_equal(add.check(value, shape=plain.shape), plain + 20)


@pytest.mark.parametrize("value", LOSSY, ids=lambda value: type(value).__name__)
def test_a_captured_value_whose_behaviour_would_be_lost_is_refused(default_device, value):
    @cuda.jit
    def store(out):
        out[0] = value + 1 if isinstance(value, (int, float)) else value[0]

    with pytest.raises(gk.CompileError, match=f"{type(value).__name__}|mask"):
        store[1, 1](np.zeros(1, np.float32))


def test_subclasses_that_change_nothing_are_taken(default_device, tmp_path):
    class Tagged(np.ndarray):
        def describe(self):
            return "tagged"

    class Pair(tuple):
        pass

    class Access(enum.IntFlag):
        READ = 4

    mapped = np.memmap(tmp_path / "data", np.float32, "w+", shape=2)
    mapped[:] = 4
    second = gk.kernel(lambda a: a[1])
    for value in (mapped, np.full(2, 4).view(Tagged), Pair((0, 4)), collections.namedtuple("P", "x y")(0, 4)):
        assert second.check(value, shape=()) == 4
    for value in (Access.READ, np.float64(4), Fraction(4), type("Plain", (float,), {})(4)):
        assert given.check(value, shape=()) == 4
