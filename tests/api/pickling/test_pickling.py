"""A pickled kernel works in a process that has none of the user's files."""

import pickle
import threading

import pytest
from support.scripts import run_python

import glkernel as gk
from glkernel._api.pickling.format import Portable, loads

SETTINGS = "GAIN = 1\ndef scaled(x):\n    return GAIN * x\n"
SCRIPT = """
import enum, functools, math, pickle, threading, xml.dom
from dataclasses import dataclass
from typing import NamedTuple
import glkernel as gk, numpy as np, user_settings
from glkernel import thread

class Pair(NamedTuple):
    low: int
    high: int = 2
    def total(self):
        return self.low + self.high

class Mode(enum.Enum):
    ON = 1

@dataclass(frozen=True)
class Options:
    offset: int
    mode: Mode

OPTIONS, shape = Options(100, Mode.ON), threading.Lock()
user_settings.GAIN = 1000

@functools.lru_cache
def root(x, unit=1):
    return math.isqrt(x) * unit * xml.dom.INDEX_SIZE_ERR

def make(extra):
    @gk.kernel
    def kernel(a):
        offset = OPTIONS.offset if OPTIONS.mode is Mode.ON else 0
        return root(a[thread.x]) + extra + offset + user_settings.scaled(a.shape[0]) + Pair(8).total()
    return kernel

from_text = gk.from_source("def twice(x):\\n    return 2 * x\\ndef k(a):\\n    return twice(a[thread.x])")
with open("kernels.pickle", "wb") as file:
    pickle.dump([make(10), from_text, gk.kernel(lambda a: -a[thread.x])], file)
"""
WORKER = """
import pickle
with open("kernels.pickle", "rb") as file:
    kernels = pickle.loads(pickle.dumps(pickle.load(file)))
print([(k.reference([4, 9], shape=2).tolist(), int(k.debug([4, 9], shape=2, at=1))) for k in kernels])
"""


def test_kernels_from_main_travel_with_everything_they_name(tmp_path):
    files = {tmp_path / "script.py": SCRIPT, tmp_path / "user_settings.py": SETTINGS}
    for path, text in files.items():
        path.write_text(text)
    run_python("script.py", cwd=tmp_path, PYTHONDONTWRITEBYTECODE="1")
    for path in files:
        path.unlink()
    printed = run_python("-c", WORKER, cwd=tmp_path).stdout.strip()
    assert printed == str([([2122, 2123], 2123), ([8, 18], 18), ([-4, -9], -9)])


def test_functions_that_name_each_other():
    def even(n):
        return n == 0 or odd(n - 1)

    def odd(n):
        return n != 0 and even(n - 1)

    copy = pickle.loads(pickle.dumps(Portable(even)))
    assert (copy(10), copy(7)) == (True, False)


def test_a_capture_that_cannot_be_pickled_names_the_kernel():
    lock = threading.Lock()

    @gk.kernel
    def guarded():
        return lock.locked

    with pytest.raises(pickle.PicklingError, match="guarded.*lock"):
        pickle.dumps(guarded)


@pytest.mark.parametrize("header", [(0, "cpython-310"), (1, "cpython-27")])
def test_another_version_is_refused(header):
    with pytest.raises(pickle.UnpicklingError, match="same version"):
        loads(pickle.dumps(header))
