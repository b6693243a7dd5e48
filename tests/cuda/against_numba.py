"""Runs expressions and atomics whose results depend on types through numba and through glkernel.

python tests/cuda/against_numba.py         on an NVIDIA GPU, with numba-cuda
python tests/cuda/against_numba.py --cpu   with `njit` for the expressions and the simulator for the atomics

It prints numba's type and value for every case, and ours where that differs. `numba_on_a_gpu.txt` keeps what
numba gave, for the tests.
"""

import io
import linecache
import math
import os
import re
import sys
import warnings

import numpy as np

#: Each is passed in an array of one element, and loaded into a variable of this name.
INPUTS = {
    "yes": np.True_,
    "i8": np.int8(-128),
    "u8": np.uint8(200),
    "i16": np.int16(-30_001),
    "i32": np.int32(2_000_000_011),
    "three": np.int32(3),
    "u32": np.uint32(4_000_000_007),
    "i64": np.int64(-(2**53) - 5),
    "u64": np.uint64(2**63 + 1025),
    "f16": np.float16(0.1),
    "f32": np.float32(0.1),
    "f64": np.float64(1_700_000_000.3),
    "c64": np.complex64(0.1 + 0.7j),
}
SCALARS = {"n": 40, "x": 0.1, "small": np.uint8(3), "single": np.float32(0.3)}
PRIME = 1_099_511_628_211
GLOBAL32 = np.float32(0.7)

# fmt: off
#: A group is one kernel. In a case, the last line is the expression, and `$` makes a name its own.
INTS = [
    ["i32 + i32", "i32 * i32", "u32 + u32", "u32 * u32", "u32 * u32 % 1000", "i32 - u32", "small - u8",
     "(small - u8) // 2", "yes + yes", "i8 * i16", "1 << n", "123456789 * n * 48271 % 2147483647"],
    ["u64 + 1", "u64 + i32", "u64 // 3", "u64 % 10", "u64 // small", "u64 >> 1", "u64 & 0xFFFF", "u64 ^ i64",
     "i64 >> small", "u32 << 31", "i64 & 0xFFFFFFFFFFFFFFFF", "u32 * 14695981039346656037"],
    ["-u8", "-u32", "-i8", "~u8", "~u32", "~i8", "~yes", "abs(i8)", "+u8", "yes & yes", "yes | u8", "-yes"],
    ["np.uint8(i32)", "np.int8(300)", "np.int32(u32)", "np.uint32(i8)", "np.uint64(i64)", "int(u8)",
     "int(u64)", "int(f64 * 1000)", "round(f32 * 25)", "np.uint32(i32) * np.uint32(2654435761)"],
    ["three ** 30", "three ** -1", "2 ** n", "u8 ** small", "PRIME * PRIME % 1000", "min(u8, i8)",
     "max(u32, 1)", "max(u8, small)", "u64 > i64", "u64 == 2**63 + 1024", "f32 == 0.1", "i8 < u8"],
    ["$t = i32\nif yes:\n    $t = u8\n$t", "$t = 0\nfor $k in range(small):\n    $t = $k\n$t - small",
     "$t = u8\n$t = $t * u8\n$t", "divmod(i32, u8)[0]"],
    ["cuda.threadIdx.x", "cuda.threadIdx.x - 1", "cuda.grid(1)", "cuda.blockDim.x << n", "cuda.gridsize(1)"],
    ["np.uint8(f32 * 3000)", "np.uint8(f32 * -30)", "np.int8(f32 * 2000)", "np.uint16(f32 * -30)",
     "np.uint8(f64)", "np.int16(f64)"],
    ["np.uint32(f32 * -30)", "np.int32(f64 * 4)", "int(f64 * 1e30)"],
    ["int(f32 * np.float32(math.nan))", "np.int32(f32 * np.float32(math.nan))", "np.int32(f64 * math.nan)",
     "np.uint32(f64 * math.nan)", "np.uint64(f64 * math.nan)", "np.int16(f64 * math.nan)",
     "round(f64 * 1e30)", "np.uint64(i64 * -128 + 1) == i64 * -128"],
]
FLOATS = [
    ["f32 * f32", "f32 * 3", "f32 * 0.3", "f32 * i16", "f32 * three", "f32 * yes", "f32 * single", "f32 * x",
     "f32 * GLOBAL32", "i32 / three", "u8 / small", "f32 / u8"],
    ["f32 ** 2", "f32 ** three", "f32 ** -3", "f32 ** 0.5", "f32 // single", "f64 % 7", "float(f32)",
     "float(i8)", "abs(f32)", "max(f32, 0)", "min(f32, single)", "min(u64, i64)"],
    ["math.sqrt(f32)", "math.sqrt(u8)", "math.sqrt(i32)", "math.floor(f32)", "math.floor(f64)",
     "math.ceil(i32)", "math.trunc(f64)", "math.fabs(i16)", "math.copysign(i16, i8)", "math.fmod(f32, 3)"],
    ["math.pow(f32, 2)", "math.pow(f32, three)", "math.atan2(f32, i16)", "math.exp(f32)", "math.exp(x)",
     "math.ldexp(f32, 3)", "round(f32, 3)", "max(math.nan, f32)", "max(f32 * math.nan, 1)"],
    ["$t = 0\nfor $k in range(three):\n    $t += f32\n$t", "$t = np.float32(0)\n$t += f32\n$t",
     "$t = u64\nif yes:\n    $t = $t + 1\n$t", "f32 if yes else 0", "f32 if yes else i16",
     "$t = 0.0\n$t = f32\n$t * $t"],
    ["f16 + f16", "f16 * f16", "f16 * i8", "f16 * u8", "f16 * f32", "f16 * 3", "-f16", "float(f16)"],
    ["f16 / f16", "math.sqrt(f16)", "math.tan(f16)", "f16 ** 2", "f16 % f16"],
    ["(c64 * c64).real", "(c64 * f32).real", "(c64 * 3).imag", "(c64 * 1j).real", "abs(c64)",
     "complex(f32, f32).real", "complex(f32, 0).real"],
]
# fmt: on
#: Every thread of 2 blocks of 32 runs the line on an array of three, which starts as this number.
ATOMICS = [
    (np.int64(2**31 - 5), "cuda.atomic.add($, i % 3, 1)"),
    (np.int64(7), "cuda.atomic.add($, 0, i * PRIME)"),
    (np.int64(2**40), "cuda.atomic.min($, i % 2, i - 9)"),
    (np.int32(2**31 - 5), "cuda.atomic.add($, i % 3, i + 0.9)"),
    (np.uint32(5), "cuda.atomic.sub($, i % 3, i)"),
    (np.uint32(5), "cuda.atomic.max($, i % 2, 9 - i)"),
    (np.uint64(5), "cuda.atomic.max($, i % 2, 9 - i)"),
    (np.float64(2**40), "cuda.atomic.add($, i % 3, 1)"),
    (np.float64(0.1), "cuda.atomic.add($, i * i % 3, i * 0.1)"),
    (np.float64(0.1), "cuda.atomic.max($, i % 2, math.nan if i % 4 else i * 0.1)"),
    (np.float64(math.nan), "cuda.atomic.min($, i % 2, i * 0.1)"),
    (np.float32(0.5), "cuda.atomic.sub($, i % 3, i)"),
]


def define(cuda, parameters, lines):
    source = f"def kernel({', '.join(parameters)}):\n" + "".join(f"    {line}\n" for line in lines)
    file = f"kernel{len(linecache.cache)}.py"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    names = {"cuda": cuda, "np": np, "math": math, "PRIME": PRIME, "GLOBAL32": GLOBAL32}
    names["__name__"] = __name__
    exec(compile(source, file, "exec"), names)
    return names["kernel"]


def evaluate(cuda, jit, cases, dtype):
    """The type, where the compiler tells it, and the value of each case."""
    used = [name for name in INPUTS if re.search(rf"\b{name}\b", " ".join(cases))]
    lines = [f"{name} = {name}_array[0]" for name in used]
    for number, case in enumerate(cases):
        *before, last = case.replace("$", f"case{number}_").split("\n")
        lines += [*before, f"result{number} = {last}", f"out[{number}] = result{number}"]
    kernel = jit(define(cuda, ["out", *SCALARS, *(f"{name}_array" for name in used)], lines))
    out, text = np.zeros(len(cases), dtype), io.StringIO()
    launch = kernel[1, 1] if hasattr(kernel, "forall") else kernel
    launch(out, *SCALARS.values(), *(np.array([INPUTS[name]]) for name in used))
    try:
        kernel.inspect_types(file=text)
    except Exception as error:
        text.write(repr(error))
    types = dict(re.findall(r"#\s+result(\d+) = .* :: (?:.* -> )?(.*)", text.getvalue()))
    return [(types.get(str(number), "?"), value) for number, value in enumerate(out.tolist())]


def update(cuda, cases):
    names, arrays = [f"a{number}" for number in range(len(cases))], [np.full(3, first) for first, _ in cases]
    lines = [line.replace("$", name) for name, (_, line) in zip(names, cases, strict=True)]
    cuda.jit(define(cuda, names, ["i = cuda.grid(1)", *lines]))[2, 32](*arrays)
    return [(array.dtype.name, array.tolist()) for array in arrays]


def each(run, cases):
    """`run` on all the cases at once, or if that fails, on each half."""
    try:
        return run(cases)
    except Exception as error:
        if len(cases) == 1:
            return [("error", f"{type(error).__name__}: {' '.join(str(error).split())[:160]}")]
    return each(run, cases[: len(cases) // 2]) + each(run, cases[len(cases) // 2 :])


def agree(type, theirs, ours):
    """Floats may differ in the last few bits of their type, which still tells one width from another."""
    if isinstance(theirs, str) or isinstance(ours, str) or not type.startswith("float"):
        return theirs == ours
    allowed = {"float16": 2.0**-10, "float32": 2.0**-21}.get(type, 2.0**-44)
    return np.allclose(ours, theirs, allowed, 0, equal_nan=True)


def report(cases, theirs, ours):
    differences = 0
    for case, (type, expected), (_, found) in zip(cases, theirs, ours, strict=True):
        same = agree(type, expected, found)
        note = "" if repr(found) == repr(expected) else f"  {'close' if same else 'DIFFERS'}: ours is {found}"
        print(f"{case!r:48} {type:10} {expected}{note}", flush=True)
        differences += not same
    return differences


def main():
    on_cpu = "--cpu" in sys.argv
    os.environ["NUMBA_ENABLE_CUDASIM"] = str(int(on_cpu))
    np.row_stack = np.vstack  # numba-cuda needs this name, which numpy 2.5 dropped
    warnings.simplefilter("ignore")
    import numba
    from numba import cuda as theirs

    from glkernel import cuda as ours

    print(f"numba {numba.__version__}, {theirs.__file__}")
    jit, differences = numba.njit if on_cpu else theirs.jit, 0
    for groups, dtype in ((INTS, np.int64), (FLOATS, np.float64)):
        for cases in groups:
            expected = each(lambda some, dtype=dtype: evaluate(theirs, jit, some, dtype), cases)
            found = each(lambda some, dtype=dtype: evaluate(ours, ours.jit, some, dtype), cases)
            differences += report(cases, expected, found)
    results = [each(lambda some, cuda=cuda: update(cuda, some), ATOMICS) for cuda in (theirs, ours)]
    differences += report([line for _, line in ATOMICS], *results)
    print(f"{differences} differences")
    return int(differences > 0)


if __name__ == "__main__":
    sys.exit(main())
