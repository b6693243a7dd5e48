"""Turns compiled tiers into the JSON that _js/runner.js reads."""

from __future__ import annotations

import base64
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from glkernel._ir import ELEMENTS, DType, Type
from glkernel._ir.semantics import NUMPY_TYPE
from glkernel._ir.target.layout import LAYOUT_FORMULA, LAYOUT_SLOTS, Encoding, encoding
from glkernel._ir.target.profile import Profile
from glkernel._ir.target.program import Pass, Program, Site, Surface
from glkernel._ir.target.scalars import split
from glkernel._runtime.host import SINGLE_DTYPES, exact_dtype

from .answers import SelfTest, SelfTests
from .formulas import MergedFormula, number_text
from .shader_text import abbreviated, split_shader
from .tiers import Compiled, Tier, programs

#: _js/module.js refuses any other.
PLAN_VERSION = 4

#: No texture has so many, and the runtime says so as it allocates one.
_BEYOND_ANY_TEXTURE = re.compile(r"takes \{value\} texels, and int integers count only to 1073741824\.")

Json = dict[str, Any]
#: The expression for a slot of a formula.
Expression = Callable[[int], str]


class UniqueList:
    """A list without repeats."""

    def __init__(self) -> None:
        self.items: list[Any] = []
        self._positions: dict[str, int] = {}

    def position(self, item: Any) -> int:
        position = self._positions.setdefault(repr(item), len(self.items))
        if position == len(self.items):
            self.items.append(item)
        return position


def build_plan(tiers: Sequence[Tier], tests: SelfTests, profile: Profile) -> Json:
    """Everything but what a call looks like."""
    writer = _Writer()
    formulas = [
        MergedFormula(
            (program.formula, _slots_read(program))
            for tier in tiers
            for compiled in tier.kernels[index : index + 1]
            for program in compiled.programs
        )
        for index in range(len(tiers[0].kernels))
    ]
    placing = MergedFormula([(LAYOUT_FORMULA, LAYOUT_SLOTS)])
    kernels: list[list[Json]] = [[] for _ in tiers]
    # gzip looks back only 32 KB, so each kernel's programs and shaders go together.
    for index, formula in enumerate(formulas):
        for tier, found in zip(tiers, kernels, strict=True):
            found += [writer.kernel(one, formula, tests) for one in tier.kernels[index : index + 1]]
    mains, phrases = abbreviated([main for main, *_ in writer.shaders.items])
    limits = {name: value for name, value in asdict(profile).items() if type(value) is int}
    return {
        "version": PLAN_VERSION,
        "profile": {"es300": profile.dialect == "es300", "extensions": profile.extensions, **limits},
        "units": max(
            [1, *(len(step.samplers) for tier in tiers for p in programs(tier) for step in p.passes)]
        ),
        "layout": {
            "formula": placing.to_json(),
            "slots": list(map(placing.expressions_of(LAYOUT_FORMULA), LAYOUT_SLOTS)),
        },
        "formulas": [formula.to_json() for formula in formulas],
        "tiers": [_tier(tier) | {"kernels": found} for tier, found in zip(tiers, kernels, strict=True)],
        "programs": writer.programs.items,
        "tests": writer.tests.items,
        "sites": writer.sites.items,
        "paragraphs": writer.paragraphs.items,
        "phrases": phrases,
        "heads": [head for _, *head in writer.shaders.items],
        "shaders": mains,
    }


def array_json(array: np.ndarray[Any, Any]) -> Json:
    """A constant array, as _js/constants.js takes it."""
    is_small = ELEMENTS[exact_dtype(array.dtype, "a constant")].stored == "float32"
    data = base64.b64encode(
        array.astype("<f4" if is_small else array.dtype.newbyteorder("<")).tobytes()
    ).decode()
    return {"dtype": array.dtype.name, "shape": array.shape, "base64": data}


def _slots_read(program: Program) -> Iterator[int]:
    found: list[int] = []

    def note(slot: int) -> str:
        found.append(slot)
        return ""

    _Writer().program(program, note, diagnostic=False)
    return iter(found)


class _Writer:
    def __init__(self) -> None:
        self.programs, self.tests, self.sites, self.shaders, self.paragraphs = (
            UniqueList() for _ in range(5)
        )

    def kernel(self, compiled: Compiled, formula: MergedFormula, tests: SelfTests) -> Json:
        def position(program: Program, diagnostic: bool = False) -> int:
            described = self.program(program, formula.expressions_of(program.formula), diagnostic)
            if not diagnostic:
                described["tests"] = [self.tests.position(_test(test)) for test in tests.get(id(program), ())]
            return self.programs.position(described)

        return {
            "variants": list(map(position, compiled.variants)),
            "diagnostic": compiled.diagnostic and position(compiled.diagnostic, diagnostic=True),
        }

    def program(self, program: Program, slot: Expression, diagnostic: bool) -> Json:
        common = {
            "surfaces": [_surface(surface, slot) for surface in program.surfaces],
            "passes": [self._pass(step, program.vertex, slot) for step in program.passes],
            "max_iterations": program.max_iterations,
        }
        if diagnostic:
            return common | {"sites": [self.sites.position(_site(site)) for site in program.sites]}
        return common | {
            "assumes": list(map(slot, program.assumes)),
            "requirements": [
                self._requirement(slot(needed.holds), slot(needed.value), needed.site)
                for needed in program.requirements
                if not _BEYOND_ANY_TEXTURE.search(needed.site.message)
            ],
            "results": program.results,
        }

    def _requirement(self, holds: str, value: str, site: Site) -> tuple[str, int]:
        """Most compare their value with one limit. So the site has the condition, with `?` for the value."""
        return value, self.sites.position(_requirement_site(site) | {"holds": holds.replace(value, "?", 1)})

    def _pass(self, step: Pass, vertex: str, slot: Expression) -> Json:
        return {
            "vertex": self._shader(vertex),
            "fragment": self._shader(step.fragment, tuple(name for name, _ in step.samplers)),
            "samplers": [array for _, array in step.samplers],
            "targets": step.targets,
            "floats": list(map(slot, step.floats)),
            "ints": list(map(slot, step.ints)),
            "open_ended": step.open_ended,
            "has_checks": step.has_checks,
            "work": slot(step.work),
            "iterations": slot(step.iterations),
        }

    def _shader(self, text: str, samplers: tuple[str, ...] = ()) -> int:
        paragraphs, main = split_shader(text, samplers)
        return self.shaders.position([main, *map(self.paragraphs.position, paragraphs)])


def _tier(tier: Tier) -> Json:
    target = tier.target
    needed = tier.kernels[: len(tier.kernels) - tier.spare]
    passes = [step for compiled in needed for program in compiled.programs for step in program.passes]
    buffers = max((len(step.targets) for step in passes), default=1)
    storage = "float textures" if target.float_textures else "RGBA8"

    return {
        "route": f"{storage}, {target.integers} integers" + ", draw buffers" * (buffers > 1),
        "needs": {
            "float_textures": target.float_textures,
            "integers": target.dialect == "es100" and target.integers == "int",
            "draw_buffers": buffers,
            "texture_units": max((len(step.samplers) for step in passes), default=0),
            "uniform_vectors": max(map(_uniform_vectors, passes), default=0),
        },
        "encodings": {dtype: _encoding(encoding(dtype, target.float_textures)) for dtype in SINGLE_DTYPES},
    }


def _uniform_vectors(step: Pass) -> int:
    special = sum(name in step.fragment for name in ("gk_special", "gk_control"))
    return -(-len(step.floats) // 4) + -(-len(step.ints) // 4) + special


def _encoding(stored: Encoding) -> Json:
    return {"float": stored.format == "rgba32f", "lanes": stored.lanes}


def _surface(surface: Surface, slot: Expression) -> Json:
    sizes = {name: slot(getattr(surface, name)) for name in ("row_texels", "texels", "width", "height")}
    shape = list(map(slot, surface.shape))
    described = {"dtype": surface.dtype, "encoding": _encoding(surface.encoding), "shape": shape, **sizes}
    return described | ({"parts": surface.parts} if surface.parts else {})


def _test(test: SelfTest) -> Json:
    usage = test.sample.usage
    kernel = usage.kernel
    arrays = zip(kernel.buffers, usage.array_shapes, test.sample.fills, strict=True)
    return ({"labels": test.labels} if test.labels else {"title": kernel.name}) | {
        "shape": usage.shape,
        "fills": [
            [
                buffer.dtype,
                shape,
                fill.low,
                fill.span,
                fill.step,
                fill.every,
                [_short(x, buffer.dtype) for x in fill.given],
            ]
            for buffer, shape, fill in arrays
        ],
        "scalars": [
            number_text(part) if type(part) is float else str(int(part))
            for scalar, value in zip(kernel.scalars, usage.scalars, strict=True)
            for part in split(scalar.type, NUMPY_TYPE[scalar.type](value).item())
        ],
        "uses": test.uses,
        "required": test.required,
        # The answers, by columns. Each position is a stride on from the last.
        "results": [answer.result for answer in test.answers],
        "bits": [answer.bits for answer in test.answers],
        "strides": np.diff([0, *(answer.position for answer in test.answers)]).tolist(),
        "values": [_short(answer.value, kernel.results[answer.result].dtype) for answer in test.answers],
    }


def _short(value: float, dtype: DType) -> Any:
    """An element or a part of one, in as few digits as tell it from the next. A BigInt is text."""
    exact = ELEMENTS[dtype].exact.part
    if exact.kind in "iub":
        return str(int(value)) if exact.bits == 64 else int(value)
    if not math.isfinite(value):
        return number_text(value)
    if value == int(value) and abs(value) <= 1 << 31:
        return int(value)
    return value if exact is Type.FLOAT64 else float(str(np.float32(value)))


def _site(site: Site) -> Json:
    # A module is published, so it tells nothing of the author's folders. This splits at / and \ alike.
    file = PureWindowsPath(site.file).name
    return {
        "kind": site.kind,
        "message": site.message,
        "file": file,
        "line": site.line,
        "source": site.source.strip(),
    } | ({"driver_limit": True} if site.driver_limit else {})


def _requirement_site(site: Site) -> Json:
    """A limit is about the call, not about a line."""
    return {"kind": site.kind, "message": site.message} if site.kind == "other" else _site(site)
