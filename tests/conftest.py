"""Shared devices, and the proof that every shader the suite generates is real WebGL."""

import gc
import os
from dataclasses import replace

import pytest

import glkernel as gk
from glkernel._api.device import _entered
from glkernel._compiler import compilation
from glkernel._ir.target.profile import GL400_VERSION
from glkernel._launch.verification.records import Records
from glkernel._runtime.gl import GLExecutor

NATIVE = {
    "webgl1": {"profile": "webgl1", "integers": "int"},
    "webgl1-float": {"profile": "webgl1", "integers": "float"},
    "minimal": {"profile": "webgl1-minimal"},
    "webgl2": {"profile": "webgl2"},
}
#: Only tests of wide numbers and a slice of the others run on these. The second is as macOS has it.
DESKTOP = {"opengl": {"profile": "opengl"}, "opengl-no-int64": {"profile": "opengl"}}
BROWSER = {
    "browser-webgl1": {"profile": "webgl1", "backend": "browser"},
    "browser-minimal": {"profile": "webgl1-minimal", "backend": "browser"},
    "browser-webgl2": {"profile": "webgl2", "backend": "browser"},
}


def pytest_addoption(parser):
    parser.addoption(
        "--no-browser",
        action="store_true",
        help="leave out what needs Chromium, to try another GL driver on a machine that has none",
    )


def pytest_configure(config):
    compilation.verify_each = True
    config.addinivalue_line("markers", "browser: needs Chromium")
    if config.getoption("--no-browser") and os.environ.get("CI"):
        raise pytest.UsageError("--no-browser is not for CI, where every browser test must run")


def pytest_collection_modifyitems(config, items):
    if config.getoption("--no-browser"):
        left_out = [
            item
            for item in items
            if "browser" in item.nodeid
            or "browser" in item.keywords
            or item.nodeid.startswith("tests/export/")
        ]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if item not in set(left_out)]


def pytest_collection_finish():
    """The tests and their modules live to the end, so the collector need not search them again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session", autouse=True)
def private_cache_folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLKERNEL_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def every_shader_links_in_chromium(request):
    """Mesa accepts much that browsers reject, so whatever it compiled is linked there too."""
    compiled = {}
    create_shader = GLExecutor.create_shader

    def recording(executor, vertex, fragment):
        shader = create_shader(executor, vertex, fragment)
        if not fragment.startswith(GL400_VERSION):
            compiled[vertex, fragment] = None
        return shader

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(GLExecutor, "create_shader", recording)
        yield
    if compiled and not request.config.getoption("--no-browser"):
        from support.webgl import link_all

        failures = link_all(list(compiled))
        assert not failures, f"Chromium rejects {len(failures)} of {len(compiled)} shaders:\n{failures[0]}"


@pytest.fixture(autouse=True)
def alarms(monkeypatch):
    """What verification finds wrong. Its fallback would hide that, so a test must clear what it expects."""
    found = []
    add = Records.add

    def recording(records, sources, finding):
        found.extend([finding.difference] if finding.difference else [])
        add(records, sources, finding)

    monkeypatch.setattr(Records, "add", recording)
    yield found
    assert not found, "a false alarm, or a shader that this driver gets wrong"


@pytest.fixture(scope="session")
def open_device():
    """Opens each kind of device once."""
    devices = {}

    def opened(name):
        if name not in devices:
            devices[name] = gk.Device(**{"backend": "gl", **(NATIVE | DESKTOP | BROWSER)[name]})
            if name == "opengl-no-int64":
                runtime = devices[name]._runtime
                runtime.target = replace(runtime.target, native=runtime.target.native - {"int64"})
        return devices[name]

    yield opened
    for device in devices.values():
        device.close()


@pytest.fixture(params=NATIVE)
def device(request, open_device):
    with open_device(request.param) as current:
        yield current


@pytest.fixture(params=NATIVE | BROWSER)
def any_device(request, open_device):
    with open_device(request.param) as current:
        yield current


@pytest.fixture(params=["webgl1", "minimal", "webgl2", *DESKTOP])
def wide_device(request, open_device):
    """One device for each way to hold wide numbers."""
    with open_device(request.param) as current:
        yield current


@pytest.fixture
def default_device(open_device):
    with open_device("webgl1") as current:
        yield current


@pytest.fixture(autouse=True)
def no_device_stays_current():
    """One that did would take over the launches of whichever tests happen to come next."""
    yield
    left, _ = _entered.get(), _entered.set(())
    assert not left
