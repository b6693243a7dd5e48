"""Every expression has the type that numba's typing context gives it, and the value that numba computes."""

import builtins
import itertools
import json
import math
import operator
import pickle
import re
from pathlib import Path

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError
from numba.np.numpy_support import as_dtype
from numpy.testing import assert_allclose, assert_array_equal

import glkernel as gk
from glkernel import cuda
from glkernel._compiler import frontend
from glkernel._compiler.frontend import arrays
from glkernel._ir.types import ELEMENTS
from glkernel.cuda._dialects.full import FullDialect
from glkernel.cuda._dialects.promotion import numba_type
from tests.cuda import against_numba

#: By the name that a kernel has for it: an element of each dtype, literals and the built-in ints.
OPERANDS = {f"x_{name}": numba.from_dtype(np.dtype(name)) for name in ELEMENTS if name != "float16"}
OPERANDS |= {"x_float16": numba.types.float16, "3": numba.types.literal(3), "0.5": numba.typeof(0.5)}
OPERANDS |= {"cuda.threadIdx.x": numba.int32, "cuda.grid(1)": numba.int64}
BINARY = {
    "+": operator.add, "*": operator.mul, "/": operator.truediv, "//": operator.floordiv, "%": operator.mod,
    "**": operator.pow, "&": operator.and_, "<<": operator.lshift, ">>": operator.rshift,
}  # fmt: skip
FUNCTIONS = {
    1: "abs int float complex round math.sqrt math.tan math.floor math.isnan math.degrees",
    2: "complex math.atan2 math.copysign math.pow",
}


class Observer(FullDialect):
    """Notes the type of whatever is given to `id`."""

    def begin(self, t):
        super().begin(t)
        self.seen = []

    def call(self, t, obj, args, kwargs):
        if obj is not id:
            return super().call(t, obj, args, kwargs)
        return self.seen.append(numba_type(t.kind(args[0])).dtype)


def assert_types(expected):
    lines = [f"x_{name} = {name}[0]" for name in ELEMENTS] + [f"id({text})" for text in expected]
    source = f"import math\nfrom glkernel import cuda\ndef kernel({', '.join(f'{n}' for n in ELEMENTS)}):\n"
    function = frontend.function_from_source(source + "".join(f"    {line}\n" for line in lines))
    types, observer = tuple(frontend.ArrayType(name, 1) for name in ELEMENTS), Observer(())
    frontend.translate(function, types, 1, precision="full", dialect=observer)
    assert expected and dict(zip(expected, observer.seen, strict=True)) == {
        text: as_dtype(numba.types.unliteral(found)).name for text, found in expected.items()
    }


def resolved(context, function, form, arity):
    """Those of the calls that numba allows, but for any on literals alone, which Python folds."""
    found = {}
    for names in itertools.product(OPERANDS, repeat=arity):
        try:
            signature = context.resolve_function_type(
                context.resolve_value_type(function), [OPERANDS[name] for name in names], {}
            )
        except (TypingError, NotImplementedError):  # The latter is from the CPU target, for a float16.
            continue
        if signature and not set(names) <= {"3", "0.5"}:
            found[form.format(*names)] = signature.return_type
    return found


@pytest.mark.parametrize("symbol", BINARY)
def test_binary_operators(context, symbol):
    assert_types(resolved(context, BINARY[symbol], f"{{}} {symbol} {{}}", 2))


@pytest.mark.parametrize(("symbol", "function"), [("-", operator.neg), ("~", operator.invert)])
def test_unary_operators(context, symbol, function):
    assert_types(resolved(context, function, f"{symbol}{{}}", 1))


@pytest.mark.parametrize(("arity", "name"), [(n, name) for n in FUNCTIONS for name in FUNCTIONS[n].split()])
def test_functions(context, arity, name):
    function = getattr(math if "." in name else builtins, name.removeprefix("math."))
    calls = resolved(context, function, f"{name}({', '.join(['{}'] * arity)})", arity)
    assert_types({text: found for text, found in calls.items() if arity == 1 or "x_complex" not in text})


def test_paths_meet_in_the_unified_type(context):
    pairs = itertools.product(OPERANDS, repeat=2)
    assert_types({f"{a} if x_bool else {b}": context.unify_types(OPERANDS[a], OPERANDS[b]) for a, b in pairs})


@pytest.fixture(scope="module")
def on_a_gpu():
    """numba's value, by the case and its type."""
    text = Path(__file__).with_name("numba_on_a_gpu.txt").read_text()
    lines = re.findall(r"^'(.*)' +(\w+) +(.*)", text, re.MULTILINE)
    return {
        (case.replace("\\n", "\n"), type): json.loads(value.replace("nan", "NaN"))
        for case, type, value in lines
    }


@pytest.mark.parametrize(
    ("kind", "cases", "dtype"),
    [
        *(("opengl", cases, np.int64) for cases in against_numba.INTS),
        *(("opengl", cases, np.float64) for cases in against_numba.FLOATS),
        ("minimal", against_numba.INTS[0] + against_numba.INTS[2] + against_numba.INTS[7], np.int64),
        ("webgl1", against_numba.FLOATS[0], np.float64),
    ],
)
def test_types_and_values_are_those_of_numba_on_a_gpu(open_device, monkeypatch, on_a_gpu, kind, cases, dtype):
    types, element = {}, arrays.element

    def storing(t, view, value):
        types[t.span.line] = numba_type(t.kind(value)).dtype
        return element(t, view, value)

    monkeypatch.setattr(arrays, "element", storing)
    with open_device(kind):
        found = against_numba.evaluate(cuda, cuda.jit, cases, dtype)
    expected = [(type, on_a_gpu[case, type]) for case, type in zip(cases, types.values(), strict=True)]
    # LLVM takes a float to fit its uint8, and so widens that again without cutting it to 8 bits.
    expected = [(type, value % 256 if type == "uint8" else value) for type, value in expected]
    assert against_numba.report(cases, expected, found) == 0


def test_atomics_are_those_of_numba_on_a_gpu(open_device, on_a_gpu):
    lines = [line for _, line in against_numba.ATOMICS]
    with open_device("opengl"):
        found = against_numba.update(cuda, against_numba.ATOMICS)
    expected = [(type, on_a_gpu[line, type]) for line, (type, _) in zip(lines, found, strict=True)]
    assert against_numba.report(lines, expected, found) == 0


def test_32_bits_would_not_be_enough(wide_device):
    @cuda.jit
    def kernel(seeds, words, n, ints, heights, deviations):
        i = cuda.grid(1)
        ints[0, i] = seeds[i] * 48271 % 2147483647
        ints[1, i] = np.uint32(words[i]) * np.uint32(2654435761)
        ints[2, i] = 1 << n
        total = squares = 0.0
        for height in heights[i]:
            total += height
            squares += height * height
        deviations[i] = math.sqrt(squares / 9 - (total / 9) ** 2)

    seeds, words = np.int32([123456789, 1, 2147483646]), np.array([4_000_000_007, 5, 2**31])
    heights = 4000 + 0.3 * np.random.default_rng(0).standard_normal((3, 9))
    ints, deviations = np.zeros((3, 3), np.uint64), np.zeros(3)
    kernel[1, 3](seeds, words, 40, ints, heights, deviations)
    assert ints.tolist() == [
        [seed * 48271 % 2147483647 for seed in seeds.tolist()],
        [word * 2654435761 for word in words.tolist()],
        [2**40] * 3,
    ]
    assert_allclose(deviations, heights.std(axis=1), rtol=1e-4)


def test_single_precision_and_pickles_of_both(default_device):
    def square(a, out):
        out[0] = a[0] * a[0]

    a, out = cuda.to_device(np.array([60_000])), cuda.to_device(np.array([0.0, 0.1]))
    kernels = pickle.loads(pickle.dumps([cuda.jit(square), cuda.jit(square, precision="single")]))
    for kernel, expected in zip(kernels * 2, [60_000**2, np.float32(60_000**2 - 2**32)] * 2, strict=True):
        kernel[1, 1](a, out)
        assert out.copy_to_host().tolist() == [expected, 0.1]


def test_every_dtype_passes_through_each_space(open_device):
    def kernel(table, source, argument, scalar):
        i, shared, local = cuda.grid(1), cuda.shared.array(3, source.dtype), cuda.local.array(2, source.dtype)
        local[i % 2] = source[i] if i else scalar
        shared[i] = local[i % 2]
        cuda.syncthreads()
        argument[i] = shared[table[i]]

    kernel = cuda.jit(kernel)
    for kind, dtype in zip(
        itertools.cycle(["minimal", "webgl1", "opengl"]), ["u4", "i8", "u8", "f8", "c8", "c16"]
    ):
        if np.dtype(dtype).kind in "iu":
            source = np.array([np.iinfo(dtype).max, np.iinfo(dtype).min, 2**31 + 1], dtype)
        else:
            source = (np.array([1 / 3, -1e-30, math.pi]) * (1 + 0.1j if "c" in dtype else 1)).astype(dtype)
        with open_device(kind):
            out = cuda.device_array(3, dtype)
            kernel[1, 3](np.int8([2, 1, 0]), cuda.to_device(source), out, source[0])
        assert_array_equal(out.copy_to_host(), source[::-1], strict=True)


def test_the_best_of_several_signatures_converts_the_arguments(default_device):
    @cuda.jit(["float32(float32)", "int8(uint32)"], device=True)
    def converted(x):
        return x

    @cuda.jit(["void(float32[:], float32, uint8)", numba.void(numba.float64[:], numba.float64, numba.int16)])
    def kernel(out, x, n):
        out[0], out[1], out[2], out[3] = x == 0.1, n, converted(n), converted(x) == 0.1

    for dtype, expected in ((np.float32, [0, 200, -56, 0]), (np.float64, [1, -312, -312, 0])):
        kernel[1, 1](out := np.zeros(4, dtype), 0.1, -312)
        assert out.tolist() == expected


def test_what_numba_makes_a_float_is_an_int_where_it_is_an_index(default_device):
    @cuda.jit
    def kernel(count, table, out):
        last = -1
        for k in range(count[0]):  # k is a uint64, so numba's `last` is a float64
            last = k
        out[0], out[1] = table[last], math.floor(table[0]) * 4

    out = np.zeros(2)
    kernel[1, 1](np.uint8([3]), np.array([1e300, 2, 3, 4]), out)
    assert out.tolist() == [3, 4e300]


def test_a_store_saturates_and_an_index_beyond_32_bits_raises(default_device):
    @cuda.jit
    def kernel(a, index, out):
        out[index[0]] = a[0]

    out = np.zeros(3, np.int32)
    kernel[1, 1](np.array([3e9]), np.array([2]), out)
    with pytest.raises(IndexError, match=r"index 4\S+ is out of bounds") as caught:
        kernel[1, 1](np.array([3.0]), np.array([2**32 + 1]), out)
    assert isinstance(caught.value, gk.KernelError) and out.tolist() == [0, 0, 2**31 - 1]
