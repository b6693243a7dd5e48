"""A user's program that stores everything that can be stored. Only released code runs it."""

import collections
import dataclasses
import enum
import math
import pickle
import sys
import types
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tuned

import glkernel as gk
from glkernel import cuda, ops, thread

WEIGHTS = (0.25, 0.5, 0.25)
OFFSETS = np.arange(5, dtype=np.float32)


class Mode(enum.IntEnum):
    PLAIN = 1
    TWICE = 2


class Range(NamedTuple):
    low: float
    high: float


@dataclasses.dataclass
class Settings:
    gain: float

    @property
    def double(self):
        return 2 * self.gain


if sys.version_info >= (3, 14):  # where the release cannot pickle a class that has annotations
    Range = collections.namedtuple("Range", "low high")
    Settings = type("Settings", (types.SimpleNamespace,), {"double": Settings.double})

LIMITS, SETTINGS = Range(-1.0, 9.0), Settings(gain=1.5)


def clamp(x):
    return min(max(x, LIMITS.low), LIMITS.high)


def make_smooth(bias):
    @gk.kernel(max_iterations=77)
    def smooth(a, scale=2.0):
        total = 0.0
        for k, weight in enumerate(WEIGHTS):
            total += weight * a[(thread.x + k - 1) % len(a)]
        return clamp(total * scale) * SETTINGS.double + bias * Mode.TWICE + math.floor(0.5)

    return smooth


@gk.kernel(checks=False)
def shifted(a):
    return a[thread.x + 1]


@gk.kernel
def added(a, b):
    return a[thread.x] + b[thread.x]


@gk.kernel
def halves(a):
    return a[thread.x] // 2, a[thread.x] % 2 == 0


@gk.kernel
def failing(a, how):
    assert how != 0, "as asked"
    while how == 4:
        pass
    return a[thread.x + (how == 1)] + 1 // (how - 2) + int(math.inf if how == 3 else 0.0)


@gk.pipeline
def repeated(a):
    for _ in range(3):
        a = added.launch(a, OFFSETS, shape=a.shape)
    return a, ops.sum(a)


@cuda.jit(device=True)
def squared(x):
    return x * x


@cuda.jit("void(float32[:], float32[:])", max_iterations=99)
def sum_of_squares(a, total):
    i = cuda.grid(1)
    if i < a.size:
        cuda.atomic.add(total, 0, squared(a[i]))


def raised(action):
    try:
        action()
    except gk.Error as error:
        return error
    raise AssertionError("nothing was raised")


faults = gk.kernel(failing, max_iterations=10)
errors = [raised(lambda how=how: faults(np.zeros(3), how, shape=3)) for how in range(5)]
errors += [
    raised(lambda: sum_of_squares[1, 2](np.ones(2, np.float32), np.ones(0, np.float32))),
    raised(lambda: gk.from_source("def text():\n    return 'a'")(shape=1)),
    raised(lambda: shifted(np.zeros(3), shape=(1,) * 7)),
    raised(lambda: thread.x),
    gk.DeviceError("lost"),
    gk.MismatchError("differs"),
]
things = {
    "kernel": make_smooth(0.5),
    "unchecked": shifted,
    "from_source": gk.from_source("from glkernel import thread\ndef triple(a):\n    return 3 * a[thread.x]"),
    "pipeline": repeated,
    "cuda": sum_of_squares,
    "arrays": [gk.asarray(np.arange(6).reshape(2, 3).astype(t)) for t in ("f4", "i4", "u1", "?")],
    "cuda_array": cuda.to_device(np.arange(6.0).reshape(2, 3)),
    "errors": [
        (error, [c.__name__ for c in type(error).__mro__], str(error), vars(error)) for error in errors
    ],
    "reports": [(report, repr(report)) for report in tuned.reports()],
    "limits": (gk.asarray([0]).device.limits, vars(gk.asarray([0]).device.limits)),
    "adapters": [(adapter, adapter.renderer) for adapter in gk.adapters()],
    "explanation": (told := added.explain(OFFSETS, OFFSETS, shape=5), str(told)),
}
for name, thing in things.items():
    Path(f"{name}.pickle").write_bytes(pickle.dumps(thing))

for profile in ("webgl1", "webgl1-minimal", "webgl2"):
    gk.export(added, f"old-added-{profile}.js", OFFSETS, OFFSETS, shape=5, profile=profile)
    gk.export(halves, f"old-halves-{profile}.js", np.zeros(5, np.int32), shape=5, profile=profile)
print(gk.__file__)
