"""A worker gets the sender's values or an error, and its own modules stay as they were."""

import enum
import importlib
import pickle
import sys
import types

import numpy as np
import pytest
from support.scripts import run_script

import glkernel as gk
from glkernel import thread

SETTINGS = """
import abc, contextlib, dataclasses, enum, functools, threading, typing
GAIN, LOCK = 1.0, threading.Lock()

class Config:
    gain, guard = 1.0, threading.Lock()
    def scaled(self):
        return GAIN
    def save(self):
        with LOCK:
            pass

class Base(abc.ABC, typing.Generic[typing.TypeVar("T")]):
    registry = {}
    def __init_subclass__(cls, key):
        Base.registry[key] = cls
    @abc.abstractmethod
    def value(self): ...

class Derived(Base, key="derived"):
    def value(self):
        return GAIN

class Meta(type):
    gain = property(lambda cls: GAIN)

class Special(metaclass=Meta):
    pass

@dataclasses.dataclass(frozen=True)
class Key:
    number: int
    extra: list = dataclasses.field(default_factory=list, compare=False)

Key.table = {Key(1): 1.0}

class Vector(typing.NamedTuple):
    x: float
    def __add__(self, other):
        return Vector(GAIN if isinstance(other, Vector) else -1.0)

@contextlib.contextmanager
def gained():
    yield GAIN
"""
BY_NAME = """
class Mode(enum.Enum):
    ON = 1
    def gain(self):
        return GAIN

@functools.singledispatch
def dispatched(x):
    return GAIN
"""
SENDER = """
import dataclasses, pickle
import glkernel as gk, settings
from glkernel import cuda
from settings import Base, Config, Derived, Key, Special, Vector, gained

settings.GAIN = Config.gain = Key.table[Key(1)] = 3.0
config, derived, key = Config(), Derived(), Key(1)
given = gk.kernel(lambda x: x)

def gain_of(module):
    return module.GAIN

def by_import():
    from settings import GAIN
    return GAIN

def by_context():
    with gained() as gain:
        return gain

@cuda.jit
def store(out):
    out[0] = Config.gain

kernels = [
    lambda: Config.gain, lambda: config.scaled(), lambda: gain_of(settings), lambda: derived.value(),
    lambda: Special.gain, lambda: Key.table[key], by_import,
]
others = [
    by_context, lambda: getattr(settings, "gain".upper()),
    lambda: Base.registry["derived"]().value(), lambda: Key.table[dataclasses.replace(key)],
]
pipelines = [gk.pipeline((lambda f: lambda: given.launch(f(), shape=()))(f)) for f in kernels + others]
adds = gk.kernel(lambda v: (Vector(0.0) + v).x)
with open("sent.pickle", "wb") as file:
    pickle.dump(([*map(gk.kernel, kernels)], pipelines, store, adds), file)
"""
WORKER = """
import os, pickle, sys
import numpy as np

if os.path.exists("settings.py"):
    import settings
    owners = settings, settings.Config, settings.Base, settings.Key
    state = lambda: [dict(vars(owner)) for owner in owners] + [dict(settings.Base.registry)]
    before = state()
with open("sent.pickle", "rb") as file:
    kernels, pipelines, store, adds = pickle.loads(pickle.dumps(pickle.load(file)))
out = np.zeros(1, np.float32)
store[1, 1](out)
results = [out[0], *(kernel.check(shape=()) for kernel in kernels), *(run() for run in pipelines)]
if "settings" in sys.modules:
    results.append(adds(settings.Vector(0.0), shape=()))
    assert state() == before and settings.GAIN == settings.Config.gain == 1
print(len(results), set(map(float, results)))
"""


def test_a_new_process_has_the_senders_values_with_or_without_the_files(tmp_path):
    (tmp_path / "settings.py").write_text(SETTINGS)
    run_script(tmp_path, SENDER, PYTHONDONTWRITEBYTECODE="1")
    assert run_script(tmp_path, WORKER, PYTHONDONTWRITEBYTECODE="1").stdout.strip() == "20 {3.0}"
    (tmp_path / "settings.py").unlink()
    assert run_script(tmp_path, WORKER).stdout.strip() == "19 {3.0}"


@gk.kernel
def given(x):
    return x


@pytest.fixture(params=["own", "site-packages"])
def settings(request, tmp_path, monkeypatch):
    (tmp_path / request.param).mkdir()
    (tmp_path / request.param / "sent_settings.py").write_text(SETTINGS + BY_NAME)
    monkeypatch.syspath_prepend(tmp_path / request.param)
    yield importlib.import_module("sent_settings")
    del sys.modules["sent_settings"]


def test_what_travels_by_name_must_agree(default_device, settings):
    mode, config = settings.Mode.ON, settings.Config()
    reads = [
        lambda: mode.gain(),
        lambda: importlib.import_module("sent_settings").GAIN,
    ]
    if "site-packages" in settings.__file__:
        reads += [lambda: settings.GAIN, lambda: config.scaled(), lambda: settings.Config.gain]
    for read in reads:
        settings.GAIN = settings.Config.gain = 3.0
        sent = pickle.dumps(gk.pipeline(lambda: given.launch(read(), shape=())))  # noqa: B023
        settings.GAIN = settings.Config.gain = 1.0
        with pytest.raises(pickle.UnpicklingError, match=r"(?i)sent_settings\..*gain was 3.0 .* is 1.0 here"):
            pickle.loads(sent)
        settings.GAIN = settings.Config.gain = 3.0
        assert pickle.loads(sent)() == 3


@pytest.mark.parametrize("settings", ["own"], indirect=True)
def test_what_cannot_be_carried_is_refused(default_device, settings):
    config = settings.Config()
    for read in (lambda: config.save(), lambda: config.guard, lambda: settings.LOCK):
        with pytest.raises(pickle.PicklingError, match="lock"):
            pickle.dumps(gk.pipeline(read))
    for name, value in list(vars(settings).items()):
        if isinstance(value, types.ModuleType):  # `getattr` could reach the whole process through these.
            delattr(settings, name)
    for owner, name in ((config, "GUARD"), (settings, "lock")):
        hidden = gk.pipeline(lambda: given.launch(bool(getattr(owner, name.swapcase(), 0)), shape=()))  # noqa: B023
        with pytest.raises(pickle.UnpicklingError, match=f"(?i){name}"):
            pickle.loads(pickle.dumps(hidden))()


@pytest.mark.parametrize("settings", ["own"], indirect=True)
def test_a_function_that_a_library_wraps_travels_by_name(default_device, settings):
    dispatched = settings.dispatched
    settings.GAIN = 3.0
    sent = pickle.dumps(gk.pipeline(lambda: given.launch(dispatched(0), shape=())))
    settings.GAIN = 1.0
    with pytest.raises(pickle.UnpicklingError, match="GAIN was 3.0"):
        pickle.loads(sent)
    settings.GAIN = 3.0
    assert pickle.loads(sent)() == 3


def test_a_local_enum_keeps_its_methods():
    class Planet(enum.Enum):
        EARTH = (2.0, 3.0)

        def __init__(self, mass, radius):
            self.mass, self.radius = mass, radius

        def weight(self):
            return self.mass * self.radius

    copy = pickle.loads(pickle.dumps(gk.kernel(lambda: Planet.EARTH.weight())))
    assert copy.reference(shape=()) == 6


def test_constant_slices():
    copy = pickle.loads(pickle.dumps(gk.kernel(lambda a: sum(a[thread.x, 1:3]))))
    assert copy.reference(np.arange(8).reshape(2, 4), shape=2).tolist() == [3, 11]


def test_a_pipeline_is_loaded_once_unless_it_changes_itself(default_device):
    steady, count = pickle.dumps(gk.pipeline(lambda: given.launch(1, shape=()))), [0]
    assert pickle.loads(steady) is pickle.loads(steady)

    @gk.pipeline
    def counting():
        count[0] += 1
        return given.launch(count[0], shape=())

    sent = pickle.dumps(counting)
    assert [pickle.loads(sent)() for _ in range(2)] == [1, 1]
