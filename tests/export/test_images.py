"""An image reaches a kernel with its own values and the example's channels, or is refused."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, PngImagePlugin
from support.browsers import BROWSERS, open_page

import glkernel as gk
from glkernel import thread

PICTURE = np.random.default_rng(5).integers(0, 256, (13, 7, 4), dtype=np.uint8)
OPAQUE = PICTURE | np.uint8([0, 0, 0, 255])
GREY = OPAQUE[..., [0, 0, 0, 3]]
SOURCES = """
const data = ({ data, shape }, options) =>
    new ImageData(new Uint8ClampedArray(data), shape[1], shape[0], options);
const element = async (src) => {
    const image = Object.assign(new Image(), { src });
    await image.decode();
    return image;
};
const canvas = (picture) => {
    const made = Object.assign(document.createElement("canvas"), { width: 7, height: 13 });
    made.getContext("2d").putImageData(data(picture), 0, 0);
    return made;
};
const frame = ({ data }) =>
    new VideoFrame(data, { format: "RGBA", codedWidth: 7, codedHeight: 13, timestamp: 0 });
const attempt = (kernel, source) => {
    try { return kernel(source, { shape: [13, 7, 4] }); } catch (error) { return `${error}`; }
};
"""


@gk.kernel
def same(image):
    return image[thread.z, thread.y, thread.x]


@gk.kernel
def total(image):
    return sum(image[thread.y, thread.x, c] for c in range(image.shape[2]))


@pytest.fixture(scope="module", params=BROWSERS)
def any_page(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("images")
    gk.export(same, folder / "same.js", PICTURE, shape=PICTURE.shape)
    Image.fromarray(PICTURE).save(folder / "picture.png")
    linear = PngImagePlugin.PngInfo()
    linear.add(b"gAMA", (100_000).to_bytes(4, "big"))
    Image.fromarray(OPAQUE).save(folder / "linear.png", pnginfo=linear)
    with open_page(request.param, folder) as page:
        page.browser = request.param
        yield page


def test_sources_that_hold_their_values_give_them(any_page):
    translucent, opaque, flipped = any_page.run(
        SOURCES
        + """const gl = document.createElement("canvas").getContext("webgl");
        gl.unpackColorSpace = "display-p3";
        const kernel = (await load("same"))(gl), bitmap = await createImageBitmap(data(opaque));
        const results = [
            [data(picture), data(picture, { colorSpace: "display-p3" }), await element("picture.png")],
            [await element("linear.png"), canvas(opaque), bitmap, frame(opaque)],
            [await createImageBitmap(data(opaque), { imageOrientation: "flipY" })],
        ].map((sources) => sources.map((source) => attempt(kernel, source)));
        return gl.unpackColorSpace === "display-p3" && results;""",
        picture=PICTURE,
        opaque=OPAQUE,
    )
    assert_array_equal(translucent, [PICTURE] * 3)
    assert_array_equal(opaque, [OPAQUE] * 4)
    assert_array_equal(flipped, [OPAQUE[::-1]])


def test_colours_lost_to_premultiplied_alpha_are_refused(any_page):
    one_pixel, sprite = OPAQUE.copy(), OPAQUE * (PICTURE[..., 3:] > 127)
    one_pixel[11, 5] = 200, 100, 50, 128
    *refused, default, straight, cut_out = any_page.run(
        SOURCES
        + """const kernel = (await load("same"))();
        const bitmap = (picture, premultiplyAlpha) => createImageBitmap(data(picture), { premultiplyAlpha });
        return [
            await bitmap(picture, "premultiply"),
            await bitmap(one_pixel, "premultiply"),
            frame(picture),
            await bitmap(one_pixel, "default"),
            await bitmap(one_pixel, "none"),
            await bitmap(sprite, "premultiply"),
        ].map((source) => attempt(kernel, source));""",
        picture=PICTURE,
        one_pixel=one_pixel,
        sprite=sprite,
    )
    assert all(error.startswith("TypeError: image is a") and "translucent" in error for error in refused)
    assert_array_equal(cut_out, sprite)
    # The default is the browser's choice. WebKitGTK spoils a straight bitmap as it makes it from ImageData.
    for result, may_refuse in ((default, True), (straight, any_page.browser == "webkit")):
        if not (may_refuse and isinstance(result, str) and "premultiplyAlpha" in result):
            assert_array_equal(result, one_pixel)


def test_a_kernel_gets_the_channels_of_its_example(each_visit):
    for channels in (1, 3):
        each_visit.export(total, PICTURE[..., :channels], shape=(1, 1), name=f"total{channels}")
    three, one, coloured = each_visit.run(
        SOURCES
        + """const shape = [13, 7];
        return [total3(data(picture), { shape }), total1(canvas(grey), { shape }),
                thrown(() => total1(data(picture), { shape }))];""",
        picture=PICTURE,
        grey=GREY,
    )
    assert_array_equal(three, PICTURE[..., :3].sum(axis=2))
    assert_array_equal(one, GREY[..., 0])
    assert (coloured["name"], "not grey" in coloured["message"]) == ("TypeError", True)


def test_a_last_channel_and_a_pipelines_shape_follow_the_example(visit):
    @gk.kernel
    def last(image):
        return image[thread.y, thread.x, -1]

    @gk.pipeline
    def copied(image):
        return same.launch(image, shape=image.shape)

    visit.export(last, PICTURE[..., :3], shape=(1, 1))
    visit.export(copied, PICTURE[..., :3])
    blue, copy = visit.run(
        SOURCES + "return [last(data(picture), { shape: [13, 7] }), copied(data(picture))];", picture=PICTURE
    )
    assert_array_equal(blue, PICTURE[..., 2])
    assert_array_equal(copy, PICTURE[..., :3])


def test_an_example_that_stands_only_for_the_rank_gets_all_four_channels(visit):
    @gk.kernel
    def alpha(image):
        return image[thread.y, thread.x, 3] + image.shape[2]

    visit.export(alpha, PICTURE[:3, :3, :3], shape=(1, 1))
    visit.export(same, PICTURE[:3, :3, :3], shape=(1, 1, 1))
    visit.export(total, PICTURE[:1, :1, :1], shape=(1, 1))
    results = visit.run(
        SOURCES
        + """const image = data(picture), shape = [13, 7];
        return [alpha(image, { shape }), attempt(same, image), total(image, { shape })];""",
        picture=PICTURE,
    )
    for result, expected in zip(
        results, [PICTURE[..., 3].astype(int) + 4, PICTURE, PICTURE.sum(2)], strict=True
    ):
        assert_array_equal(result, expected)
