"""However a pipeline reaches a value from outside, a change to it is seen."""

import dataclasses
import functools
import types

import numpy as np
import pandas as pd
import pytest

import glkernel as gk
from glkernel import thread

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


def read_global():
    return AMOUNT


def read_amount(holder):
    return holder.amount


def cases(patch):
    """Each has a pipeline's function that adds 1, and a change after which it adds 2."""
    amount, kernel = 1.0, add
    slotted, model, table, series = Slotted(), Model(), np.ones(3), pd.Series([1.0])
    resident, bound = gk.asarray([1.0]), functools.partial(read_amount, slotted)
    inner = gk.pipeline(lambda u: add.launch(u, AMOUNT, shape=1))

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
        "device array": (lambda u: add_first.launch(u, resident, shape=1), lambda: resident.write([2.0])),
    }


@pytest.mark.parametrize(
    "name",
    "global, helper's global, inner pipeline's global, kernel's global, closure, kernel, module, class, "
    "shadowed class, slot read by a helper, partial, all fields, method, array, derived array, series, "
    "device array".split(", "),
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
