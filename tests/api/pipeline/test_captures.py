"""However a pipeline reaches a value from outside, a change to it is seen."""

import argparse
import array
import dataclasses
import enum
import functools
import math
import pathlib
import sys
import types
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

import glkernel as gk
from glkernel import cuda, ops, thread

AMOUNT = 1.0
GAIN = 1.0
settings = types.ModuleType("settings")
settings.amount = 1.0


@gk.kernel
def add(u, amount):
    return GAIN * u[thread.x] + amount


@gk.kernel
def add_first(u, table):
    return u[thread.x] + table[0]


@dataclasses.dataclass(slots=True)
class Slotted:
    amount: float = 1.0


class Model:
    shared = 1.0

    def __init__(self):
        self.parts = [{"amount": np.ones(2)}]

    @property
    def amount(self):
        return self.parts[0]["amount"][1]

    def advance(self, u):
        return add.launch(u, self.amount, shape=1)


class Table(dict):
    amount = 1.0


def read_import():
    import imported_settings

    return imported_settings.amount


def read_global():
    return AMOUNT


def read_amount(holder):
    return holder.amount


def cases(patch):
    """Each has a pipeline's function that adds 1, and a change after which it adds 2."""
    amount, kernel = 1.0, add
    slotted, model, table, series = Slotted(), Model(), np.ones(3), pd.Series([1.0])
    resident, bound = gk.asarray([1.0]), functools.partial(read_amount, slotted)
    one = gk.kernel(lambda: AMOUNT)
    inner = gk.pipeline(lambda u: add.launch(u, AMOUNT, shape=1))

    plain, subclassed, packed = types.SimpleNamespace(a=0.5, b=0.5), Table(), array.array("d", [1.0])
    patch.setitem(sys.modules, "imported_settings", settings)

    def rebind():
        nonlocal amount, kernel
        amount, kernel = 2.0, gk.kernel(lambda u, amount: u[0] + 2 * amount)

    def change_global():
        patch.setitem(globals(), "AMOUNT", 2.0)

    def change_slot():
        slotted.amount = 2.0

    return {
        "global": (lambda u: add.launch(u, AMOUNT, shape=1), change_global),
        "helper's global": (lambda u: add.launch(u, read_global(), shape=1), change_global),
        "inner pipeline's global": (lambda u: inner.launch(u), change_global),
        "kernel's global": (
            lambda u: add.launch(u, 1.0, shape=1),
            lambda: patch.setitem(globals(), "GAIN", 1.1),
        ),
        "closure": (lambda u: add.launch(u, amount, shape=1), rebind),
        "kernel": (lambda u: kernel.launch(u, 1.0, shape=1), rebind),
        "module": (
            lambda u: add.launch(u, settings.amount, shape=1),
            lambda: patch.setattr(settings, "amount", 2),
        ),
        "class": (
            lambda u: add.launch(u, model.shared, shape=1),
            lambda: patch.setattr(Model, "shared", 2.0),
        ),
        "shadowed class": (
            lambda u: add.launch(u, model.shared, shape=1),
            lambda: setattr(model, "shared", 2.0),
        ),
        "slot read by a helper": (lambda u: add.launch(u, read_amount(slotted), shape=1), change_slot),
        "partial": (lambda u: add.launch(u, bound(), shape=1), change_slot),
        "all fields": (lambda u: add.launch(u, *dataclasses.astuple(slotted), shape=1), change_slot),
        "method": (lambda u: model.advance(u), lambda: model.parts[0]["amount"].fill(2)),
        "array": (lambda u: add_first.launch(u, table, shape=1), lambda: table.fill(2)),
        "derived array": (lambda u: add_first.launch(u, table[1:] ** 1, shape=1), lambda: table.fill(2)),
        "series": (lambda u: add_first.launch(u, series, shape=1), lambda: series.update(pd.Series([2.0]))),
        "vars": (lambda u: add.launch(u, sum(vars(plain).values()), shape=1), lambda: setattr(plain, "c", 1)),
        "dict subclass": (
            lambda u: add.launch(u, subclassed.amount, shape=1),
            lambda: setattr(subclassed, "amount", 2.0),
        ),
        "array.array": (lambda u: add.launch(u, packed[0], shape=1), lambda: packed.insert(0, 2.0)),
        "import": (
            lambda u: add.launch(u, read_import(), shape=1),
            lambda: patch.setattr(settings, "amount", 2),
        ),
        "library's constant": (
            lambda u: add.launch(u, math.tau // 6, shape=1),
            lambda: patch.setattr(math, "tau", 12),
        ),
        "reference": (
            lambda u: add.launch(u, one.reference(shape=1)[0], shape=1),
            change_global,
        ),
        "device array": (lambda u: add_first.launch(u, resident, shape=1), lambda: resident.write([2.0])),
    }


@pytest.mark.parametrize(
    "name",
    "global, helper's global, inner pipeline's global, kernel's global, closure, kernel, module, class, "
    "shadowed class, slot read by a helper, partial, all fields, method, array, derived array, series, "
    "vars, dict subclass, array.array, import, library's constant, reference, device array".split(", "),
)
def test_a_change_is_seen_and_no_change_records_nothing(default_device, monkeypatch, name):
    function, change = cases(monkeypatch)[name]
    run = gk.pipeline(function)
    assert run([10.0]) == [11]
    (first,) = run._recorded
    assert run([20.0]) == [21]
    assert run._recorded == [first]
    change()
    assert run([10.0]) == pytest.approx([12])


def test_a_table_that_changes_while_recording_is_copied_each_time(default_device):
    @gk.pipeline
    def run(u):
        table = np.zeros(1)
        for step in range(6):
            table[0] = step // 2
            u = add_first.launch(u, table, shape=1)
        return u

    assert run([0.0]) == [6]
    assert len(run._recorded[0].recording.constants) == 3


class Scheme(enum.Enum):
    FINE = 3


class Step(NamedTuple):
    size: float

    def halved(self):
        return self._replace(size=self.size / 2)


@dataclasses.dataclass(frozen=True)
class Options:
    scheme: Scheme
    step: Step
    weights: np.ndarray
    folder: pathlib.Path = pathlib.Path("out")
    flags: object = dataclasses.field(default_factory=lambda: argparse.Namespace(verbose=False))


def test_an_ordinary_pipeline_replays_without_its_python(default_device):
    runs, options = [], Options(Scheme.FINE, Step(4.0), np.array([1.0, 3.0]))

    @gk.pipeline
    def run(u, dt):
        runs.append(None)
        if len(u) > 100 or options.flags.verbose is True:
            raise ValueError(f"{len(u)} is too long for {options}")
        for index, weight in enumerate([w * math.sqrt(4) for w in options.weights]):
            u = add.launch(u, dt * weight + index, shape=u.shape)
        for _ in range(options.scheme.value if options.scheme is Scheme.FINE else 1):
            u = add_first.launch(u, np.linspace(options.step.halved().size, 9, 3), shape=len(u))
        return gk.ops.max(u), ops.sum(add.launch(u, np.sqrt(AMOUNT), shape=u.shape))

    for dt in (1.0, 2.0, 3.0):
        assert run([0.0, 1.0], dt) == (8 * dt + 8, 16 * dt + 17)
    assert len(runs) == 1


def test_a_pipeline_that_changes_what_it_reads_runs_each_time(default_device):
    clock, numbers = types.SimpleNamespace(time=0.0), iter(range(100))

    @gk.pipeline
    def tick(u):
        clock.time += 1
        return add.launch(u, clock.time, shape=1)

    assert [tick([0.0])[0] for _ in range(3)] == [1, 2, 3]
    clock.time = 2.0  # as it was before the last call
    assert [tick([0.0])[0] for _ in range(2)] == [3, 4]
    draw = gk.pipeline(lambda u: add.launch(u, next(numbers), shape=1))
    assert [draw([0.0])[0] for _ in range(3)] == [0, 1, 2]


def test_a_file_is_read_again(default_device, tmp_path):
    path = tmp_path / "amount"
    run = gk.pipeline(lambda u: add.launch(u, float(path.read_text()), shape=1))
    for amount in (1, 2):
        path.write_text(str(amount))
        assert run([0.0]) == [amount]


def test_each_signature_sees_a_change(default_device, monkeypatch):
    run = gk.pipeline(lambda u: add.launch(u, AMOUNT, shape=len(u)))
    for amount in (1.0, 2.0, 3.0):
        monkeypatch.setitem(globals(), "AMOUNT", amount)
        assert (run([0.0])[0], run([0.0, 0.0])[0]) == (amount, amount)


@pytest.mark.parametrize("sort", ["kernel", "pipeline"])
def test_a_new_default_is_seen(default_device, sort):
    def shifted(u, by=1.0, *, more=0.0):
        return u[0] + by + more

    def launched(u, by=1.0, *, more=0.0):
        return add.launch(u, by + more, shape=1)

    function = shifted if sort == "kernel" else launched
    run = functools.partial(gk.kernel(function), shape=1) if sort == "kernel" else gk.pipeline(function)
    assert run([0.0]) == [1]
    function.__defaults__ = (2.0,)
    assert run([0.0]) == [2]
    function.__kwdefaults__["more"] = 3.0
    assert run([0.0]) == [5]


def test_a_cuda_kernel_sees_a_change_to_an_array_with_no_axes(default_device):
    gain, out = np.array(1.0), np.zeros(1, np.float32)

    @cuda.jit
    def store(out):
        out[0] = gain

    for value in (1.0, 2.0):
        gain.fill(value)
        store[1, 1](out)
        assert out[0] == gain


def test_a_captured_cuda_array_is_read_again(default_device):
    add = gk.kernel(lambda a, b: a[gk.thread.x] + b[gk.thread.x])
    fill = gk.cuda.jit(fill_with_sevens)
    zeros = np.zeros(2, np.float32)
    held = gk.cuda.device_array(2, np.float64)
    held[0] = 0.1
    run = gk.pipeline(lambda a: add.launch(a, held, shape=2))
    for change in (lambda: None, lambda: held.__setitem__(1, 9), lambda: fill[1, 2](held)):
        change()
        assert run(zeros).tolist() == np.float32(held.copy_to_host()).tolist()


def fill_with_sevens(out):
    out[gk.cuda.grid(1)] = 7
