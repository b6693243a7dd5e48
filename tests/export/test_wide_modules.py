"""Modules take and give every dtype, and change no number on the way."""

import gzip

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.altered_devices import DEVICES
from support.typescript import assert_type_checks

import glkernel as gk
from glkernel import _ir as ir
from glkernel import ops, thread

WIDE = [name for name in ir.ELEMENTS if name not in ("float32", "int32", "uint8", "bool")]


def numbers(dtype, *shape):
    rng, dtype = np.random.default_rng(0), np.dtype(dtype)
    if dtype.kind in "iu":
        return rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
    values = rng.normal(size=shape) + 1j * rng.normal(size=shape)
    return np.asarray(values if dtype.kind == "c" else values.real, dtype)


def assert_same(found, expected):
    assert_array_equal(found.astype("f2") if expected.dtype == "f2" else found, expected, strict=True)


@gk.kernel(precision="full")
def ending(a, last):
    return last if thread.x == 0 else a[thread.y, -thread.x]


@gk.kernel(precision="full")
def copy(a):
    return a[thread.index]


@gk.kernel(precision="full")
def given(value):
    return value


@pytest.mark.parametrize("dtype", WIDE)
def test_arrays_scalars_and_handles_of_every_dtype(visit, dtype):
    visit.profile = ("webgl1", "webgl1-minimal", "webgl2")[WIDE.index(dtype) % 3]
    a, last = numbers(dtype, 5, 67), numbers(dtype, 2)[1]
    visit.export(ending, a[:1, :1], last, shape=(1, 1))
    direct, chained, apart, empty, name = visit.run(
        """const options = { shape: a.shape }, first = ending(a, last, options);
        const handle = ending.launch(a, last, options), other = create_ending();
        const apart = other(handle, last, options);
        other.dispose();
        const empty = ending({ data: [], shape: [0, 3] }, last, { shape: [0, 3] });
        const chained = ending.launch(handle, last, options).read();
        return [first, chained, apart, empty, first.data.constructor.name];""",
        a=a,
        last=last,
    )
    expected = np.roll(a[:, ::-1], 1, axis=1)
    expected[:, 0] = a[:, 0] = last
    assert_same(direct, expected)
    assert_same(chained, a)
    assert_same(apart, a)
    assert empty.shape == (0, 3)
    assert (
        name
        == {"complex64": "Float32", "complex128": "Float64"}.get(
            dtype, "Big" * dtype.endswith("int64") + dtype.capitalize()
        )
        + "Array"
    )


def test_float16_where_the_browser_has_no_such_array(visit):
    sizes = np.arange(0x7C01, dtype=np.uint16).view(np.float16).astype(np.float32)
    ties = (sizes[:-2] + sizes[1:-1]) / 2
    a = np.concatenate([sizes, -ties, np.nextafter(ties, np.float32(0)), np.float32([65519, 65520, np.nan])])
    gk.export(copy, visit.page.folder / "halves.js", np.float16([1]), shape=1)
    found = visit.run(
        """const kept = Float16Array;
        delete globalThis.Float16Array;
        const create = await load("halves").finally(() => (globalThis.Float16Array = kept));
        return create()(a, { shape: a.shape });""",
        a=a,
    )
    with np.errstate(over="ignore"):
        assert_array_equal(found, np.float32(np.float16(a)), strict=True)


SEVEN = np.uint16(7)


@gk.kernel(precision="full")
def several(single, half, long, pair, count=2**62 + 1, small=SEVEN, z=1 - 2j):
    return single[0], half[0], long[0] + count, pair[0] + z, small


MISTAKES = {
    "0, Float64Array.of(0.1)": ("TypeError", "single was exported as float32, which would round 0.1"),
    "0, [0.1]": ("TypeError", "Pass a Float32Array"),
    "1, Uint16Array.of(15360)": ("TypeError", "not their bits"),
    "1, Float64Array.of(0.1)": ("TypeError", "would round 0.1"),
    "2, [2 ** 53 + 2]": ("RangeError", "Pass a BigInt"),
    "2, BigUint64Array.of(2n ** 63n)": ("RangeError", "out of range for int64"),
    "2, Float64Array.of(0.5)": ("TypeError", "long was exported as int64, but holds 0.5"),
    "2, ['1']": ("TypeError", "must hold numbers"),
    "3, { data: Float64Array.of(1), shape: [1] }": ("RangeError", "takes 2 real and imaginary parts"),
    "3, [2n ** 53n + 1n, 0]": ("TypeError", "would round"),
    "4, 2n ** 63n": ("RangeError", "count holds 9223372036854775808, which is out of range for int64"),
    "4, 2 ** 60": ("RangeError", "Pass a BigInt"),
    "4, NaN": ("TypeError", "holds NaN"),
    "5, -1": ("RangeError", "out of range for uint16"),
    "6, [1, 2, 3]": ("TypeError", "z must be a number or [real, imaginary]"),
    "6, null": ("TypeError", "must hold numbers"),
}


def test_defaults_conversions_and_mistakes(visit):
    examples = np.float32([1]), np.float16([1]), np.int64([1]), np.complex128([1])
    visit.export(several, *examples, shape=())
    results, *errors = visit.run(
        """const good = [Float64Array.of(0.5), Float16Array.of(0.25), Int32Array.of(-3), [1, 2]];
        const wrong = (at, value) =>
            thrown(() => several(...Object.assign([...good], { [at]: value }), { shape: [] }));
        return [several(...good, { shape: [] }), """
        + ", ".join(f"wrong({mistake})" for mistake in MISTAKES)
        + "];"
    )
    assert [result.item() for result in results] == [0.5, 0.25, 2**62 - 2, 2, 7]
    for error, (name, words) in zip(errors, MISTAKES.values(), strict=True):
        assert (error["name"], words in error["message"]) == (name, True), error


def test_single_precision_rounds_complex_input_and_honours_a_named_width(visit):
    @gk.kernel
    def mixed(z, x):
        return z[thread.x], np.float32(np.float64(x[thread.x]) + 1e-9 - x[thread.x])

    z, x = numbers("complex128", 37), np.float32(np.arange(37) % 3)
    visit.export(mixed, z, x, shape=37)
    rounded, rest = visit.run("return mixed(z, x, { shape: 37 });", z=z, x=x)
    assert_same(rounded, np.complex64(z))
    assert_allclose(rest, 1e-9, rtol=1e-4)


def test_a_pipeline_with_constants_reshapes_and_two_precisions(visit):
    captured = [numbers(dtype, 3) for dtype in ("int8", "float16", "uint32", "complex128")]
    single = gk.kernel(lambda a: a[thread.x])

    @gk.pipeline
    def run(a, n):
        flat = a.reshape(-1)
        constants = [gk.asarray(one, dtype=one.dtype) for one in captured]
        return (
            single.launch(flat, shape=flat.shape),
            copy.launch(flat, shape=flat.shape),
            n.reshape(-1),
            *constants,
        )

    a, n = numbers("float64", 5, 7), numbers("int16", 3, 8)
    visit.export(run, a[:2, :3], gk.asarray(n, dtype=n.dtype))
    expected = np.float32(a).ravel(), a.ravel(), n.ravel(), *captured
    for found, wanted in zip(visit.run("return run(a, n);", a=a, n=n), expected, strict=True):
        assert_same(found, wanted)


def test_an_operation_in_float64(visit):
    a = numbers("float64", 1009) + 1e6
    visit.export(gk.pipeline(lambda a: ops.sum(a, dtype=np.float64)), a, name="total")
    assert_allclose(visit.run("return total(a);", a=a), a.sum(), rtol=1e-12)


def test_a_pipelines_arithmetic_on_wide_scalars(visit):
    def formulas(n, m, z, x, h):
        return n * 3 + m, n / m, n >> 7, z * z + x, x / z, (z - 1j).conjugate(), -z.imag, z == x, h / 3

    calls = [
        (2**60 + 1, 2**53 + 1, 0.1 - 0.7j, 1e-200, np.float16(0.1)),
        (-(5**26) - 2, 3**37, 3 + 0j, 3.0, np.float16(-999)),
    ]
    run = gk.pipeline(lambda n, m, z, x, h: [given.launch(v, shape=()) for v in formulas(n, m, z, x, h)])
    visit.export(run, 1, 1, 1j, 1.0, np.float16(1), name="run")
    *results, error = visit.run(
        "return [...calls.map((call) => run(...call)), thrown(() => run(2n ** 62n, 1, 1, 1, 1))];",
        calls=calls,
    )
    for found, call in zip(results, calls, strict=True):
        assert [result.item() for result in found] == list(formulas(*call))
    assert (error["name"], "out of range for int64" in error["message"]) == ("RangeError", True)
    with pytest.raises(gk.CompileError, match="sqrt of a complex128 scalar"):
        visit.export(gk.pipeline(lambda z: given.launch(np.sqrt(z), shape=())), 1j, name="root")


@pytest.mark.parametrize(
    ("dtype", "spoil", "words"),
    [
        ("float64", r"/ gk_head\w*\(\w+ x\) ?\{/g, '$& return x;'", "float64 mul of"),
        ("float64", "/1\\.25/g, '1.2500001'", "scaled, in thread"),
        ("int64", r"/vec4 gk_lmul\(vec4 a, ?vec4 b\) ?\{/g, '$& a.w = 0.0;'", "int64 mul of"),
    ],
)
def test_known_answers_find_lost_bits(visit, dtype, spoil, words):
    @gk.kernel(precision="full")
    def scaled(a):
        return a[thread.x] * a[thread.x] * 1.25

    visit.profile = "webgl1-minimal"
    visit.export(scaled, np.ones(3, dtype), shape=3)
    error = visit.run(
        DEVICES + f"return thrown(() => create_scaled(rewriting((text) => text.replace({spoil}))));"
    )
    assert (error["name"], words in error["message"]) == ("DriverError", True), error


def test_only_a_module_that_needs_the_wide_code_has_it(tmp_path):
    gk.export(gk.kernel(lambda a: a[thread.x]), tmp_path / "narrow.js", np.ones(3), shape=3)
    gk.export(copy, tmp_path / "wide.js", np.ones(3), shape=3)
    narrow, wide = ((tmp_path / f"{name}.js").read_bytes() for name in ("narrow", "wide"))
    assert b"BigInt64Array" in wide and b"BigInt64Array" not in narrow
    assert len(gzip.compress(wide)) < 25_000


def test_the_declarations(tmp_path):
    gk.export(several, tmp_path / "several.js", np.float32([1]), np.float16([1]), [1], [1j], shape=())
    (tmp_path / "use.ts").write_text("""
        import create from "./several.js";

        const several = create(), options = { shape: [] };
        const [, half, long, pair, small] =
            several([1], [1], BigInt64Array.of(1n), [1, 2], 1n, 7, [0, 1], options);
        const data: [number, BigInt64Array, Float64Array, Uint16Array] =
            [half.data[0], long.data, pair.data, small.data];
        // @ts-expect-error
        several(BigInt64Array.of(1n), [1], [1], [1, 2], options);
        // @ts-expect-error
        several([1], [1], [1], [1, 2], 1, 7, [0, 1, 2], options);
        // @ts-expect-error
        several([1], [1], several.launch([1], [1], [1], [1, 2], options)[0], [1, 2], options);
    """)
    assert_type_checks(tmp_path / "use.ts")


def test_a_kernels_arithmetic_on_scalars_alone(visit):
    kernel = gk.kernel(lambda a, x, n: a[thread.x] * ((1 - x) / n), precision="full")
    a = np.float32([3, -0.5, 1.25])
    visit.export(kernel, a, 0.5, 3, shape=3, name="scaled")
    found = visit.run("return [7, 0].map((n) => scaled(a, 1 - 2 ** -40, n, { shape: 3 }));", a=a)
    assert_array_equal(found, [a * np.float32(2.0**-40 / 7), a * np.inf])
