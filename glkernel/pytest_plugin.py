"""The pytest plugin: a `gl_device` fixture that runs a test on each profile and backend, and an option
that puts `glkernel.cuda` in the place of numba's.

pytest loads this in every project that has glkernel installed, so it opens nothing until a test asks.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, cast

import pytest

from glkernel._ir.target.profile import PROFILES, WEB_PROFILES

if TYPE_CHECKING:
    from glkernel._api.device import Device

__all__ = ["gl_device"]

_CHOICES = {"profile": tuple(PROFILES), "backend": ("gl", "browser")}
_ALL = {"profile": tuple(WEB_PROFILES), "backend": _CHOICES["backend"]}
_DEFAULTS = {"profile": "all, which leaves out opengl", "backend": "$GLKERNEL_BACKEND, else gl"}
_STATE = "glkernel-state"


class _State:
    """One run's choices and devices. It is kept as a plugin, since pytest 6 has no stash."""

    def __init__(self, chosen: dict[str, list[str]]) -> None:
        self.chosen = chosen
        self.devices: dict[tuple[str, Any], Device] = {}

    def pytest_unconfigure(self) -> None:
        for device in self.devices.values():
            device.close()


def _state(config: pytest.Config) -> _State:
    return cast(_State, config.pluginmanager.get_plugin(_STATE))


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("glkernel")
    for axis, choices in _CHOICES.items():
        text = f"{axis}s for the gl_device fixture: {', '.join(choices)} or all. Default: {_DEFAULTS[axis]}."
        group.addoption(f"--gl-{axis}", action="append", metavar="NAME[,NAME]", help=text)
        parser.addini(f"gl_{axis}s", text, type="args")
    group.addoption(
        "--replace-numba-cuda", action="store_true", help="make `from numba import cuda` give glkernel.cuda."
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """A conftest.py may import the code under test."""
    _replace_numba(early_config.known_args_namespace)


def _replace_numba(options: object) -> None:
    if getattr(options, "replace_numba_cuda", False):
        from glkernel import cuda

        cuda.replace_numba()


def pytest_configure(config: pytest.Config) -> None:
    _replace_numba(config.option)  # The earlier hook is not called if a conftest.py loads this plugin.
    config.addinivalue_line(
        "markers", "gl_only(profiles=..., backends=...): run on no other profiles or backends than these."
    )
    chosen = {
        axis: _names(axis, config.getoption(f"gl_{axis}") or config.getini(f"gl_{axis}s"))
        for axis in _CHOICES
    }
    config.pluginmanager.register(_State(chosen), _STATE)


def _names(axis: str, given: str | Sequence[str]) -> list[str]:
    words = (given if isinstance(given, str) else ",".join(given)).replace(",", " ").split()
    choices = _CHOICES[axis]
    for word in words:
        if word != "all" and word not in choices:
            raise pytest.UsageError(
                f"glkernel has no {axis} {word!r}. Choose from: {', '.join(choices)}, all."
            )
    return [choice for choice in choices if choice in words or ("all" in words and choice in _ALL[axis])]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "_gl_choice" not in metafunc.fixturenames:
        return
    chosen = _state(metafunc.config).chosen
    profiles = chosen["profile"] or list(WEB_PROFILES)
    backends = chosen["backend"] or _names("backend", os.environ.get("GLKERNEL_BACKEND") or "gl")
    for marker in metafunc.definition.iter_markers("gl_only"):
        if marker.args or set(marker.kwargs) - {"profiles", "backends"}:
            raise pytest.UsageError("gl_only takes only the keywords profiles= and backends=")
        allowed = _names("profile", marker.kwargs.get("profiles", tuple(PROFILES)))
        profiles = [name for name in allowed if name in profiles]
        backends = [
            name for name in _names("backend", marker.kwargs.get("backends", "all")) if name in backends
        ]
    pairs = [(profile, backend) for backend in backends for profile in profiles]
    # No browser has "opengl". If nothing else was asked for, opening the device says so.
    pairs = [pair for pair in pairs if pair[0] in WEB_PROFILES or pair[1] == "gl"] or pairs
    metafunc.parametrize("_gl_choice", pairs, ids=[f"{profile}-{backend}" for profile, backend in pairs])


@pytest.fixture
def gl_device(request: pytest.FixtureRequest, _gl_choice: tuple[str, Any]) -> Iterator[Device]:
    """A `glkernel.Device` that is current during the test, which runs once for each profile and backend.

    Tests share the devices. One that cannot be opened is an error, never a skip.
    """
    from glkernel._api.device import Device, unwrap_device

    devices = _state(request.config).devices
    if _gl_choice not in devices or unwrap_device(devices[_gl_choice]).closed:
        profile, backend = _gl_choice
        devices[_gl_choice] = Device(profile, backend=backend)
    with devices[_gl_choice] as device:
        yield device
