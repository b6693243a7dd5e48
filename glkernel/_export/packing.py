"""Writes a plan's many records as rows without keys. `unpack` in _js/packing.js has the same orders."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .plan import Json

#: gzip has one code for each long stretch of a file, so words go beside the runtime, and numbers last.
_LAST = ("paragraphs", "phrases", "shaders", "tests", "heads", "strides", "values", "programs")


def pack(plan: Json) -> Json:
    """Digits that look random are kept apart from the rest, which repeats."""
    tests = plan["tests"]
    program, fragment = _differences(), _differences()

    def kernel(found: Json) -> list[Any]:
        diagnostic = [] if found.get("diagnostic") is None else [found["diagnostic"]]
        return [list(map(program, found["variants"])), *map(program, diagnostic)]

    packed = plan | {
        "tiers": [tier | {"kernels": list(map(kernel, tier["kernels"]))} for tier in plan["tiers"]],
        "programs": [_program(one, fragment) for one in plan["programs"]],
        "sites": [_row(site, "kind file line source holds message driver_limit") for site in plan["sites"]],
        "tests": [
            _row(test, "title labels shape fills scalars uses required results bits") for test in tests
        ],
        "strides": [test["strides"] for test in tests],
        "values": [test["values"] for test in tests],
    }
    return {key: packed[key] for key in packed if key not in _LAST} | {key: packed[key] for key in _LAST}


def _row(record: Json, keys: str) -> list[Any]:
    """A flag is 0 or 1, and what is missing is 0, or is left off the end."""
    values = [record.get(key) for key in keys.split()]
    while values[-1] is None:
        values.pop()
    return [int(bool(value)) if value is None or type(value) is bool else value for value in values]


def _differences() -> Callable[[int], int]:
    """Positions mostly count up, so each is written as its distance from the one before."""
    seen = [0]

    def difference(position: int) -> int:
        seen.append(position)
        return position - seen[-2]

    return difference


def _program(program: Json, fragment: Callable[[int], int]) -> list[Any]:
    surface_keys = "dtype float lanes shape row_texels texels width height parts"
    pass_keys = "vertex samplers targets floats ints open_ended has_checks iterations work fragment"
    rows = {
        "surfaces": [_row(surface | surface["encoding"], surface_keys) for surface in program["surfaces"]],
        "passes": [
            _row(step | {"fragment": fragment(step["fragment"])}, pass_keys) for step in program["passes"]
        ],
        "requirements": program.get("requirements", []),
    }
    return _row(program | rows, "max_iterations surfaces passes requirements results assumes tests sites")
