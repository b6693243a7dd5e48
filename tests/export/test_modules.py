"""`gk.Module`: several functions with one runtime and one context."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glkernel as gk
from glkernel import thread

GRID = np.random.default_rng(3).integers(0, 64, (7, 11)).astype(np.float32) / 64


@gk.kernel
def scale(a, factor):
    return a[thread.y, thread.x] * factor


@gk.kernel
def grey(a):
    value = a[thread.y, thread.x]
    return [value, value, 1.0 - value]


@gk.pipeline
def dimmed(a):
    return grey.launch(scale.launch(a, 0.5, shape=a.shape), shape=a.shape)


def test_functions_share_a_runtime_and_their_arrays(page):
    module = gk.Module()
    module.add(scale, GRID, 1.0)
    module.add(scale, GRID.astype(np.int32), 1, name="$whole")
    module.add(dimmed, GRID)
    module.save(page.folder / "several.js")
    twice, whole, painted, contexts = page.run(
        """
        const { scale, $whole, dimmed, gl, dispose } = (await load("several"))();
        const doubled = scale.launch(grid, 2);
        dimmed.draw(doubled);
        const data = new Uint8Array(7 * 11 * 4);
        gl.bindFramebuffer(gl.FRAMEBUFFER, null);
        gl.readPixels(0, 0, 11, 7, gl.RGBA, gl.UNSIGNED_BYTE, data);
        const whole = await $whole.run({ data: [3, -4], shape: [1, 2] }, 5);
        const contexts = new Set([gl, scale.gl, dimmed.gl]).size;
        const results = [await doubled.readAsync(), whole, { data, shape: [7, 11, 4] }, contexts];
        dispose();
        return results;
        """,
        grid=GRID,
    )
    assert_array_equal(twice, 2 * GRID)
    assert_array_equal(whole, [[15, -20]])
    assert_allclose(painted[::-1], 255 * np.stack([GRID, GRID, 1 - GRID, GRID**0], axis=-1), atol=0.51)
    assert contexts == 1


@pytest.mark.parametrize(
    ("name", "error", "words"),
    [
        (None, ValueError, "already has a function named 'scale'"),
        ("dispose", ValueError, "reserved in the object"),
        ("then", ValueError, "reserved in the object"),
        ("class", ValueError, "reserved in JavaScript"),
        ("two words", ValueError, "not a JavaScript identifier"),
        ("", ValueError, "not a JavaScript identifier"),
        (3, TypeError, "must be a str"),
    ],
)
def test_a_name_that_cannot_be_used(name, error, words):
    module = gk.Module()
    module.add(scale, GRID, 1.0)
    with pytest.raises(error, match=words):
        module.add(scale, GRID, 1.0, name=name)


def test_mistakes_write_nothing(tmp_path):
    with pytest.raises(ValueError, match="webgl1-minimal"):
        gk.Module("webgl3")
    with pytest.raises(ValueError, match="empty"):
        gk.Module().save(tmp_path / "empty.js")
    with pytest.raises(TypeError, match="@gk.kernel"):
        gk.Module().add(print)
    assert not list(tmp_path.iterdir())


@gk.kernel
def glass(order, alphas):
    return [1.0, 0.5, 0.0, alphas[order[thread.x]]]


@gk.kernel
def tinted(alpha):
    return [1.0, thread.x / 8, thread.y / 4, alpha]


@pytest.fixture(scope="module")
def painters(page):
    module = gk.Module()
    module.add(tinted, 1.0, shape=(3, 5))
    module.add(scale, GRID, 1.0)
    module.save(page.folder / "painters.js")
    gk.export(glass, page.folder / "glass.js", np.int32([0]), GRID[0], shape=(1, 1))
    return page


def test_one_function_waits_for_faults_unless_it_has_onerror(painters):
    at_once, late, heard, logged = painters.run("""
        const create = await load("glass"), heard = [], logged = [], { error: log } = console;
        const [plain, listening] = [create(), create(null, { onerror: (error) => heard.push(error.thread) })];
        const draw = (kernel) => thrown(() => kernel.draw([0, 1], [1], { shape: [1, 2] })).name;
        console.error = (error) => logged.push(error.thread);
        const names = [draw(plain), draw(listening)];
        plain.launch([0, 0, 1], [1], { shape: [1, 3] }).dispose();
        while (!heard.length || !logged.length) await new Promise((resolve) => setTimeout(resolve, 5));
        [plain, listening].forEach((kernel) => kernel.dispose());
        console.error = log;
        return [...names, heard, logged];
    """)
    assert (at_once, late) == ("KernelError", "nothing was thrown")
    assert (heard, logged) == ([[0, 1]], [[0, 2]])


def test_a_canvas_is_taken_over_unless_it_has_a_context(painters):
    (ours, straight), (theirs, multiplied) = painters.run("""
        const create = await load("painters"), canvases = [0, 1].map(() => document.createElement("canvas"));
        canvases[1].getContext("webgl");
        return canvases.map((canvas) => {
            const { tinted, gl, dispose } = create(canvas), data = new Uint8Array(60), { getParameter } = gl;
            let queries = 0;
            gl.getParameter = (name) => (queries++, getParameter.call(gl, name));
            tinted.draw(0.5, { shape: [3, 5] });
            gl.bindFramebuffer(gl.FRAMEBUFFER, null);
            gl.readPixels(0, 0, 5, 3, gl.RGBA, gl.UNSIGNED_BYTE, data);
            dispose();
            return [queries, { data, shape: [3, 5, 4] }];
        });
    """)
    y, x = np.mgrid[:3, :5]
    expected = 255 * np.stack([x**0, x / 8, y / 4, 0 * x + 0.5], axis=-1)[::-1]
    assert (ours, theirs > 0) == (0, True)
    assert_allclose(straight, expected, atol=0.51)
    assert_allclose(multiplied, expected * [0.5, 0.5, 0.5, 1], atol=0.51)


def test_each_function_is_disposed_alone_and_the_context_goes_with_the_last(painters):
    disposed, result, interrupted, lost = painters.run("""
        const { tinted, scale, gl } = (await load("painters"))(), one = { data: [3], shape: [1, 1] };
        tinted.dispose();
        const results = [thrown(() => tinted.draw(1)).message, scale(one, 2)], late = scale.run(one, 2);
        scale.dispose();
        return [...results, await late.catch((error) => error.message), gl.isContextLost()];
    """)
    assert [disposed, interrupted] == ["dispose() has been called"] * 2
    assert_array_equal(result, [[6]])
    assert lost


def test_run_does_not_ask_about_a_shader_that_is_still_compiling(painters):
    """SwiftShader has no KHR_parallel_shader_compile, so this context pretends to, and is slow."""
    early, polls, result = painters.run(
        """
        const gl = document.createElement("canvas").getContext("webgl"), asked = new Map();
        const { getExtension, getProgramParameter } = gl, parallel = { COMPLETION_STATUS_KHR: 0x91b1 };
        gl.getExtension = (name) => (/parallel/.test(name) ? parallel : getExtension.call(gl, name));
        const { scale, dispose } = (await load("painters"))(gl);
        let early = 0;
        gl.getProgramParameter = (program, name) => {
            const count = asked.get(program) ?? 0;
            if (name === parallel.COMPLETION_STATUS_KHR) return asked.set(program, count + 1) && count >= 3;
            early += count <= 3;
            return getProgramParameter.call(gl, program, name);
        };
        const result = await scale.run(grid, 2);
        dispose();
        return [early, asked.size, result];
        """,
        grid=GRID,
    )
    assert (early, polls > 0) == (0, True)
    assert_array_equal(result, 2 * GRID)


def test_a_texture_holds_floats_exactly_or_is_refused(painters):
    copy, refused = painters.run(
        """
        const create = await load("painters"), { scale, gl, dispose } = create();
        const texture = scale.launch(grid, -1e20).texture(), data = new Float32Array(308);
        gl.bindFramebuffer(gl.FRAMEBUFFER, gl.createFramebuffer());
        gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
        gl.readPixels(0, 0, 11, 7, gl.RGBA, gl.FLOAT, data);
        dispose();
        const bare = document.createElement("canvas").getContext("webgl");
        bare.getExtension = () => null;
        return [{ data, shape: [7, 11, 4] }, thrown(create(bare).scale.launch(grid, 1).texture)];
        """,
        grid=GRID,
    )
    assert_array_equal(copy, np.stack([GRID * np.float32(-1e20)] * 3 + [GRID**0], axis=-1))
    assert (refused["name"], "uint8" in refused["message"]) == ("LimitError", True)
