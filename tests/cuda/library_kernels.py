"""Atomics, locks, intrinsics, libdevice, random numbers and print, for `features_against_numba.py`.

A case returns its result, which does not depend on the order of the threads, and the relative error that two
right answers may be apart by.
"""

import ctypes
import importlib
import itertools
import os
import sys
import tempfile
from functools import partial

import numpy as np

import glkernel.cuda.libdevice as our_libdevice
from glkernel import cuda
from tests.cuda.against_numba import define

CASES = {}
THREADS = 74
#: Our stated error and NVIDIA's together, by a float's bytes.
ERRORS = {2: 2.0**-9, 4: 2.0**-19, 8: 2.0**-43}
#: No spin goes on for longer, so a lock that is broken gives a wrong sum and does not hang the GPU.
MOST_TRIES = 1_000_000
EXACT = (
    "fma ceil floor trunc rint nearbyint round fabs copysign fmax fmin fmod nextafter ldexp scalbn".split()
)


def numbers(dtype, seed=0, low=-9, high=9):
    rng, dtype = np.random.default_rng(seed), np.dtype(dtype)
    if dtype.kind == "f":
        return rng.uniform(low, high, THREADS).astype(dtype)
    made = np.frombuffer(rng.bytes(THREADS * dtype.itemsize), dtype) >> (np.arange(THREADS) % 8).astype(dtype)
    made[:2] = 0, 1
    return made


def launch(lines, **arrays):
    cuda.jit(define(cuda, [*arrays], ["i = cuda.grid(1)", *lines]))[2, THREADS // 2](*arrays.values())


def atomic(name, dtype):
    """Contended in global and in shared memory, and with one thread to an element for the old values."""
    values, own = numbers(dtype, 1), numbers(dtype, 2)
    operands = "value"
    if values.dtype.kind == "f":
        values = np.round(values * 8) / 8  # So that sums are exact in any order.
        own[::5] = np.nan if name.startswith("nan") else 1
    elif name in ("inc", "dec", "exch", "cas"):
        values, own = np.full_like(values, 5), own % dtype(9)
        operands = "own[0], value" if name == "cas" else operands
    total, per_block, old = np.zeros(3, dtype), np.zeros(2, dtype), np.zeros_like(own)
    lines = [
        f"value, tile = values[i], cuda.shared.array(1, np.{dtype.__name__})",
        "if cuda.threadIdx.x == 0:",
        "    tile[0] = 0",
        "cuda.syncthreads()",
        f"cuda.atomic.{name}(total, i * i % 3, {operands})",
        f"cuda.atomic.{name}(tile, 0, {operands})",
        "if i > 0:",
        f"    old[i] = cuda.atomic.{name}(own, i, {operands})",
        "cuda.syncthreads()",
        "per_block[cuda.blockIdx.x] = tile[0]",
    ]
    launch(lines, values=values, own=own, total=total, per_block=per_block, old=old)
    return np.concatenate([total, per_block, own, old]), 0


INTS = [np.int32, np.int64, np.uint32, np.uint64]
for names, dtypes in {
    "add sub min max nanmin nanmax": [*INTS, np.float32, np.float64],
    "and_ or_ xor exch cas": INTS,
    "inc dec": INTS[2:],
}.items():
    for name, dtype in itertools.product(names.split(), dtypes):
        CASES[f"atomic.{name}_{dtype.__name__}"] = partial(atomic, name, dtype)


def locked(acquire, release):
    lines = [
        "tries = 0",
        f"while {acquire} != 0 and tries < {MOST_TRIES}:",
        "    tries += 1",
        "cuda.threadfence()",
        "total[0] += i * i",
        "cuda.threadfence()",
        release,
    ]
    launch(lines, lock=np.zeros(1, np.int32), total=(total := np.zeros(1, np.int64)))
    return total, 0


CASES["lock_by_cas"] = partial(locked, "cuda.atomic.cas(lock, 0, 0, 1)", "cuda.atomic.exch(lock, 0, 0)")
CASES["lock_by_exch"] = partial(locked, "cuda.atomic.exch(lock, 0, 1)", "cuda.atomic.and_(lock, 0, 0)")
CASES["lock_by_compare_and_swap"] = partial(
    locked, "cuda.atomic.compare_and_swap(lock, 0, 1)", "cuda.atomic.compare_and_swap(lock, 1, 0)"
)


def mapped(expression, result, error, *arrays):
    """The expression has a, b and c for the arrays' elements."""
    if "libdevice" in expression:
        importlib.import_module(f"{cuda.__name__}.libdevice")
    out, named = (
        np.zeros(THREADS, result),
        {f"{name}_array": a for name, a in zip("abc", arrays, strict=False)},
    )
    launch([*(f"{name[0]} = {name}[i]" for name in named), f"out[i] = {expression}"], out=out, **named)
    return out, error


def add_mapped(function, result, error, *arrays, suffix=""):
    call = f"cuda.{function}({', '.join('abc'[: len(arrays)])}){suffix}"
    CASES[f"{function}{suffix}_{arrays[0].dtype}"] = partial(mapped, call, result, error, *arrays)


for name, dtype in itertools.product(["popc", "clz", "ffs"], [*INTS, np.int8, np.uint16]):
    if name != "ffs" or dtype in INTS:  # numba cannot compile the others.
        add_mapped(name, np.int64, 0, numbers(dtype))
for dtype in INTS[2:]:
    add_mapped("brev", dtype, 0, numbers(dtype))
for dtype, whole in ((np.float32, np.int32), (np.float64, np.int64)):
    x, y = numbers(dtype), numbers(dtype, 1)
    add_mapped("fma", dtype, 0, x, y, -x * y)
    add_mapped("cbrt", dtype, ERRORS[x.itemsize], x)
    CASES[f"selp_{x.dtype}"] = partial(mapped, "cuda.selp(a > 0, a, b)", dtype, 0, x, y)
    for given, wanted in ((x, whole), (x.view(whole), dtype)):
        viewed = f"np.{given.dtype}(a).view(np.{wanted.__name__})"
        CASES[f"view_{given.dtype}"] = partial(mapped, viewed, wanted, 0, given)

HALVES = [numbers(np.float16, seed) for seed in range(3)]
HALVES[0][:3], HALVES[1][2:5] = np.nan, (np.nan, np.nan, HALVES[0][4])
for name in "hadd hsub hmul hmax hmin heq hne hge hgt hle hlt".split():
    add_mapped(f"fp16.{name}", np.float16, 0, *HALVES[:2])
for name in "hneg habs hceil hfloor hrint htrunc".split():
    add_mapped(f"fp16.{name}", np.float16, 0, HALVES[0])
for name in "hsin hcos hlog hlog2 hlog10 hexp hexp2 hexp10 hsqrt hrsqrt hrcp".split():
    add_mapped(f"fp16.{name}", np.float16, ERRORS[2], numbers(np.float16, 0, 0.1, 1.5))
add_mapped("fp16.hdiv", np.float16, ERRORS[2], *HALVES[:2])
add_mapped("fp16.hfma", np.float16, 0, *HALVES)

for name in dir(our_libdevice):
    (overload,) = getattr(our_libdevice, name).overloads
    result = np.dtype(overload.result.dtype)
    ends = (0.1, 0.8) if name.startswith(("fast", "acos", "asin", "atanh", "lgamma")) else (-9, 9)
    ends = (1.1, 9) if name.startswith("acosh") else ends
    given = [numbers(type.dtype, seed, *ends) for seed, type in enumerate(overload.parameters)]
    if name.startswith(("ldexp", "scalbn")):
        given[1] = given[1] % 41 - 20
    if name in ("int_as_float", "longlong_as_double"):
        given = [numbers(result).view(given[0].dtype)]
    is_exact = result.kind != "f" or "_as_" in name or name in EXACT or name[:-1] in EXACT
    error = 0 if is_exact else 2.0**-16 if name.startswith("fast") else ERRORS[result.itemsize]
    is_pair = name.removeprefix("fast_").startswith(("frexp", "modf", "sincos"))
    for suffix in ("[0]", "[1]") if is_pair else ("",):
        add_mapped(f"libdevice.{name}", result, error, *given, suffix=suffix)


def drawn(name, dtype, error):
    """A normal number gets 8 added, since its error is not relative to its size."""
    random = importlib.import_module(f"{cuda.__name__}.random")
    states = random.create_xoroshiro128p_states(THREADS, seed=2**40 + 7, subsequence_start=3)
    draw, offset = getattr(random, f"xoroshiro128p_{name}"), dtype(8 * bool(error))

    @cuda.jit
    def kernel(states, out):
        for k in range(3):
            out[cuda.grid(1), k] = draw(states, cuda.grid(1)) + offset

    kernel[2, THREADS // 2](states, out := np.zeros((THREADS, 3), dtype))
    return out, error


CASES["random.next"] = partial(drawn, "next", np.uint64, 0)
for name, dtype in itertools.product(["uniform", "normal"], [np.float32, np.float64]):
    full = f"{name}_{dtype.__name__}"
    CASES[f"random.{full}"] = partial(drawn, full, dtype, ERRORS[4] * (name == "normal"))


def printed(arguments):
    """A GPU's lines come from C, in any order."""
    with tempfile.TemporaryFile("w+") as file:
        sys.stdout.flush()
        before = os.dup(1)
        os.dup2(file.fileno(), 1)
        try:
            arrays = {"x": numbers(np.float32), "n": numbers(np.int8), "u": numbers(np.uint64)}
            launch(["if i % 9 == 0:", f"    print({arguments})"], **arrays)
            cuda.synchronize()
            sys.stdout.flush()
            ctypes.CDLL(None).fflush(None)
        finally:
            os.dup2(before, 1)
            os.close(before)
        file.seek(0)
        return np.array(sorted(file)), 0


for name, arguments in {
    "ints": "i, 'is', n[i], u[i], -42",
    "floats": "x[i], x[i] * 1e20, 0.5, math.inf",
    "bools": "x[i] > 0",
    "tuples": "(i, n[i]), (i,), cuda.threadIdx",
    "nothing": "",
}.items():
    CASES[f"print_{name}"] = partial(printed, arguments)
