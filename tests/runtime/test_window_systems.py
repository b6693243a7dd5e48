"""macOS and Windows, as imitations of glcontext's darwin.cpp and wgl.cpp that draw through EGL."""

import ctypes
import gc
import queue
import threading
from concurrent.futures import ThreadPoolExecutor

import glcontext
import moderngl
import pytest

import glkernel as gk
from glkernel._runtime import binding

UNINITIALISED = 0xDEAD


@gk.kernel
def double(a):
    return a[gk.thread.x] * 2


class System:
    """The libraries. `faults` lists the calls that would have crashed or leaked."""

    def __init__(self, windows):
        self.windows, self.contexts, self.faults = windows, {}, []
        self.bound = threading.local()
        self.mailboxes = {}

    def current(self):
        return getattr(self.bound, "handle", None)

    def bind(self, handle):
        if self.current() in self.contexts:
            self.contexts[self.current()].egl.__exit__()
        self.bound.handle = None
        if handle and handle not in self.contexts:
            self.faults.append(f"bound {handle:#x}, which is no context")
        elif handle and (not self.windows or self.contexts[handle].thread.is_alive()):
            self.contexts[handle].egl.__enter__()
            self.bound.handle = handle

    def mailbox(self, thread):
        return self.mailboxes.setdefault(thread, queue.SimpleQueue())

    def __getitem__(self, name):
        return {
            "CGLGetCurrentContext": lambda: self.current(),
            "CGLSetCurrentContext": lambda handle: self.bind(handle),
            "wglGetCurrentContext": lambda: self.current(),
            "wglGetCurrentDC": lambda: self.current(),
            "wglMakeCurrent": lambda surface, handle: self.bind(handle),
            "GetMessageW": lambda *_: self.mailbox(threading.get_native_id()).get(),
            "DispatchMessageW": lambda message: 0,
            "PostThreadMessageW": lambda thread, *_: self.mailbox(thread).put(1),
        }[name]


class NativeContext:
    def __init__(self, system):
        self.system, self.thread, self.old_context = system, threading.current_thread(), UNINITIALISED
        create = glcontext.get_backend_by_name("egl")
        self.egl = create(mode="standalone", libgl=binding.LIBGL, libegl=binding.LIBEGL)
        self.load = self.load_opengl_function = self.egl.load
        system.contexts[id(self)] = self
        system.bind(id(self))

    def __enter__(self):
        self.old_context = self.system.current()
        self.system.bind(id(self))

    def __exit__(self, *_):
        self.system.bind(self.old_context)

    def release(self):
        self.system.bind(None)
        if self.system.windows and threading.current_thread() is not self.thread:
            self.system.faults.append("DestroyWindow was called by another thread")
        self.system.contexts.pop(id(self)).egl.release()


@pytest.fixture(params=["macOS", "Windows"])
def system(request, monkeypatch):
    """Where there is no EGL, the real thing."""
    if not binding.USES_EGL:
        yield binding.window_system()
        return
    gk.adapters()
    system = System(windows=request.param == "Windows")
    with monkeypatch.context() as patch:
        patch.setattr(ctypes, "CDLL", lambda path: system)
        ours = binding._Wgl(lambda name: system) if system.windows else binding._Cgl()
    monkeypatch.setattr(binding, "USES_EGL", False)
    monkeypatch.setattr(binding, "window_system", lambda: ours)
    monkeypatch.setattr(glcontext, "default_backend", lambda: lambda **_: NativeContext(system))
    yield system
    for thread in threading.enumerate():
        if thread.name == "glkernel-window":
            thread.join(60)
    assert not system.faults and not system.contexts


def test_a_device_opens_draws_and_leaves_nothing_bound(system):
    with gk.Device(backend="gl") as device:
        assert system.current() is None
        assert double([1.5], shape=1) == [3]
    assert system.current() is None
    device.close()


def test_a_device_outlives_the_thread_that_opened_it(system):
    with ThreadPoolExecutor(1) as pool:
        device = pool.submit(gk.Device, backend="gl").result()
    with device:
        assert double([2.5], shape=1) == [5]
    with ThreadPoolExecutor(1) as pool:
        pool.submit(device.close).result()


def test_closing_a_device_leaves_the_hosts_context_bound(system):
    host = moderngl.create_context(standalone=True)
    handle = system.current()
    with gk.Device(backend="gl") as device:
        assert double([1.5], shape=1) == [3]
    device.close()
    assert system.current() == handle
    host.release()


def test_collecting_one_device_leaves_another_in_mid_draw_bound(system):
    busy, dropped = gk.Device(backend="gl"), gk.Device(backend="gl")
    with busy._runtime.hold():
        handle = system.current()
        del dropped
        gc.collect()
        assert system.current() == handle
    busy.close()


def test_a_driver_that_is_too_old_is_a_device_error(system, monkeypatch):
    def refuse(**_):
        raise Exception("cannot choose pixel format")

    monkeypatch.setattr(glcontext, "default_backend", lambda: refuse)
    with pytest.raises(gk.DeviceError, match="pixel format.*Update the graphics driver"):
        gk.Device(backend="gl")
