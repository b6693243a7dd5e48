"""The `gl_device` fixture, as another project's pytest run sees it."""

import configparser
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support.scripts import run_python

pytestmark = pytest.mark.browser
ROOT = Path(__file__).parents[1]
PROJECT = """
import numpy as np
import pytest
import glkernel as gk

@gk.kernel
def double(a):
    return 2 * a[gk.thread.x]

def test_double(gl_device, request):
    before = gl_device.memory_used
    result = double.launch(np.arange(5.0), shape=5)
    assert gl_device.memory_used > before
    assert request.node.name == f"test_double[{gl_device.profile}-{gl_device.backend}]"
    assert list(result.numpy()) == [0, 2, 4, 6, 8]
    gl_device.close()

@pytest.mark.gl_only(profiles=["webgl1", "webgl2"], backends="gl")
def test_wide(gl_device):
    assert double(np.int32([123456789]), shape=1) == 246913578

def test_plain():
    pass
"""


@pytest.fixture
def run_pytest(tmp_path, monkeypatch):
    """A process of its own, since ours has other devices, plugins and hooks."""
    (tmp_path / "test_project.py").write_text(PROJECT)
    monkeypatch.delenv("GLKERNEL_BACKEND", raising=False)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")

    def run(*options):
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-p",
            "glkernel.pytest_plugin",
            "--strict-markers",
            *options,
        ]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


def test_each_profile_runs_by_default(run_pytest):
    code, output = run_pytest("-v")
    assert code == 0, output
    assert re.findall(r"::(\S+) PASSED", output) == [
        "test_double[webgl1-gl]",
        "test_double[webgl1-minimal-gl]",
        "test_double[webgl2-gl]",
        "test_wide[webgl1-gl]",
        "test_wide[webgl2-gl]",
        "test_plain",
    ]


def test_pytest_6(run_pytest, monkeypatch):
    installed = ROOT / ".venv" / "pytest6"
    if not installed.exists() and not os.environ.get("CI"):
        pytest.skip("`make test` installs pytest 6")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, [installed, ROOT])))
    # Its rewriting of asserts does not work on the latest Pythons.
    code, output = run_pytest("--assert=plain", "--gl-profile=webgl1,webgl1-minimal")
    assert (code, "pytest-6." in output, "4 passed" in output) == (0, True, True), output


def test_options_override_the_ini_file(run_pytest, tmp_path):
    (tmp_path / "pytest.ini").write_text("[pytest]\ngl_profiles = webgl1 webgl2\ngl_backends = all\n")
    _, output = run_pytest("--collect-only", "-q", "-k", "double", "--gl-profile=webgl2,webgl1-minimal")
    expected = ["webgl1-minimal-gl", "webgl2-gl", "webgl1-minimal-browser", "webgl2-browser"]
    assert re.findall(r"test_double\[(\S+)]", output) == expected


def test_opengl_runs_only_when_it_is_named_and_never_in_a_browser(run_pytest):
    _, output = run_pytest("--collect-only", "-q", "--gl-profile=all", "--gl-backend=all")
    assert "webgl2-browser" in output and "opengl" not in output
    _, output = run_pytest("--collect-only", "-q", "--gl-profile=webgl2,opengl", "--gl-backend=all")
    assert re.findall(r"test_double\[(\S+)]", output) == ["webgl2-gl", "opengl-gl", "webgl2-browser"]
    assert re.findall(r"test_wide\[(\S+)]", output) == ["webgl2-gl"]


def test_a_missing_device_is_an_error_and_not_a_skip(run_pytest, monkeypatch):
    monkeypatch.setenv("GLKERNEL_CHROMIUM", "no-such-browser")
    code, output = run_pytest("--gl-backend=browser", "--gl-profile=webgl1", "-k", "double")
    assert (code, "1 error" in output, "no-such-browser" in output) == (1, True, True)


def test_a_misspelt_name_lists_the_right_ones(run_pytest):
    code, output = run_pytest("--gl-profile=webgl")
    assert (code, "webgl1, webgl1-minimal, webgl2, opengl, all" in output) == (
        pytest.ExitCode.USAGE_ERROR,
        True,
    )


def test_the_plugin_is_registered_and_cheap_to_load():
    setup = configparser.ConfigParser()
    setup.read(ROOT / "setup.cfg")
    assert setup["options.entry_points"]["pytest11"].split() == ["glkernel", "=", "glkernel.pytest_plugin"]
    script = (
        "import sys, glkernel.pytest_plugin; print({'moderngl', 'numpy', 'playwright'} & set(sys.modules))"
    )
    assert run_python("-c", script).stdout == "set()\n"


def test_the_project_in_the_manual_passes_everywhere(run_pytest, tmp_path):
    manual = (ROOT / "docs" / "testing.md").read_text()
    for name, text in re.findall(r"`(\w+\.py)`:\n\n```\w+\n(.*?)```", manual, re.DOTALL):
        (tmp_path / name).write_text(text)
    code, output = run_pytest("test_kernels.py", *re.search(r"run: pytest (.*)", manual)[1].split())
    assert (code, "24 passed" in output) == (0, True), output
