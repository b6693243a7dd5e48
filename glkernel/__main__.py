"""The `glkernel` command."""

from __future__ import annotations

import argparse
import dataclasses
import platform
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel._api.device import unwrap_device
from glkernel._ir.target.profile import PROFILES

from . import Device, Error, __version__, adapters, kernel, thread


def _blend(a: Any, b: Any) -> Any:
    return 0.5 * a[thread.index] + b[thread.index]


def _number_threads() -> int:
    return (thread.z * 5 + thread.y) * 17 + thread.x


def _halvings(a: Any) -> int:
    value, count = a[thread.x], 0
    while value > 1:
        value //= 2
        count += 1
    return count


def _next_element(a: Any) -> Any:
    return a[thread.x + 1]


def _floats() -> bool:
    a, b = np.random.default_rng(0).random((2, 3, 2053), np.float32)
    return bool(np.allclose(kernel(_blend)(a, b, shape=a.shape), 0.5 * a + b, rtol=1e-6, atol=0))


def _thread_ids() -> bool:
    found = kernel(_number_threads)(shape=(101, 5, 17))
    return np.array_equal(found, np.arange(101 * 5 * 17).reshape(101, 5, 17))


def _loops() -> bool:
    values: NDArray[Any] = np.arange(1, 1000)
    return np.array_equal(kernel(_halvings)(values, shape=999), [int(v).bit_length() - 1 for v in values])


def _faults() -> bool:
    try:
        kernel(_next_element)(np.zeros(7), shape=7)
    except IndexError as error:
        return getattr(error, "thread", None) == (6,)
    return False


_SELF_TEST: dict[str, Callable[[], bool]] = {
    "floats match numpy": _floats,
    "thread ids are exact": _thread_ids,
    "loops finish": _loops,
    "a stray index raises": _faults,
}


def _section(title: str, rows: dict[str, object]) -> None:
    print(f"\n{title}")
    for name, value in rows.items():
        shown = {True: "yes", False: "no"}[value] if isinstance(value, bool) else value
        print(f"  {name.replace('_', ' '):<22}{shown}")


def _outcome(test: Callable[[], bool]) -> str:
    try:
        return "ok" if test() else "FAILED: wrong result"
    except Error as error:
        return f"FAILED: {error}"


def _info(options: argparse.Namespace) -> int:
    print(f"glkernel {__version__}, Python {platform.python_version()}, numpy {np.__version__}")
    device = Device(options.profile, backend=options.backend, adapter=options.adapter)
    if device.backend == "gl":
        print("\nAdapters, best first")
        for adapter in adapters():
            print(f"  {adapter.index}: {adapter.renderer} ({adapter.vendor}, OpenGL {adapter.version})")
    quirks = unwrap_device(device).quirks
    opened = {name: getattr(device, name) for name in ("renderer", "backend", "profile", "integers")}
    _section("Device", opened | {"verifies shaders": unwrap_device(device).verify})
    _section("Limits", dataclasses.asdict(device.limits))
    _section(
        "Probed",
        {
            "32-bit floats": quirks.highp,
            "32-bit integers": quirks.int32,
            "native 64-bit types": ", ".join(sorted(quirks.native)) or "none",
            "loop budget": quirks.loop_budget or "none",
            "accurate built-ins": ", ".join(sorted(quirks.trusted)) or "none",
        },
    )
    with device:
        outcomes: dict[str, object] = {name: _outcome(test) for name, test in _SELF_TEST.items()}
    device.close()
    _section("Self-test", outcomes)
    return int(any(outcome != "ok" for outcome in outcomes.values()))


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = argparse.ArgumentParser(prog="glkernel", description="Python functions as WebGL 1 shaders.")
    parser.add_argument("--version", action="version", version=f"glkernel {__version__}")
    commands = parser.add_subparsers(dest="command", required=True)
    info = commands.add_parser("info", help="show adapters, limits and probed quirks, and run a self-test")
    info.add_argument("--profile", choices=list(PROFILES))
    info.add_argument("--backend", choices=["gl", "browser"])
    info.add_argument("--adapter", help="an adapter's index, or part of its name")
    try:
        return _info(parser.parse_args(argv))
    except (Error, ValueError) as error:
        print(f"glkernel: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
