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
