"""`create` puts known answers to the device. The faulty devices here are sound ones with altered shaders."""

import inspect
import math
import os

import numpy as np
import pytest
from fuzz.generator import generate
from fuzz.judge import PRELUDE
from numpy.testing import assert_array_equal
from support.altered_devices import DEVICES

import glkernel as gk
from glkernel import thread
from glkernel._export import module as exporter

PROGRAMS = int(os.environ.get("FUZZ_EXPORTS", 3))
VECTOR = np.zeros(3, np.float32)
VALUES = np.random.default_rng(3).integers(1, 99, 4099).astype(np.float32) / 4


@gk.kernel
def scaled(a):
    return 1.25 * a[thread.x]


@gk.kernel
def halved(a):
    return 0.5 * a[thread.x]


def test_wrong_on_the_first_route_is_right_by_the_next(visit):
    for visit.profile in ("webgl1", "webgl2"):
        visit.export(scaled, VECTOR, shape=3)
        first, second, result = visit.run(
            DEVICES
            + """const kernel = create_scaled(spoilt((text) => !text.includes("gk_encode_float"), kind));
            return [scaled.route, kernel.route, kernel(a, { shape: a.shape })];""",
            a=VALUES,
            kind=visit.profile.replace("1", ""),
        )
        assert (first.split(",")[0], second.split(",")[0]) == ("float textures", "RGBA8")
        assert_array_equal(result, 1.25 * VALUES)


@pytest.mark.parametrize("profile", ["webgl1", "webgl1-minimal", "webgl2"])
def test_wrong_on_every_route_throws_and_leaves_the_context_usable(visit, profile):
    visit.profile = profile
    visit.export(scaled, VECTOR, shape=3)
    visit.export(halved, VECTOR, shape=3)
    error, renderer, bound, result = visit.run(
        DEVICES
        + """const gl = spoilt(() => true, kind), texture = gl.createTexture();
        gl.bindTexture(gl.TEXTURE_2D, texture);
        const error = thrown(() => create_scaled(gl));
        const named = plain ? gl.RENDERER
            : gl.getExtension("WEBGL_debug_renderer_info").UNMASKED_RENDERER_WEBGL;
        const bound = gl.getParameter(gl.TEXTURE_BINDING_2D) === texture;
        return [error, gl.getParameter(named), bound, create_halved(gl)([3], { shape: 1 })];""",
        kind="webgl2" if profile == "webgl2" else "webgl",
        plain=profile == "webgl1-minimal",
    )
    assert error["name"] == "DriverError"
    assert error["message"].startswith(f"{renderer} is wrong about scaled, in thread (0): the device gives ")
    found, wanted = (float(part.split()[-1]) for part in error["message"].split(", ")[-2:])
    assert found / wanted == pytest.approx(1.5 / 1.25)
    assert bound
    assert_array_equal(result, [1.5])


def test_a_shader_that_is_rejected_or_draws_nothing_rules_out_its_route(visit):
    visit.export(scaled, VECTOR, shape=3)
    routes = visit.run(
        DEVICES
        + """const first = (text) => text.includes("1.25") && !text.includes("gk_encode_float");
        return ["void main() { ?", "void main() { if (gk_special.x > 0.0) discard;"].map((start) =>
            rewriting((text) => (first(text) ? text.replace("void main() {", start) : text)),
        ).map((gl) => create_scaled(gl).route);"""
    )
    assert routes == ["RGBA8, float integers"] * 2


def test_a_wrong_tuned_variant_is_passed_over(visit):
    @gk.kernel
    def matmul(a, b):
        total = 0.0
        for k in range(a.shape[1]):
            total += a[thread.y, k] * b[k, thread.x]
        return 1.25 * total

    a, b = np.resize(VALUES, (131, 131)), np.resize(VALUES[::-1], (131, 131))
    visit.export(matmul, a[:2, :2], b[:2, :2], shape=(2, 2))
    result, spoiled = visit.run(
        DEVICES
        + """let spoiled = 0;
        const tiled = (text) => text.includes("gl_FragData[3]") && text.includes("1.25") && ++spoiled;
        return [create_matmul(spoilt(tiled))(a, b, { shape: [131, 131] }), spoiled];""",
        a=a,
        b=b,
    )
    assert spoiled == 1
    assert_array_equal(result, 1.25 * (a @ b))


def test_every_kernel_of_a_pipeline_has_answers(visit):
    @gk.pipeline
    def both(a):
        return halved.launch(scaled.launch(halved.launch(a, shape=len(a)), shape=len(a)), shape=len(a))

    visit.export(both, VECTOR)
    error = visit.run(DEVICES + "return thrown(() => create_both(spoilt(() => true)));")
    assert (error["name"], "wrong about scaled" in error["message"]) == ("DriverError", True)


@gk.kernel
def gathered(table, where):
    return 1.25 * table[where[thread.x]]


@gk.kernel
def picky(a, n):
    assert 1000 < n < 1003 and a[thread.x] > 500.0
    return 1.25 * a[thread.x] + n


@gk.kernel
def windowed(a):
    return 1.25 * (a[thread.y, thread.x] + a[thread.y + 9, thread.x + 9])


@gk.kernel
def collatz(start):
    n, steps = start[thread.x], 0
    while n != 1:
        n, steps = 3 * n + 1 if n % 2 else n // 2, steps + 1
    return 1.25 * steps


@pytest.mark.parametrize(
    ("kernel", "examples", "shape"),
    [
        (gathered, (VECTOR, np.int32([7, 7, 7])), 3),
        (picky, (VECTOR, 0), 3),
        (windowed, (np.broadcast_to(np.float32(0), (6000, 6000)),), (6000, 6000)),
        (collatz, (np.int32([0]),), 1),
    ],
    ids=["stray", "refused", "huge", "endless"],
)
def test_the_examples_need_not_be_a_good_call(visit, kernel, examples, shape):
    visit.profile = "webgl1-minimal"
    visit.export(kernel, *examples, shape=shape, name="kernel")
    assert (
        visit.run(DEVICES + "return thrown(() => create_kernel(spoilt(() => true)));")["name"]
        == "DriverError"
    )


def test_the_examples_values_are_not_published(tmp_path, monkeypatch):
    @gk.kernel
    def shifted(a, by):
        return a[thread.x] + by

    build_plan, plans = exporter.build_plan, []
    monkeypatch.setattr(exporter, "build_plan", lambda *args: plans.append(build_plan(*args)) or plans[-1])
    gk.export(shifted, tmp_path / "blank.js", VECTOR, 0.0, shape=3)
    gk.export(shifted, tmp_path / "private.js", VALUES[:3], 271828.0, shape=3)
    assert plans[0]["tests"] == plans[1]["tests"]
    assert "271828" not in (tmp_path / "private.js").read_text()


def test_a_kernel_with_no_answers_is_exported_with_a_warning(visit):
    @gk.kernel
    def strict(a):
        assert a[0] * a[0] == 1522756.0
        return a[thread.x]

    with pytest.warns(UserWarning, match="cannot test strict"):
        visit.export(strict, VECTOR, shape=3)
    assert_array_equal(visit.run("return strict([1234, 5], { shape: 2 });"), [1234, 5])


def test_fast_math_stops_only_the_kernels_that_it_breaks(visit):
    @gk.kernel
    def above(a, b):
        return a[thread.x] ** b[thread.x] > 1024.0

    visit.export(above, VECTOR, VECTOR, shape=3)
    visit.export(scaled, VECTOR, shape=3)
    error, result = visit.run(
        DEVICES
        + "return [thrown(() => create_above(fastMath())), create_scaled(fastMath())(a, { shape: 4099 })];",
        a=VALUES,
    )
    assert error["name"] == "DriverError"
    assert_array_equal(result, 1.25 * VALUES)


def test_an_operation_is_tried_even_if_the_results_hide_it(visit):
    @gk.kernel
    def beyond(a):
        return math.exp(a[thread.x]) > 1e9

    visit.export(beyond, VECTOR, shape=3)
    error = visit.run(
        DEVICES
        + r"""const lazy = (text) => text.replace(/ gk_exp4?\(\w+ x\) ?\{/g, "$& x *= 1.0001;");
        return thrown(() => create_beyond(rewriting(lazy)));"""
    )
    assert "wrong about exp of 2" in error["message"]


def test_without_nan_a_kernel_runs_unless_it_relies_on_it(visit):
    @gk.kernel
    def cleaned(a):
        return 0.5 if math.isnan(a[thread.x]) else a[thread.x]

    @gk.kernel
    def logarithm(a):
        return math.log(a[thread.x])

    @gk.kernel
    def nearest(a, to):
        best = math.inf
        for i in range(len(a)):
            best = min(best, math.sqrt((a[i] - to * thread.x) ** 2))
        return int(best)

    visit.export(cleaned, VECTOR, shape=3)
    visit.export(logarithm, VECTOR, shape=3)
    visit.export(nearest, VECTOR, 1.0, shape=3)
    route, result, *errors = visit.run(
        DEVICES
        + """const kernel = create_nearest(noNaN());
        return [
            kernel.route,
            kernel([1.5, 20], 4, { shape: 7 }),
            thrown(() => kernel([1.5, NaN], 4, { shape: 7 })),
            thrown(() => kernel([1.5, 20], NaN, { shape: 7 })),
            thrown(() => create_cleaned(noNaN())),
            thrown(() => create_logarithm(noNaN())),
        ];"""
    )
    assert route.startswith("float textures") and route.endswith(", no NaN")
    assert_array_equal(result, np.abs(np.subtract.outer([1.5, 20], 4 * np.arange(7))).min(0).astype(int))
    assert [(error["name"], "NaN" in error["message"]) for error in errors[:2]] == [("DriverError", True)] * 2
    assert [error["name"] for error in errors[2:]] == ["DriverError"] * 2


@pytest.mark.parametrize("profile", ["webgl1", "webgl1-minimal"])
def test_with_16_bit_coordinates_results_are_right_or_refused(visit, profile):
    @gk.kernel
    def place():
        return [thread.x / 4, thread.y / 4, 0.0]

    @gk.kernel
    def numbered():
        return 8192 * thread.y + thread.x

    visit.profile = profile
    visit.export(numbered, shape=(1, 1))
    visit.export(place, shape=(1, 1))
    route, wide, tall, *errors = visit.run(
        DEVICES
        + """const kernel = create_numbered(halfCoordinates());
        return [
            kernel.route,
            kernel({ shape: [17, 2053] }),
            kernel({ shape: [1031, 17] }),
            thrown(() => kernel({ shape: [1031, 2053] })),
            thrown(() => create_place(halfCoordinates()).draw({ shape: [3, 2053] })),
        ];"""
    )
    assert route.endswith("textures up to 1024")
    for result in (wide, tall):
        y, x = np.indices(result.shape)
        assert_array_equal(result, 8192 * y + x)
    assert [error["name"] for error in errors] == ["LimitError"] * 2


@gk.kernel
def rarely(a):
    x = 0.1 + 0.8 * (a[thread.x] * 0.37 % 1.0)
    for _ in range(5 * thread.x):
        x = 3.99 * x * (1.0 - x)
    return x > 0.997, x


@gk.kernel
def cancelling(a):
    x = a[thread.x] * 1.1 + 4000.0
    return x * x - (x - 0.001) * (x + 0.001), a[thread.x]


def test_other_rounding_is_no_alarm(visit):
    """These devices each round products their own way, by at most one unit in the last place."""
    visit.profile = "webgl2"
    visit.export(rarely, VECTOR, shape=3)
    visit.export(cancelling, VECTOR, shape=3)
    routes, altered = visit.run(
        DEVICES
        + r"""let altered = 0;
        const nudging = (from, to) =>
            rewriting((text) => text.replaceAll(from, () => (altered++, to)), "webgl2");
        const kernels = [
            ...["3.9899998", "3.9900002"].map((to) => create_rarely(nudging("3.99", to))),
            create_cancelling(nudging("1.1", "1.1000001")),
        ];
        return [kernels.map(({ route }) => route.split(",")[0]), altered];"""
    )
    assert altered >= 3
    assert routes == ["float textures"] * 3


def test_ints_beyond_float_integers_are_no_alarm_and_are_tested_where_they_fit(visit):
    @gk.kernel
    def xorshift(seeds):
        s = seeds[thread.x]
        s ^= (s & 0x3FFFF) << 13
        return s ^ s >> 17

    visit.profile = "webgl2"
    visit.export(xorshift, np.int32([0]), shape=1)
    error = visit.run(
        DEVICES
        + """const gl = rewriting((text) => text.replaceAll("262143", "131071"), "webgl2");
        return thrown(() => create_xorshift(gl));"""
    )
    assert error["name"] == "DriverError"
    visit.profile = "webgl1-minimal"
    visit.export(xorshift, np.int32([0]), shape=1)
    assert_array_equal(visit.run("return xorshift([3], { shape: 1 });"), [3 ^ 3 << 13])


@pytest.mark.filterwarnings("ignore:the module")
def test_no_variant_of_a_random_program_raises_an_alarm(page, monkeypatch):
    """`create` would hide a false alarm by taking another variant or route, so here it has no other."""
    build_plan, answers = exporter.build_plan, []

    def strict_plan(*args):
        plan = build_plan(*args)
        tier = plan["tiers"][-(seed % 2)]
        own, *rest = tier["kernels"]
        tier["kernels"] = [{"variants": [variant]} for variant in own["variants"]] + rest
        plan["formulas"][:1] *= len(own["variants"])
        answers.extend(answer for test in plan["tests"] for answer in test["values"])
        return plan | {"tiers": [tier], "tests": [test | {"required": True} for test in plan["tests"]]}

    monkeypatch.setattr(exporter, "build_plan", strict_plan)
    for seed in range(PROGRAMS):
        case = generate(seed)
        print(seed, case)
        kernel = gk.from_source(PRELUDE + case.source, checks=case.checks, max_iterations=1000)
        offered = case.arguments(*case.calls[0])
        examples = [offered[name] for name in inspect.signature(kernel.__wrapped__).parameters]
        profile = ("webgl1", "webgl1", "webgl2")[seed % 3]
        gk.export(
            kernel, page.folder / f"random{seed}.js", *examples, shape=case.calls[0][0], profile=profile
        )
        page.run(f"(await load('random{seed}'))().dispose();")
    assert len(answers) > 20 * PROGRAMS
