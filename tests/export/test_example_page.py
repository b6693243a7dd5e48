"""The example page, used with a mouse as a visitor would."""

import io
import runpy
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image
from scipy import ndimage
from support.pages import Page

EXAMPLE = Path(__file__).parents[2] / "examples" / "web" / "build.py"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("example")
    runpy.run_path(str(EXAMPLE))["build"](folder)
    page = Page(folder, viewport={"width": 1200, "height": 720})
    yield page
    assert page.errors == []
    page.close()


def shown(page, canvas):
    png = page.run(f"""
        await new Promise(requestAnimationFrame);
        const blob = await new Promise((resolve) => document.getElementById("{canvas}").toBlob(resolve));
        return {{ data: new Uint8Array(await blob.arrayBuffer()), shape: [blob.size] }};
    """)
    return np.asarray(Image.open(io.BytesIO(png.tobytes())).convert("RGB"))


def assert_shows_the_set(page, centre, span):
    y, x = np.mgrid[:420, :560]
    c = centre + ((x - 280) - 1j * (y - 210)) * span / 560
    z = np.zeros_like(c)
    for _ in range(299):
        z = np.where(abs(z) < 16, z * z + c, z)
    inside = (shown(page, "fractal") == (5, 5, 15)).all(axis=-1)
    assert 0.05 < inside.mean() < 0.95
    assert (inside == (abs(z) < 16)).mean() > 0.999


def test_the_fractal_zooms_and_moves(site):
    assert_shows_the_set(site, -0.6, 3.2)
    site.wait(site.tab.click("#zoom-in"))
    box = site.wait(site.tab.locator("#fractal").bounding_box())
    x, y, mouse = round(box["x"]) + 100, round(box["y"]) + 100, site.tab.mouse
    for action in (mouse.move(x, y), mouse.down(), mouse.move(x + 60, y + 90), mouse.up()):
        site.wait(action)
    assert_shows_the_set(site, -0.6 + (-60 + 90j) * 1.6 / box["width"], 1.6)
    assert site.wait(site.tab.inner_text("#status")).startswith("Zoom 2.0×")


def colours(c):
    z, steps = np.zeros_like(c), np.zeros(c.shape)
    for _ in range(300):
        z, steps = np.where(abs(z) < 16, z * z + c, z), steps + (abs(z) < 16)
    phase = 0.8 * np.sqrt(steps + 3 - np.log2(np.log2(np.maximum(abs(z), 16) ** 2)))
    outside = 255 * (0.5 - 0.5 * np.cos(phase[..., None] - [1.1, 0.6, 0]))
    return np.where(steps[..., None] == 300, (5, 5, 15), outside)


def test_the_fractal_is_sharp_at_a_span_of_1e_minus_12(site):
    # A smaller canvas, since this browser has no GPU.
    site.run("Object.assign(document.getElementById('fractal'), { width: 112, height: 84 });")
    site.wait(site.tab.click("#dive"))
    found = shown(site, "fractal")
    assert site.wait(site.tab.inner_text("#status")).startswith("Zoom 3.2e+12×")
    y, x = np.mgrid[:84, :112]
    c = -0.5622026215230373 + 0.6428171490727748j + ((x - 56) - 1j * (y - 42)) * 1e-12 / 112
    expected = colours(c)
    # On the filaments, the last of an emulated float64's 46 bits decides the colour.
    moved = [abs(colours(c + 2.0**-46 * 1j**turn) - expected).max(axis=-1) for turn in range(4)]
    steady = np.max(moved, axis=0) < 3
    assert steady.mean() > 0.3
    assert_allclose(found[steady], expected[steady], atol=3)
    assert np.corrcoef(found[..., 0].ravel(), expected[..., 0].ravel())[0, 1] > 0.9


def test_the_filter_takes_a_visitors_picture(site, tmp_path):
    noise = np.random.default_rng(8).uniform(0, 255, (67, 101, 3))
    picture = ndimage.uniform_filter(noise, (5, 5, 1)).astype(np.uint8)
    Image.fromarray(picture).save(tmp_path / "picture.png")
    site.wait(site.tab.set_input_files("#picture", tmp_path / "picture.png"))
    site.wait(site.tab.wait_for_function("document.getElementById('sketch').width === 101"))
    site.wait(site.tab.fill("#ink", "2"))
    grey = picture @ [0.299, 0.587, 0.114] / 255
    edges = np.hypot(*(ndimage.sobel(grey, axis, mode="nearest") for axis in (0, 1)))
    expected = np.maximum(1 - 2 * edges, 0)[..., None] * (0.7 * 255 + 0.3 * picture)
    assert_allclose(shown(site, "sketch"), expected, atol=0.51)
