"""CUDA's intrinsics on numbers."""

from __future__ import annotations

from typing import Any

import numpy as np

from ._dialects import bits, fused
from ._dialects.intrinsics import Intrinsic

_INTS = "i1 i2 i4 i8 u1 u2 u4 u8".split()
_KEEPS_TYPE = " ".join(f"{code}->{code}" for code in _INTS)


def _select(test: Any, a: Any, b: Any) -> Any:
    return a if test else b


popc = Intrinsic("popc", _KEEPS_TYPE, bits.count, "`popc(x)`: how many bits of an int are set.")
clz = Intrinsic("clz", _KEEPS_TYPE, bits.leading_zeros, "`clz(x)`: the zeros above an int's highest set bit.")
ffs = Intrinsic(
    "ffs",
    " ".join(f"{code}->u4" for code in _INTS),
    bits.first_set,
    "`ffs(x)`: the place of an int's lowest set bit, from 1, or 0 if it has none.",
)
brev = Intrinsic("brev", "u4->u4 u8->u8", bits.reverse, "`brev(x)`: an unsigned int's bits in reverse order.")
fma = Intrinsic("fma", "f4,f4,f4->f4 f8,f8,f8->f8", fused.fma, "`fma(a, b, c)`: `a * b + c`, rounded once.")
cbrt = Intrinsic("cbrt", "f4->f4 f8->f8", np.cbrt, "`cbrt(x)`: the cube root.")
selp = Intrinsic("selp", "", _select, "`selp(test, a, b)`: `a` if `test` is true, else `b`.")


def _half(name: str, body: Any, arity: int = 1, result: str = "f2") -> Intrinsic:
    return Intrinsic(f"fp16.{name}", f"{','.join(['f2'] * arity)}->{result}", body)


class fp16:
    """Arithmetic on float16s. As on a GPU, every comparison with a NaN is false, even `hne`."""

    hadd = _half("hadd", np.add, 2)
    hsub = _half("hsub", np.subtract, 2)
    hmul = _half("hmul", np.multiply, 2)
    hdiv = _half("hdiv", np.divide, 2)
    hfma = _half("hfma", fused.fma, 3)
    hneg = _half("hneg", np.negative)
    habs = _half("habs", np.abs)
    hmax = _half("hmax", np.fmax, 2)
    hmin = _half("hmin", np.fmin, 2)

    heq = _half("heq", np.equal, 2, "b1")
    hne = _half("hne", lambda a, b: a < b or a > b, 2, "b1")
    hge = _half("hge", np.greater_equal, 2, "b1")
    hgt = _half("hgt", np.greater, 2, "b1")
    hle = _half("hle", np.less_equal, 2, "b1")
    hlt = _half("hlt", np.less, 2, "b1")

    hsin = _half("hsin", np.sin)
    hcos = _half("hcos", np.cos)
    hlog = _half("hlog", np.log)
    hlog2 = _half("hlog2", np.log2)
    hlog10 = _half("hlog10", np.log10)
    hexp = _half("hexp", np.exp)
    hexp2 = _half("hexp2", np.exp2)
    hexp10 = _half("hexp10", lambda x: np.power(np.float32(10), np.float32(x)))
    hsqrt = _half("hsqrt", np.sqrt)
    hrsqrt = _half("hrsqrt", lambda x: np.reciprocal(np.sqrt(np.float32(x))))
    hrcp = _half("hrcp", np.reciprocal)
    hceil = _half("hceil", np.ceil)
    hfloor = _half("hfloor", np.floor)
    hrint = _half("hrint", np.rint)
    htrunc = _half("htrunc", np.trunc)
