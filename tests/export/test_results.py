"""Exported modules compute what numpy does, on every kind of device."""

import math

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import glkernel as gk
from glkernel import thread

RNG = np.random.default_rng(4)


def floats(*shape):
    return RNG.uniform(-1, 1, shape).astype(np.float32)


@gk.kernel
def matmul(a, b):
    total = 0.0
    for k in range(a.shape[1]):
        total += a[thread.y, k] * b[k, thread.x]
    return total


@gk.kernel
def scale(a, factor=2.0, offsets=(0.0, 0)):
    return a[thread.x] * factor + offsets[0] + offsets[1]


def test_a_tiny_example_serves_any_size(any_visit):
    any_visit.export(matmul, floats(2, 3), floats(3, 2), shape=(2, 2))
    sizes = [
        (1, 1, 1),
        (17, 5, 101),
        (128, 64, 256),
        (131, 67, 257),
        (2, 3, 20011),
        (3, 0, 2),
        (0, 2, 3),
        (3, 2, 0),
    ]
    pairs = [(floats(m, k), floats(k, n)) for m, k, n in sizes]
    results = any_visit.run(
        "return pairs.map(([a, b]) => matmul(a, b, { shape: [a.shape[0], b.shape[1]] }));", pairs=pairs
    )
    for (a, b), result in zip(pairs, results, strict=True):
        assert result.shape == (len(a), b.shape[1])
        assert_allclose(result, a.astype(float) @ b, atol=1e-5)


def test_the_module_chooses_its_route(any_visit, request):
    any_visit.export(scale, floats(3), shape=3)
    weak = request.node.callspec.id in ("no-extensions", "minimal")
    expected = "RGBA8, float integers" if weak else "float textures, int integers"
    assert any_visit.run("return scale.route;") == expected


def test_float_textures_that_do_not_work_are_not_used(visit):
    visit.export(scale, floats(3), shape=3)
    route, result = visit.run("""
        const gl = hiding(/nothing/), readPixels = gl.readPixels.bind(gl);
        gl.readPixels = (...args) => args[5] === gl.FLOAT ? gl.enable(0) : readPixels(...args);
        const kernel = create_scale(gl);
        return [kernel.route, kernel([1, 2, 3], { shape: 3 })];
    """)
    assert route == "RGBA8, float integers"
    assert_array_equal(result, [2, 4, 6])


def test_floats_are_copied_bit_for_bit(each_visit):
    @gk.kernel
    def reverse(a):
        return a[-1 - thread.x]

    a = RNG.integers(0, 2**32, 10007, dtype=np.uint32).view(np.float32)
    a[np.abs(a) < np.finfo(np.float32).tiny] = 0
    a[:4] = np.inf, -np.inf, np.nan, np.finfo(np.float32).max
    each_visit.export(reverse, a[:3], shape=3)
    assert_array_equal(each_visit.run("return reverse(a, { shape: a.shape });", a=a), a[::-1])


def test_every_dtype_in_and_out(any_visit):
    @gk.kernel
    def mixed(f, i, u, b, n, flag):
        at = thread.index
        return f[at] * 2.0, i[at] // n, np.uint8(255 - u[at]), b[at] != flag, f[at] + 1.0

    shape = (3, 5, 17)
    f, i = floats(*shape), RNG.integers(-99999, 99999, shape, dtype=np.int32)
    u, b = RNG.integers(0, 256, shape, dtype=np.uint8), floats(*shape) > 0
    any_visit.export(mixed, f, i, u, b, 1, False, shape=shape)
    results = any_visit.run("return mixed(...args, -7, true, { shape: [3, 5, 17] });", args=[f, i, u, b])
    assert [result.dtype.name for result in results] == ["float32", "int32", "uint8", "uint8", "float32"]
    for result, expected in zip(results, (f * 2, i // -7, 255 - u, ~b, f + 1), strict=True):
        assert_array_equal(result, expected)


def test_lists_give_a_trailing_axis_and_maths_is_accurate(each_visit):
    @gk.kernel
    def waves(a):
        return [math.sin(a[thread.x]), math.log(2.0 + a[thread.x]), thread.x]

    a = floats(101)
    each_visit.export(waves, a, shape=1)
    expected = np.stack([np.sin(a.astype(float)), np.log((2 + a).astype(float)), np.arange(101)], axis=1)
    assert_allclose(each_visit.run("return waves(a, { shape: 101 });", a=a), expected, rtol=1e-6)


def test_scalars_defaults_and_plain_arrays(visit):
    visit.export(scale, floats(3), shape=3)
    results = visit.run("""return [
        scale([1, 2, 3], { shape: 3 }),
        scale(Float64Array.of(1, 2), -Infinity, { shape: [2] }),
        scale(Float32Array.of(9, 1, 2, 3, 4).subarray(1), undefined, [0.5, 10], { shape: 4 }),
    ];""")
    assert [list(result) for result in results] == [[2, 4, 6], [-np.inf] * 2, [12.5, 14.5, 16.5, 18.5]]


def test_handles_chain_and_stay_unchanged(each_visit):
    each_visit.export(scale, floats(3), shape=3)
    first, last, textures = each_visit.run("""
        const first = scale.launch([0, 1, 2, 3, 4], 1, { shape: 5 });
        let x = scale.launch(first, 1, { shape: 5 }), textures = 0;
        const createTexture = scale.gl.createTexture.bind(scale.gl);
        scale.gl.createTexture = () => (textures++, createTexture());
        for (let i = 0; i < 200; i++) {
            const next = scale.launch(x, 1, [0, 1], { shape: 5 });
            x.dispose();
            x = next;
        }
        return [first.read(), x.read(), textures];
    """)
    assert_array_equal(first, np.arange(5))
    assert_array_equal(last, np.arange(5) + 200)
    assert textures < 40


def test_modules_take_each_others_handles(visit):
    visit.export(scale, floats(3), shape=3)
    *results, uploads = visit.run("""
        const neighbour = create_scale(scale.gl), stranger = create_scale(hiding(/./));
        const x = scale.launch([1, 2, 3], { shape: 3 });
        neighbour([0, 0, 0], { shape: 3 }); // a variant's first call uploads the input of its known answers
        let uploads = 0;
        const upload = scale.gl.texSubImage2D.bind(scale.gl);
        scale.gl.texSubImage2D = (...args) => (uploads++, upload(...args));
        return [neighbour(x, 10, { shape: 3 }), stranger(x, 10, { shape: 3 }), uploads];
    """)
    assert_array_equal(results, [[20, 40, 60]] * 2)
    assert uploads == 0


def test_loops_far_longer_than_the_first_allowance(each_visit):
    @gk.kernel
    def count(limits):
        n = 0
        while n * 2 + 1 < limits[thread.x]:
            n += 1
        return n

    limits = RNG.integers(0, 100, 5003, dtype=np.int32)
    limits[[7, 4001]] = 10_000, 200_001
    each_visit.export(count, limits, shape=1)
    assert_array_equal(each_visit.run("return count(limits, { shape: 5003 });", limits=limits), limits // 2)


def test_results_that_look_like_the_sentinels_are_no_faults(visit):
    @gk.kernel
    def gather(a, order):
        return a[order[thread.x]]

    sentinels = np.float32([167, 27, 227, 89, 61, 211, 13, 181]) / 256
    order = np.arange(64, dtype=np.int32) % 8
    visit.export(gather, sentinels, order, shape=1)
    results = visit.run(
        """const held = gather.launch(sentinels, order, { shape: 64 });
        return [gather(held, order, { shape: 64 }), held.read()];""",
        sentinels=sentinels,
        order=order,
    )
    assert_array_equal(results, [sentinels[order]] * 2)


@gk.kernel
def walk(seeds, steps):
    value, rises = seeds[thread.y, thread.x], 0
    for _ in range(steps):
        following = value * 69069 + 1
        value, rises = following, rises + (following > value)
        assert value != 69070
    return value, min(max(rises, 0), 1000), [rises * 0.5, rises * 2.0]


def test_ints_from_a_loop_are_the_same_read_at_once_or_from_a_handle(visit):
    visit.export(walk, np.full((3, 3), 5, np.int32), 9, shape=(3, 3))
    for shape in (131, 4099), (3, 5):
        values = seeds = RNG.integers(2, 2**31, shape, np.int32)
        rises = 0
        for _ in range(67):
            values, before = values * np.int32(69069) + np.int32(1), values
            rises += values > before
        direct, kept, draws = visit.run(
            """
            const options = { shape: seeds.shape }, drawArrays = walk.gl.drawArrays.bind(walk.gl);
            walk(seeds, 67, options);
            const draws = [0];
            walk.gl.drawArrays = (...args) => (draws[0]++, drawArrays(...args));
            const direct = walk(seeds, 67, options);
            draws.unshift(0);
            return [direct, walk.launch(seeds, 67, options).map((handle) => handle.read()), draws];
            """,
            seeds=seeds,
        )
        for results in direct, kept:
            for result, expected in zip(results, (values, rises, rises[..., None] * [0.5, 2]), strict=True):
                assert_array_equal(result, expected)
            assert results[0].dtype == results[1].dtype == np.int32
        assert draws[1] < draws[0] or shape == (3, 5)


def test_a_fault_in_a_loop_of_ints_is_thrown(visit):
    visit.export(walk, np.full((3, 3), 5, np.int32), 9, shape=(3, 3))
    seeds = np.full((131, 2053), 5, np.int32)
    seeds[101, 2050] = 1
    script = "try { walk(seeds, 9, { shape: seeds.shape }); } catch (error) { return error.thread; }"
    assert visit.run(script, seeds=seeds) == [101, 2050]
