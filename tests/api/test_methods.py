"""`@gk.kernel` and `@gk.pipeline` on methods."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.pages import Page

import glkernel as gk
from glkernel import thread
from glkernel._compiler import frontend

VALUES = np.arange(2053, dtype=np.float32)


class Filter:
    bias = 1.0

    def __init__(self, gain, steps=2):
        self.gain, self.steps = gain, steps

    def scaled(self, x):
        return self.gain * x

    @gk.kernel(max_iterations=77)
    def apply(self, a, extra=0.0):
        """Scales and shifts."""
        return self.scaled(a[thread.x]) + self.bias + extra

    @gk.pipeline
    def repeat(self, a):
        for _ in range(self.steps):
            a = self.apply.launch(a, shape=len(a))
        return a

    @gk.kernel
    def negate(a):
        return -a[thread.x]


class Squaring(Filter):
    def scaled(self, x):
        return x * x

    @gk.pipeline
    def repeat(self, a):
        return self.negate.launch(super().repeat.launch(a), shape=len(a))


def test_attributes_of_self_are_captured(device):
    one, other = Filter(2.0), Filter(3.0)
    for gain in (2.0, 5.0):
        one.gain = gain
        assert_array_equal(one.apply(VALUES, shape=2053), gain * VALUES + 1)
        assert_array_equal(one.repeat(VALUES), gain * (gain * VALUES + 1) + 1)
        assert_array_equal(other.apply(a=VALUES, extra=0.5, shape=2053), 3 * VALUES + 1.5)
    one.steps = 1
    assert_array_equal(one.repeat(VALUES), 5 * VALUES + 1)


def test_every_method_of_a_kernel(default_device):
    one, a = Filter(2.0), VALUES[:7]
    for kernel, args in ((one.apply, [a]), (Filter.apply, [one, a])):
        for run in (kernel, kernel.launch, kernel.reference, kernel.check):
            assert_array_equal(run(*args, shape=7), 2 * a + 1)
        assert kernel.debug(*args, shape=7, at=3) == 7
        assert "apply" in str(kernel.explain(*args, shape=7))
    assert one.apply.tune(a, shape=7).timings
    assert_array_equal(gk.kernel(one.scaled)(4.0, shape=1), [8])
    assert (repr(one.apply), one.apply.__doc__) == (
        "<glkernel.Kernel apply(a, extra=0.0)>",
        "Scales and shifts.",
    )
    with pytest.raises(TypeError, match="apply is a method"):
        Filter.apply(a, shape=7)
    with pytest.raises(gk.CompileError, match="the string") as refused:
        Filter("two").apply(a, shape=7)
    assert "_decorated" not in str(refused.value)
    with pytest.raises(IndexError) as caught:
        one.apply(a, shape=8)
    assert (caught.value.filename, caught.value.thread) == (__file__, (7,))


def test_inheritance_and_functions_with_no_self(default_device):
    assert_array_equal(Squaring(0.0).repeat([2.0]), [-26])
    assert_array_equal(Filter.repeat(Filter(2.0), [2.0]), [11])


def test_each_instance_compiles_once_and_is_freed(default_device, monkeypatch):
    one = Filter(2.0)
    one.repeat([1.0])
    monkeypatch.setattr(frontend, "translate", None)
    assert (one.apply([1.0], shape=1), one.repeat([1.0])) == ([3], [7])
    alive = weakref.ref(one)
    del one
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_the_instance_is_its_own(default_device, duplicate):
    one = Filter(2.0)
    one.repeat([1.0])
    other = duplicate(one)
    other.gain = 3.0
    assert (one.repeat([1.0]), other.repeat([1.0])) == ([7], [13])


def test_an_instance_with_slots(default_device):
    class Slotted:
        __slots__ = ("gain",)

        @gk.kernel
        def read(self):
            return self.gain

    instances = [Slotted() for _ in range(2)]
    instances[0].gain, instances[1].gain = 2.0, 3.0
    assert [instance.read(shape=()) for instance in instances] == [2, 3]


def test_they_pickle_with_their_instance(default_device, monkeypatch):
    one = Squaring(2.0)
    one.repeat([1.0])
    sent = pickle.dumps((one.apply, one.repeat))
    monkeypatch.setattr(Filter, "bias", 9.0)
    apply, repeat = pickle.loads(sent)
    assert (apply.check([3.0], shape=1), repeat([2.0]), apply._max_iterations) == ([10], [-26], 77)


@pytest.mark.browser
def test_they_export(tmp_path):
    one = Filter(2.0)
    gk.export(one.apply, tmp_path / "apply.js", VALUES[:3], shape=3)
    gk.export(one.repeat, tmp_path / "repeat.js", VALUES[:3])
    page = Page(tmp_path)
    try:
        applied, repeated = page.run(
            """
            const apply = (await load("apply"))(), repeat = (await load("repeat"))();
            return [apply(a, { shape: a.shape }), repeat(a)];
            """,
            a=VALUES,
        )
    finally:
        page.close()
    assert_array_equal(applied, 2 * VALUES + 1)
    assert_array_equal(repeated, 4 * VALUES + 3)
