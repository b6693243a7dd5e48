"""Opening, choosing and closing devices."""

import ctypes
import gc
import pickle
import re
import weakref

import moderngl
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.scripts import linux_only, run_python, run_script

import glkernel as gk
from glkernel import __main__ as command
from glkernel import thread
from glkernel._runtime import binding
from glkernel._runtime import device as devices
from glkernel._runtime.probes import Quirks


@gk.kernel
def add(a, b):
    return a[thread.index] + b[thread.index]


def test_the_minimal_profile_is_enforced():
    device = gk.Device("webgl1-minimal")
    limits = device.limits
    assert (limits.max_texture_size, limits.texture_units, limits.uniform_vectors) == (4096, 8, 16)
    assert (limits.draw_buffers, limits.float_textures, limits.vertex_textures) == (1, False, False)
    assert device.integers == "float"
    total = gk.from_source("def total(arrays):\n    return sum([a[0] for a in arrays])")
    with device, pytest.raises(gk.LimitError, match="9 texture units"):
        total(tuple(np.ones(1) for _ in range(9)), shape=1)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"profile": "webgl3"}, ValueError, "'webgl1', 'webgl1-minimal', 'webgl2'"),
        ({"backend": "cuda"}, ValueError, "'gl', 'browser'"),
        ({"integers": "long"}, ValueError, "integers"),
        ({"profile": "webgl1-minimal", "integers": "int"}, ValueError, "float integers only"),
        ({"max_texture_size": 0}, ValueError, "at least 1"),
        ({"max_texture_size": 6.5}, TypeError, "float"),
        ({"adapter": 99}, gk.DeviceError, "This machine has"),
        ({"adapter": "no such card"}, gk.DeviceError, "no such card"),
        ({"adapter": 1.5}, TypeError, "adapter"),
    ],
)
def test_bad_options_are_refused(options, error, words):
    with pytest.raises(error, match=words):
        gk.Device(**options)


def test_an_adapter_is_chosen_by_object_index_or_name():
    best = gk.adapters()[0]
    for choice in (None, best, best.index, best.renderer[:6].upper()):
        assert gk.Device(adapter=choice).renderer == best.renderer


def test_the_environment_changes_the_defaults_only(monkeypatch):
    monkeypatch.setenv("GLKERNEL_PROFILE", "webgl2")
    monkeypatch.setenv("GLKERNEL_ADAPTER", str(gk.adapters()[-1].index))
    monkeypatch.setattr("glkernel._api.device._default", None)
    default = gk.asarray([1.0]).device
    assert (default.profile, default.renderer) == ("webgl2", gk.adapters()[-1].renderer)
    assert gk.Device("webgl1").profile == "webgl1"
    default.close()
    assert gk.asarray([1.0]).device is not default
    monkeypatch.setenv("GLKERNEL_BACKEND", "vulkan")
    with pytest.raises(ValueError, match="GLKERNEL_BACKEND"):
        gk.Device()


def test_what_the_probes_find_is_obeyed(monkeypatch):
    def pretend(**found):
        monkeypatch.setattr(devices, "_probed", {})
        monkeypatch.setattr(
            devices, "probe", lambda *_: Quirks(loop_budget=None, trusted=frozenset(), **found)
        )

    pretend(highp=True, int32=False)
    assert gk.Device().integers == "float"
    with pytest.raises(gk.DeviceError, match="32-bit integers"):
        gk.Device(integers="int")
    pretend(highp=False, int32=True)
    with pytest.raises(gk.DeviceError, match="highp"):
        gk.Device()


def test_two_devices_alternate_and_copy_each_others_arrays(open_device):
    first, second = open_device("webgl1"), open_device("minimal")
    x = ones = np.ones(37)
    for step in range(6):
        with first, (first, second)[step % 2] as current:
            x = add.launch(x, ones, shape=37)
            assert x.device is current
    with first:
        moved = gk.asarray(x)
    assert moved.device is first
    mixed = add.launch(x, moved, shape=37)
    assert mixed.device is second
    assert_array_equal(mixed, np.full(37, 14))


def test_a_closed_device_says_so(default_device):
    with gk.Device() as device:
        array = gk.asarray([1.0])
    assert array.numpy() == [1]
    device.close()
    device.close()
    for use in (array.numpy, device.synchronize, device.__enter__, lambda: add(array, array, shape=1)):
        with pytest.raises(gk.DeviceError, match="closed"):
            use()
    assert device.memory_used == 0 and "closed" in repr(device)
    assert add([1.0], [2.0], shape=1) == [3]
    with pytest.raises(TypeError, match="each process"):
        pickle.dumps(default_device)


def test_a_dropped_device_is_freed():
    with gk.Device() as device:
        add([1.0], [2.0], shape=1)
    context, watched = device._runtime.executor.active(), weakref.ref(device)
    del device
    gc.collect()
    assert watched() is None
    with pytest.raises(gk.DeviceError, match="closed"), context:
        pass


def test_a_context_that_cannot_be_bound_is_an_error_and_not_stale_data(default_device, monkeypatch):
    array = gk.asarray([1.0])
    with monkeypatch.context() as patch:
        patch.setattr(binding.window_system(), "current", lambda: None)
        with pytest.raises(gk.DeviceError, match="lost"):
            array.numpy()
    assert array.numpy() == [1]


def test_the_hosts_moderngl_context_is_left_as_it_was():
    settings = (
        {"backend": "egl", "libgl": binding.LIBGL, "libegl": binding.LIBEGL} if binding.USES_EGL else {}
    )
    host = moderngl.create_context(standalone=True, **settings)
    try:
        target = host.simple_framebuffer((2, 2))
        target.use()
        target.clear(1, 0, 0, 1)
        handle = binding.window_system().current()
        with gk.Device() as device:
            assert add([1.0], [2.0], shape=1) == [3]
        device.close()
        assert binding.window_system().current() == handle
        assert moderngl.get_context() is host
        assert target.read() == b"\xff\0\0" * 4 and host.error == "GL_NO_ERROR"
    finally:
        host.__exit__(None, None, None)
        host.release()


@linux_only
def test_missing_egl_names_the_packages(monkeypatch):
    def missing(name):
        raise OSError(f"{name}: cannot open shared object file")

    monkeypatch.setattr(ctypes, "PyDLL", missing)
    with pytest.raises(gk.DeviceError, match="libegl1 libgl1 libgl1-mesa-dri"):
        binding._Egl()


@linux_only
def test_importing_and_the_reference_need_no_gl(tmp_path):
    script = """
        import sys
        import glkernel as gk

        @gk.kernel
        def square():
            return gk.thread.x ** 2

        assert square.reference(shape=3).tolist() == [0, 1, 4]
        assert "moderngl" not in sys.modules
        try:
            square(shape=3)
        except gk.DeviceError as error:
            print(error)
    """
    assert "libgl1-mesa-dri" in run_script(tmp_path, script, __EGL_VENDOR_LIBRARY_FILENAMES="none").stdout


def test_info(tmp_path):
    printed = run_python("-m", "glkernel", "info", cwd=tmp_path).stdout
    assert gk.adapters()[0].renderer in printed
    assert re.search(r"max texture size +\d+", printed) and "loop budget" in printed
    assert len(re.findall(r" ok$", printed, re.M)) == 4


def test_info_fails_when_the_self_test_or_the_device_does(monkeypatch, capsys):
    monkeypatch.setattr(command, "_SELF_TEST", {"planted": lambda: False})
    assert command.main(["info"]) == 1
    assert command.main(["info", "--adapter", "no such card"]) == 1
    printed = capsys.readouterr()
    assert "FAILED" in printed.out and "no adapter matches" in printed.err
