"""Finds out by trying what a device's shaders can be relied on to do."""

from __future__ import annotations

from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from glkernel._common.errors import DeviceError
from glkernel._common.files import GLSL
from glkernel._ir.target.profile import GL400_VERSION, Dialect

from .executor import Band, Draw, Executor, Staging

_COLUMNS = 512
_ITERATIONS = 150_000

#: No whole number of tiles, and more texels than 16 bits can count.
_COUNTED = 331, 211
_STENCIL = f"""#version 100
precision highp float;
uniform highp sampler2D stencil;
void main() {{
    highp vec2 place = gl_FragCoord.xy;
    if (texture2D(stencil, place / vec2{_COUNTED}).x < 0.5) discard;
    gl_FragColor = vec4(1.0);
}}
"""

#: The questions in row order, each with the relative error that passes, in units of 2**-24.
_ALLOWED = {"highp": 0, "int32": 0, "div": 0, "sqrt": 2, "rsqrt": 4, "pow2": 0, "exp2": 5, "log2": 4}

_ES300_SPELLINGS = {"DECLARE_COLOUR": "out vec4 colour;", "COLOUR": "colour", "FETCH": "texture"}
_SPELLINGS: dict[Dialect, tuple[str, str, dict[str, str]]] = {
    "es100": (
        "#version 100",
        "attribute",
        {"DECLARE_COLOUR": "", "COLOUR": "gl_FragColor", "FETCH": "texture2D"},
    ),
    "es300": ("#version 300 es", "in", _ES300_SPELLINGS),
    "gl400": (GL400_VERSION, "in", _ES300_SPELLINGS),
}


@dataclass(frozen=True)
class Quirks:
    """What the probe found.

    `loop_budget` is the number of iterations after which the driver ends a shader's loops, if any.
    `native` names the dtypes, of float64 and int64, that the dialect has on this driver.
    `trusted` names the built-in operations that may stand in for the library's own:

        div          correctly rounded
        sqrt         within 2 ULP, exact for squares, and right for zero, negatives, inf and NaN
        rsqrt        `inversesqrt` is within 4 ULP, and otherwise as good as that
        pow2         `exp2` is exact at whole numbers
        exp2         besides that, within 5 ULP at multiples of 1/256
        log2         within 4 ULP outside [0.5, 2], and right for zero, negatives, inf and NaN
        doubles      literals keep every bit, `precise` sums their order, and `sqrt` is correctly rounded
    """

    highp: bool
    int32: bool
    loop_budget: int | None
    trusted: frozenset[str]
    native: frozenset[str] = frozenset()


def probe(executor: Executor, dialect: Dialect) -> Quirks:
    """Draw one small shader into an RGBA8 texture. The executor must be active."""
    rows, samples = len(_ALLOWED), _samples()
    answers = np.empty((rows, _COLUMNS, 4), np.uint8)
    with ExitStack() as made:
        shader = executor.create_shader(*_sources(dialect))
        made.callback(executor.delete_shader, shader)
        source = executor.create_texture(_COLUMNS, 3 * rows, "rgba8")
        made.callback(executor.delete_texture, source)
        target = executor.create_texture(_COLUMNS, rows, "rgba8")
        made.callback(executor.delete_texture, target)
        executor.write(source, (0, 0, _COLUMNS, 3 * rows), samples)
        executor.draw(Draw(shader, [("samples", source)], [target], ints=_integers().tobytes()))
        executor.read(target, (0, 0, _COLUMNS, rows), answers)

    errors = dict(zip(_ALLOWED, answers[..., 3].max(axis=1), strict=True))
    passed = {name for name, allowed in _ALLOWED.items() if errors[name] <= allowed}
    if "pow2" not in passed:
        passed.discard("exp2")
    count = int.from_bytes(answers[0, 0, :3].tobytes(), "little")
    wide = {t: _computes_in(executor, t) for t in ("float64", "int64") if dialect == "gl400"}
    passed |= {"doubles"} if wide and all(wide["float64"]) else set()
    return Quirks(
        highp="highp" in passed and count > 0,  # a draw that wrote nothing would pass every row
        int32="int32" in passed,
        loop_budget=count if count < _ITERATIONS else None,
        trusted=frozenset(passed - {"highp", "int32"}),
        native=frozenset(dtype for dtype, (works, _) in wide.items() if works),
    )


def _computes_in(executor: Executor, dtype: str) -> tuple[bool, bool]:
    """Whether the driver's own float64 or int64 compiles and gets every bit right, and can be trusted."""
    if dtype == "int64":
        a, b = np.array([[0x7A3C_91E5_D2B7_4F69], [0x1_6B5D_3E27]], np.int64)
        third = ~(a // b ^ a >> 37)
    else:
        a, b = np.array([[np.pi * 1e11], [np.e / 7]])
        third = np.floor(a)
    text = (GLSL / "probe_wide.frag").read_text(encoding="utf-8")
    fragment = "\n".join([GL400_VERSION, f"#define {dtype.upper()}", text])
    numbers, answer = (
        np.concatenate([a, b, a + b, a * b, third, np.sqrt([2.0]).view(a.dtype)]),
        np.zeros(4, np.uint8),
    )
    with ExitStack() as made:
        try:
            shader = executor.create_shader(_sources("gl400")[0], fragment)
        except DeviceError:
            return False, False
        made.callback(executor.delete_shader, shader)
        target = executor.create_texture(1, 1, "rgba8")
        made.callback(executor.delete_texture, target)
        executor.draw(Draw(shader, [], [target], ints=numbers.tobytes()))
        executor.read(target, (0, 0, 1, 1), answer)
    return bool(answer[0]), bool(answer[1])


def counts_exactly(executor: Executor) -> bool:
    """Whether queries count just the fragments that were not discarded. The executor must be active.

    A driver may say only whether any survived, count several samples for each or whole tiles, count
    before the shader has run, or run out of bits.
    """
    width, height = _COUNTED
    area, number = width * height, np.arange(width * height).reshape(height, width)
    with ExitStack() as made:
        shader = executor.create_shader(_sources("es100")[0], _STENCIL)
        made.callback(executor.delete_shader, shader)
        stencil, target = (executor.create_texture(width, height, "rgba8") for _ in range(2))
        made.callback(executor.delete_texture, stencil)
        made.callback(executor.delete_texture, target)
        for kept in (number != area // 2, number < 0, number % 7 < 3, number == area - 1):
            executor.write(stencil, (0, 0, width, height), np.repeat(kept * np.uint8(255), 4))
            whole = Draw(shader, [("stencil", stencil)], [target], texels=int(kept.sum()))
            strip = replace(whole, rect=(0, 0, width, 3), texels=int(kept[:3].sum()))
            if not executor.complete(executor.draw_all([whole, strip])):
                return False
    return True


def stages_exactly(executor: Executor, staging: Staging) -> bool:
    """Whether texels pass through `staging` unchanged, each way. The executor must be active."""
    rect = 0, 0, 7, 3
    sent = np.linspace(-3, 5, 4 * 7 * 3, dtype=np.float32).view(np.uint8)
    other, uploaded, downloaded = np.roll(sent, 4), np.zeros_like(sent), np.zeros_like(sent)
    try:
        with ExitStack() as made:
            texture = executor.create_texture(7, 3, "rgba32f")
            made.callback(executor.delete_texture, texture)
            if not staging.reserve(sent.size):
                return False
            staging.write(texture, [Band([(rect, 0)], sent.size, lambda slot: np.copyto(slot, sent))])
            executor.read(texture, rect, uploaded)
            executor.write(texture, rect, other)
            staging.read(texture, [Band([(rect, 0)], sent.size, partial(np.copyto, downloaded))])
    except DeviceError:
        return False
    return np.array_equal(uploaded, sent) and np.array_equal(downloaded, other)


def _sources(dialect: Dialect) -> tuple[str, str]:
    version, attribute, spellings = _SPELLINGS[dialect]
    defines = {**spellings, "COLUMNS": f"{_COLUMNS}.0", "ROWS": f"{len(_ALLOWED)}.0"}
    defines |= {f"ROW_{name.upper()}": f"{row}.0" for row, name in enumerate(_ALLOWED)}
    header = [version, *(f"#define {name} {value}" for name, value in defines.items())]
    vertex = f"{attribute} vec2 gk_corner;\nvoid main() {{ gl_Position = vec4(gk_corner, 0.0, 1.0); }}\n"
    return f"{header[0]}\n{vertex}", "\n".join([*header, (GLSL / "probe.frag").read_text(encoding="utf-8")])


def _integers() -> NDArray[np.int32]:
    """Operands, the wrapped results of `wide_integers`, and the iterations to try."""
    big = 2**31 - 19
    values = [big, 48271, 7, big - 1, big * 48271, big // 7, big + big, 1, _ITERATIONS, 0, 0, 0]
    return np.array(values, np.int64).astype(np.int32)


def _samples() -> NDArray[np.uint8]:
    """For each question its operands and true results, as the shader's `number` reads them."""
    n = np.arange(_COLUMNS)
    # Steps of irrational length spread evenly over [1, 2), whatever the number of samples.
    u, v = (np.float32(1 + (n + 1) * step % 1).astype(np.float64) for step in (0.6180339887, 0.4142135624))
    exponents = n % 253 - 126.0
    wide, one = u * 2**exponents, np.ones(_COLUMNS)
    divisors = v * 2 ** np.clip(exponents + n % 5, -126, 127)
    away_from_one = np.where(n % 2, u * 2.0 ** np.array([-3, -2, 1, 2])[n // 2 % 4], wide)
    away_from_one[abs(np.log2(away_from_one)) < 1] = 2
    fine = exponents + n % 256 / 256
    questions = {
        "highp": (2**23 + 7919 * n + 1.0, 2**23 + 7919.0 * n, one),
        "int32": (one, one, one),
        "div": (wide, divisors, wide / divisors),
        "sqrt": (wide, one, np.sqrt(wide)),
        "rsqrt": (wide, one, 1 / np.sqrt(wide)),
        "pow2": (exponents + 128, 128 * one, 2**exponents),
        "exp2": (fine + 128, 128 * one, 2**fine),
        "log2": (away_from_one, one, abs(np.log2(away_from_one))),
    }
    bits = np.array([questions[name] for name in _ALLOWED], np.float32).swapaxes(0, 1).view(np.uint32)
    words = bits & 0x7FFFFF | 0x800000 | bits >> 23 << 24
    return np.ascontiguousarray(words, "<u4").view(np.uint8).reshape(-1, _COLUMNS, 4)
