"""Modules that share a context with each other or with the page, and outlive a part of it."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import glkernel as gk
from glkernel import thread

LONG = np.arange(10_007, dtype=np.float32)
OPENING = """
const create = await load("sharing"), canvas = document.createElement("canvas"), shape = [1, 1];
const event = (target, name) => new Promise((resolve) => target.addEventListener(name, resolve));
"""


@gk.kernel
def double(a):
    return 2 * a[thread.x]


@gk.kernel
def shade(image):
    return [image[thread.y, thread.x, 0], 0.0, 1.0]


@gk.pipeline
def unchanged(a):
    return a


@pytest.fixture(scope="module")
def run(page):
    module = gk.Module()
    module.add(double, LONG)
    module.add(shade, np.zeros((1, 1, 4), np.float32), shape=(1, 1))
    module.add(unchanged, LONG)
    module.save(page.folder / "sharing.js")
    return lambda body, **given: page.run(OPENING + body, **given)


def test_a_taken_array_outlives_the_module_that_made_it(run):
    later, kept, deleted = run(
        """
        const first = create(), { gl } = first, second = create(gl), handle = first.double.launch(long);
        const later = second.double.run(handle), kept = second.unchanged.launch(handle);
        handle.dispose();
        first.dispose();
        const results = [await later, kept.read()];
        let deleted = 0;
        gl.deleteTexture = () => deleted++;
        kept.dispose();
        return [...results, deleted];
        """,
        long=LONG,
    )
    assert_array_equal([later, kept], [4 * LONG, 2 * LONG])
    assert deleted == 1


def test_a_context_that_a_disposed_module_made_is_restored_for_the_next(run):
    interrupted, prevented, result = run(
        """
        const first = create(), { gl } = first, second = create(gl);
        const control = gl.getExtension("WEBGL_lose_context"), lost = event(gl.canvas, "webglcontextlost");
        first.dispose();
        const interrupted = second.double.run(long).catch((error) => error.lost);
        control.loseContext();
        if (!(await lost).defaultPrevented) return [null, false, null];
        await new Promise((resolve) => setTimeout(resolve));
        control.restoreContext();
        await event(gl.canvas, "webglcontextrestored");
        return [await interrupted, true, await second.double.run(long)];
        """,
        long=LONG,
    )
    assert (prevented, interrupted) == (True, True)
    assert_array_equal(result, 2 * LONG)


def test_a_canvas_in_use_keeps_its_state_whatever_its_context(run):
    result, blends, missing = run("""
        const like = { antialias: false, depth: false, premultipliedAlpha: false };
        const gl = canvas.getContext("webgl2", { ...like, preserveDrawingBuffer: true });
        const program = gl.createProgram(), headless = { getContext() {} };
        for (const kind of [gl.VERTEX_SHADER, gl.FRAGMENT_SHADER]) {
            const shader = gl.createShader(kind);
            gl.shaderSource(shader, "void main() {}");
            gl.compileShader(shader);
            gl.attachShader(program, shader);
        }
        gl.linkProgram(program);
        gl.useProgram(program);
        gl.enable(gl.BLEND);
        return [create(canvas).double([3]), gl.isEnabled(gl.BLEND), thrown(() => create(headless))];
    """)
    assert (list(result), blends, missing["name"]) == ([6], True, "DeviceError")


def test_a_texture_of_ints_is_refused_and_a_frame_asks_only_for_what_it_changes(run):
    refused, result, asked = run("""
        const gl = canvas.getContext("webgl2"), { shade, double } = create(gl), texture = gl.createTexture();
        gl.bindTexture(gl.TEXTURE_2D, texture);
        gl.texStorage2D(gl.TEXTURE_2D, 1, gl.RGBA32UI, 1, 1);
        const refused = thrown(() => shade({ texture, shape }, { shape })), result = double([3]);
        const image = shade.launch({ data: [1, 0, 0], shape: [1, 1, 3] }, { shape });
        shade.draw(image, { shape });
        const asked = new Set(), { getParameter } = gl;
        gl.getParameter = (name) => (asked.add(name), getParameter.call(gl, name));
        shade.draw(image, { shape });
        const names = ["VIEWPORT", "BLEND", "PACK_ALIGNMENT", "SCISSOR_BOX", "COLOR_CLEAR_VALUE"];
        return [refused, result, names.filter((name) => asked.has(gl[name]))];
    """)
    assert (refused["name"], "not ints" in refused["message"], list(result)) == ("TypeError", True, [6])
    assert asked == ["VIEWPORT"]


def test_run_copies_a_list_at_once_and_checks_it_later(run):
    checked, result = run(
        """
        const { double, dispose } = create(), list = [...long.data], { includes } = Array.prototype;
        let checked = 0;
        Array.prototype.includes = function (item) {
            checked += item === "number";
            return includes.call(this, item);
        };
        const later = double.run(list), early = checked;
        list.fill(0);
        const result = await later.finally(() => (Array.prototype.includes = includes));
        dispose();
        return [[early, checked], result];
        """,
        long=LONG,
    )
    assert checked == [0, len(LONG)]
    assert_array_equal(result, 2 * LONG)
