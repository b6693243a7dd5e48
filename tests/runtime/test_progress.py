"""The line that says that a kernel is still compiling."""

import io
import itertools
import os
import sys
import threading
import time

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.scripts import linux_only

import glkernel as gk
from glkernel._compiler import frontend
from glkernel._launch import variants
from glkernel._runtime import progress

VALUES = np.arange(7, dtype=np.float32)
LINE = "glkernel: still compiling {!r}. Later calls will reuse it.\n"
_salts = itertools.count(time.time_ns() % 1_000_000)  # which defeat the driver's cache


class Terminal(io.StringIO):
    def __init__(self):
        super().__init__()
        self.flushed = threading.Event()

    def isatty(self):
        return True

    def flush(self):
        self.flushed.set()


class Notebook(Terminal):
    __module__ = "ipykernel.iostream"

    def isatty(self):
        return False


def new_kernel(name="slow", steps=0):
    lines = [f"def {name}(a):", "v = a[thread.x]"]
    lines += [f"v = v * 0.5 + a[(thread.x + {step}) % len(a)]" for step in range(steps)]
    source = "\n    ".join([*lines, f"return min(v, {1000 + next(_salts)}.5)"])
    return gk.from_source(f"from glkernel import thread\n{source}")


@pytest.fixture
def slow(monkeypatch):
    """Makes a function take so many seconds by the only clock that counts, out of 1000 that are allowed."""
    now = [0.0]
    monkeypatch.setattr(progress, "perf_counter", lambda: now[0])
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 1000)
    monkeypatch.setattr(progress._state, "latest", None)

    def delay(owner, name, seconds=0, until=None):
        real = getattr(owner, name)

        def delayed(*args, **kwargs):
            now[0] += seconds
            assert until is None or until()
            return real(*args, **kwargs)

        monkeypatch.setattr(owner, name, delayed)

    return delay


@pytest.mark.parametrize("kind", [Terminal, Notebook])
@pytest.mark.parametrize("name", ["webgl1", "browser-webgl1"])
def test_stages_add_up_to_one_line_that_comes_during_the_wait(open_device, monkeypatch, slow, kind, name):
    with open_device(name) as device:
        monkeypatch.setattr(sys, "stderr", stream := kind())
        slow(frontend, "translate", 600)
        slow(variants, "compile_kernel", 600)
        slow(device._runtime.executor, "create_shader", 600, lambda: stream.flushed.wait(60))
        assert_array_equal(new_kernel()(VALUES, shape=7), VALUES)
    assert stream.getvalue() == LINE.format("slow")


def test_a_pipelines_kernels_add_up(default_device, monkeypatch, slow):
    first, second = new_kernel("first"), new_kernel("second")

    @gk.pipeline
    def both(a):
        return second.launch(first.launch(a, shape=7), shape=7)

    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    slow(frontend, "translate", 600)
    assert_array_equal(both(VALUES), VALUES)
    assert stream.flushed.wait(60)
    assert stream.getvalue() == LINE.format("both")


def test_separate_calls_do_not_add_up(default_device, monkeypatch, slow):
    monkeypatch.setattr(sys, "stderr", stream := Terminal())
    slow(variants, "compile_kernel", 600)
    for name in ("one", "two", "three"):
        new_kernel(name)(VALUES, shape=7)
    assert stream.getvalue() == ""


@pytest.mark.parametrize("stream", [io.StringIO(), None])
def test_nothing_is_timed_unless_someone_watches(default_device, monkeypatch, stream):
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(progress, "_Wait", None)
    assert_array_equal(new_kernel()(VALUES, shape=7), VALUES)


def test_a_warm_call_has_no_stage(default_device, monkeypatch):
    kernel = new_kernel()
    piped = gk.pipeline(lambda a: kernel.launch(a, shape=7))
    piped(VALUES)
    for name in ("compiling", "on_behalf_of"):
        monkeypatch.setattr(progress, name, None)
    assert_array_equal(kernel(VALUES, shape=7), VALUES)
    assert_array_equal(piped(VALUES), VALUES)


@linux_only
def test_a_real_terminal(default_device, monkeypatch):
    screen, terminal = os.openpty()
    monkeypatch.setattr(progress, "_PATIENCE_SECONDS", 0)
    with open(terminal, "w") as stream, open(screen) as shown, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        with progress.compiling("shown"):
            assert shown.readline() == LINE.format("shown")


def test_other_threads_run_while_the_driver_compiles(default_device):
    kernel, seen, done = new_kernel(steps=60), set(), threading.Event()
    main, interval = threading.get_ident(), sys.getswitchinterval()

    def look():
        while not done.wait(0.0002):
            seen.add(sys._current_frames()[main].f_code.co_name)

    looking = threading.Thread(target=look)
    try:
        sys.setswitchinterval(1000)  # so that it runs only where the GIL is given up
        looking.start()
        kernel(VALUES, shape=7)
    finally:
        done.set()
        sys.setswitchinterval(interval)
        looking.join()
    assert seen & {"_link", "_require"}
    assert "_draw_arrays" in seen or "llvmpipe" not in default_device.renderer
