"""Runs the library's float64 functions on a `Rig`, and makes float64s that are hard for them."""

import itertools

import numpy as np
from support.shader_library import describe

from glkernel._ir import BOOL, FLOAT, FLOAT64, INT, INT64
from glkernel._ir.ops import OPS

LIMITS = np.finfo(np.float64)
_SIZES = [0, 5e-324, 1.5e-323, 1e-310, LIMITS.tiny, 1e-300, 2.0**-32, 0.1, 0.5, 1 - 2.0**-53, 1, 1 + 2.0**-52]
_SIZES += [
    1.5,
    2,
    2.5,
    3,
    2.0**32 - 2.0**-20,
    2.0**32,
    2.0**53 - 1,
    2.0**63,
    1e100,
    1e300,
    LIMITS.max,
    np.inf,
]
EDGES = np.array([*_SIZES, *np.negative(_SIZES), np.nan])


def spread(seed, count, low=-1074, high=1023):
    """Numbers of either sign, with exponents from `low` to `high`."""
    rng = np.random.default_rng(seed)
    return np.ldexp(rng.uniform(1, 2, count) * rng.choice([1, -1], count), rng.integers(low, high + 1, count))


def sparse(seed, count, low=-70, high=70):
    """Sums of a few powers of two, which fall on the ties and borders of every rounding."""
    rng = np.random.default_rng(seed)
    places = rng.choice([1, 11, 12, 13, 23, 24, 25, 26, 47, 48, 49, 50, 51, 52, 53], (4, count))
    mantissas = 1 + (rng.integers(-1, 2, (4, count)) * 2.0**-places).sum(axis=0)
    return np.ldexp(mantissas * rng.choice([1, -1], count), rng.integers(low, high + 1, count))


def all_pairs(values):
    return np.array(list(itertools.product(values, values))).T


def is_subnormal(x):
    return (x != 0) & (abs(x) < LIMITS.tiny)


class Functions:
    """Several operations in one shader, since each shader takes long to compile.

    A name is an operation on float64s, or a pair of an operation and the type of its operand. An unscaled
    result that is lost comes back as NaN.
    """

    def __init__(self, rig, names):
        self.rig, self._library = rig, rig.library()
        self._names = [(name, FLOAT64) if isinstance(name, str) else name for name in names]
        self.native = "float64" in rig.target.native
        self._whole = "int" if rig.native_integers else "float"
        long, double = (self._library.type(type, 1) for type in (INT64, FLOAT64))
        lines = [f"{long} n{i} = {self._call('ifrom_digits', *self._digits(f'in{i}'))};" for i in range(2)]
        lines += [f"{double} d{i} = {self._call('lfrom_bits', f'n{i}')};" for i in range(2)]
        lines += [f"{double} d = d0; {long} n = n0; colour = vec4(-1.0); bool is_double = false;"]
        lines += [f"if (gk_control.x == {i}) {{ {self._case(*name)} }}" for i, name in enumerate(self._names)]
        lines += [f"if (is_double) colour = {self._call('ldigits', self._call('dto_bits', 'd'))};"]
        self._body = "\n".join(lines)

    def __call__(self, name, *args):
        op, type = name = (name, FLOAT64) if isinstance(name, str) else name
        texels = [self._texels(arg, type) for arg in (args[0], args[-1])]
        out = self.rig.run(self._library, self._body, texels, control=self._names.index(name))
        result = _result(op, type)
        if result in (FLOAT, BOOL):
            return out[::4].astype(result.dtype)
        return out.astype(np.uint16).view(np.float64 if result is FLOAT64 else np.int64)

    def _call(self, name, *args):
        return self._library.call(name, 1, args)

    def _digits(self, texel):
        return [f"{self._whole}({texel}.{lane})" for lane in "xyzw"]

    def _texels(self, values, type):
        if type in (FLOAT, BOOL):
            return np.repeat(np.float32(values), 4)
        return np.ascontiguousarray(values, np.float64 if type is FLOAT64 else np.int64).view(np.uint16)

    def _case(self, op, type):
        operands = {FLOAT64: ["d0", "d1"], INT64: ["n0"], FLOAT: ["in0.x"], BOOL: ["in0.x > 0.5"]}
        args = [self._call("lto_int", "n0")] if type is INT else operands[type][: OPS[op].arity]
        result = _result(op, type)
        if op.endswith("_unscaled"):
            scaled = 1 if op.startswith("scale") else 2
            args[:scaled] = [self._call("dto_unscaled", arg) for arg in args[:scaled]]
        value = args[0] if op == "copy" else self._call(type.prefix + op, *args)
        if op.endswith("_unscaled") and result is FLOAT64:
            lost, kept = self._call("dis_lost", "d"), self._call("dfrom_unscaled", "d")
            return f"d = {value}; d = {lost} ? vec4(gk_special.w, 0.0, 0.0, 64.0) : {kept}; is_double = true;"
        if result is FLOAT64:
            return f"d = {value}; is_double = true;"
        if result in (FLOAT, BOOL):
            return f"colour = vec4(float({value}));"
        return (
            f"colour = {self._call('ldigits', self._call('ito_int64', value) if result is INT else value)};"
        )


def _result(op, type):
    return OPS[op].signatures[(type,) * OPS[op].arity]


def assert_same_doubles(found, expected, *args):
    """Equal, down to the sign of zero. Any NaN matches any other."""
    wrong = (found.view(np.int64) != expected.view(np.int64)) & ~(np.isnan(found) & np.isnan(expected))
    assert not wrong.any(), describe(wrong, found, expected, args)


def errors(found, expected, native):
    """In units in the last place if `native`, and otherwise relative, in units of 2**-48.

    A subnormal may be off by one unit. A wrong zero, infinity or NaN is infinitely far off.
    """
    with np.errstate(all="ignore"):
        size = np.minimum(abs(expected), 2.0**1023 * 1.999)
        unit = np.spacing(size) if native else np.maximum(size * 2.0**-48, 5e-324)
        off = np.nan_to_num(abs(found - expected) / unit, nan=np.inf, posinf=np.inf)
    off[(np.signbit(found) != np.signbit(expected)) | ((expected == 0) & (found != 0))] = np.inf
    off[(found.view(np.int64) == expected.view(np.int64)) | (np.isnan(found) & np.isnan(expected))] = 0
    return off


def assert_close_doubles(found, expected, native, limit, *args):
    wrong = errors(found, expected, native) > limit
    assert not wrong.any(), describe(wrong, found, expected, args)
