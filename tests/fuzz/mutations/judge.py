"""Running a program twice over: under glkernel, and as plain Python with decorators that do nothing."""

import contextlib
import itertools
import linecache
import pickle
import sys
import types

import numpy as np

import glkernel as gk
from glkernel import cuda

from .routes import LIBRARY, SETTINGS

_serials = itertools.count()


class _Plain:
    """A kernel of one thread, or a pipeline, as CPython runs it."""

    def __init__(self, function):
        self.function = function

    def __get__(self, instance, owner):
        return _Plain(types.MethodType(self.function, instance))

    def launch(self, *args, shape=None):
        return self.function(*args) if shape is None else [self.function(*args)]


def _module(name, source):
    module = sys.modules[name] = types.ModuleType(name)
    module.__file__ = f"<{name}>"
    linecache.cache[module.__file__] = len(source), None, source.splitlines(keepends=True), module.__file__
    exec(compile(source, module.__file__, "exec"), vars(module))
    return module


@contextlib.contextmanager
def _loaded(program, **tools):
    """The program's main module. It and its other modules can be imported until the block ends."""
    prefix = f"mutated{next(_serials)}_"
    if "mutations_library" not in sys.modules:
        _module("mutations_library", LIBRARY)
    try:
        vars(_module(prefix + "tools", "")).update(tools)
        _module(prefix + "settings", SETTINGS)
        yield _module(prefix + "main", program.source.replace("{p}", prefix))
    finally:
        for name in ("tools", "settings", "main"):
            sys.modules.pop(prefix + name, None)
            linecache.cache.pop(f"<{prefix}{name}>", None)


def _call(target, sort):
    u = np.float32([0.5])
    options = {"shape": 1} if sort == "kernel" else {}
    if sort != "cuda":
        return float(np.asarray(target.launch(u, **options))[0])
    (target.function if isinstance(target, _Plain) else target[1, 1])(u)
    return float(u[0])


def judge(program, tally):
    """None, or the kind of the first disagreement and a description. Uses the current device."""
    with (
        _loaded(program, kernel=gk.kernel, pipeline=gk.pipeline, cuda=cuda.jit) as real,
        _loaded(program, kernel=_Plain, pipeline=_Plain, cuda=_Plain) as plain,
    ):
        sent, then, previous = None, None, None
        for position, step in enumerate(program.steps):
            if step not in ("call", "pickle", "load"):
                exec(step, vars(real))
                exec(step, vars(plain))
                previous = step
                continue
            where, runs = f"{program.sort}, step {position}", len(real.RUNS)
            expected = then if step == "load" else _call(plain.target(), program.sort)
            try:
                if step == "pickle":
                    sent, then = _dumps(real.target(), program), expected
                if step == "load" and sent is None:
                    tally["pickles refused"] += 1
                    continue
                found = _call(pickle.loads(sent) if step == "load" else real.target(), program.sort)
            except Exception as error:
                if isinstance(error, pickle.UnpicklingError) and not program.pickles:
                    tally["pickles refused"] += 1
                    continue
                return f"{step} raises {type(error).__name__}", f"{where}: {error}"
            tally["pickles" if step == "load" else "calls"] += 1
            if found != expected:
                kind = "wrong after a pickle" if step == "load" else f"stale {program.sort}"
                return kind, f"{where}: {found}, and Python gives {expected}"
            if program.sort == "pipeline" and program.plain and (previous, step) == ("call", "call"):
                tally["replays with no Python"] += 1
                if len(real.RUNS) != runs:
                    return "ran again for nothing", where
            previous = step
    return None


def _dumps(target, program):
    try:
        return pickle.dumps(target)
    except pickle.PicklingError:
        if program.pickles:
            raise
        return None
