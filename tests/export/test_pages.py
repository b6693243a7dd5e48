"""Exported modules among the rest of a page: its context, canvases, images and video."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import glkernel as gk
from glkernel import thread

PICTURE = np.random.default_rng(5).integers(0, 256, (131, 37, 4), dtype=np.uint8)
SNAPSHOT = """
const snapshot = (canvas) => {
    const context = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
    context.drawImage(canvas, 0, 0);
    const { data, width, height } = context.getImageData(0, 0, canvas.width, canvas.height);
    return { data, shape: [height, width, 4] };
};
"""
# Leaves everything that could disturb a draw, an upload or a read in an unusual state.
SPOIL = """
const spoil = (gl) => {
    const webgl2 = "texStorage2D" in gl;
    for (const name of "BLEND CULL_FACE DEPTH_TEST SCISSOR_TEST STENCIL_TEST".split(" ")) gl.enable(gl[name]);
    gl.blendFunc(gl.ZERO, gl.ONE); gl.cullFace(gl.FRONT_AND_BACK); gl.depthFunc(gl.NEVER);
    gl.scissor(1, 1, 1, 1); gl.viewport(2, 2, 3, 3);
    gl.colorMask(false, true, false, false); gl.clearColor(0.25, 0.5, 0.75, 1);
    gl.pixelStorei(gl.UNPACK_FLIP_Y_WEBGL, true); gl.pixelStorei(gl.UNPACK_PREMULTIPLY_ALPHA_WEBGL, true);
    for (const name of ["PACK_ALIGNMENT", "UNPACK_ALIGNMENT"]) gl.pixelStorei(gl[name], 8);
    gl.bindFramebuffer(gl.FRAMEBUFFER, gl.createFramebuffer());
    gl.bindTexture(gl.TEXTURE_2D, gl.createTexture());
    gl.activeTexture(gl.TEXTURE5);
    gl.bindBuffer(gl.ARRAY_BUFFER, gl.createBuffer());
    gl.vertexAttribPointer(0, 3, gl.SHORT, true, 8, 2);
    gl.enableVertexAttribArray(3);
    if (webgl2) {
        gl.enable(gl.RASTERIZER_DISCARD); gl.vertexAttribDivisor(0, 1);
        gl.pixelStorei(gl.UNPACK_ROW_LENGTH, 99); gl.pixelStorei(gl.PACK_SKIP_ROWS, 1);
        gl.bindBuffer(gl.PIXEL_PACK_BUFFER, gl.createBuffer());
        gl.bindBuffer(gl.PIXEL_UNPACK_BUFFER, gl.createBuffer());
        gl.bindSampler(0, gl.createSampler());
    } else {
        gl.getExtension("ANGLE_instanced_arrays").vertexAttribDivisorANGLE(0, 1);
    }
    gl.enable(0);
};
const stateOf = (gl) => {
    const names = Object.keys(Object.getPrototypeOf(gl)).filter((name) => /^[A-Z]/.test(name));
    const state = new Map(names.map((name) => [name, gl.getParameter(gl[name])]));
    for (const name of names.filter((name) => name.startsWith("VERTEX_ATTRIB_ARRAY"))) {
        for (const index of [0, 3]) state.set(name + index, gl.getVertexAttrib(index, gl[name]));
    }
    state.set("divisor", gl.getVertexAttrib(0, 0x88fe));
    gl.activeTexture(gl.TEXTURE0);
    state.set("unit 0", gl.getParameter(gl.TEXTURE_BINDING_2D));
    gl.activeTexture(state.get("ACTIVE_TEXTURE"));
    return state;
};
"""


@gk.kernel
def same(image):
    y, x = thread.y, thread.x
    return [
        np.uint8(image[y, x, 0]),
        np.uint8(image[y, x, 1]),
        np.uint8(image[y, x, 2]),
        np.uint8(image[y, x, 3]),
    ]


@gk.kernel
def gradient(blue):
    return [thread.x / thread.shape[1], 3.0 * thread.y / thread.shape[0] - 1.0, blue]


@pytest.mark.parametrize(
    ("profile", "kind"),
    [("webgl1", "webgl"), ("webgl1-minimal", "webgl"), ("webgl1", "webgl2"), ("webgl2", "webgl2")],
)
def test_a_shared_context_is_neither_relied_on_nor_changed(visit, profile, kind):
    visit.profile = profile
    visit.export(same, PICTURE, shape=(1, 1))
    opaque = PICTURE | np.uint8([0, 0, 0, 255])
    result, painted, changed = visit.run(
        SNAPSHOT
        + SPOIL
        + """
        const gl = document.createElement("canvas").getContext(kind), shape = [131, 37];
        const kernel = create_same(gl);
        spoil(gl);
        const before = stateOf(gl);
        const result = create_same(gl)(picture, { shape });
        kernel.draw(new ImageData(new Uint8ClampedArray(opaque.data), 37), { shape });
        const differs = (a, b) => (a?.length >= 0 ? String(a) !== String(b) : a !== b);
        const changed = [...stateOf(gl)].filter(([name, value]) => differs(value, before.get(name)));
        return [result, snapshot(gl.canvas), changed.map(([name]) => name)];
        """,
        picture=PICTURE,
        opaque=opaque,
        kind=kind,
    )
    assert_array_equal(result, PICTURE)
    assert_array_equal(painted, opaque)
    assert changed == []


def test_a_minimal_export_asks_for_no_extension(visit):
    visit.profile = "webgl1-minimal"
    visit.export(gradient, 0.0, shape=(1, 1))
    asked = visit.run("""
        const gl = hiding(/./), asked = [];
        gl.getExtension = (name) => void asked.push(name);
        create_gradient(gl).draw(0.5, { shape: [3, 5] });
        return asked;
    """)
    assert asked == []


def test_draw_paints_floats_with_row_zero_on_top(each_visit):
    each_visit.export(gradient, 0.0, shape=(1, 1))
    sized, unsized = each_visit.run(
        SNAPSHOT
        + """gradient.draw(0.2, { shape: [259, 2053] });
        const sized = snapshot(gradient.canvas);
        Object.assign(gradient.canvas, { width: 3, height: 2 });
        gradient.draw(0.2);
        return [sized, snapshot(gradient.canvas)];"""
    )
    for painted, (height, width) in [(sized, (259, 2053)), (unsized, (2, 3))]:
        y, x = np.mgrid[:height, :width]
        expected = np.stack([x / width, 3 * y / height - 1, 0 * x + 0.2, 0 * x + 1], axis=-1).clip(0, 1) * 255
        assert_allclose(painted, expected, atol=0.51)


def test_draw_paints_float64(each_visit):
    @gk.kernel
    def ramp(blue):
        return [np.float64(thread.x) / 10, thread.y / 6, blue]

    each_visit.export(ramp, 0.0, shape=(1, 1))
    painted = each_visit.run(SNAPSHOT + "ramp.draw(0.2, { shape: [7, 11] }); return snapshot(ramp.canvas);")
    y, x = np.mgrid[:7, :11]
    assert_allclose(painted, np.stack([x / 10, y / 6, 0 * x + 0.2, 0 * x + 1], axis=-1) * 255, atol=0.51)


def test_images_canvases_and_video_frames_are_inputs(each_visit):
    opaque = PICTURE | np.uint8([0, 0, 0, 255])
    Image.fromarray(PICTURE).save(each_visit.page.folder / "picture.png")
    each_visit.export(same, PICTURE, shape=(1, 1))
    translucent, *others = each_visit.run(
        """
        const image = Object.assign(new Image(10, 10), { src: "picture.png" });
        await image.decode();
        const data = new ImageData(new Uint8ClampedArray(opaque.data), 37);
        const canvas = Object.assign(document.createElement("canvas"), { width: 37, height: 131 });
        canvas.getContext("2d").putImageData(data, 0, 0);
        const frame = new VideoFrame(canvas, { timestamp: 0 });
        const sources = [image, data, canvas, await createImageBitmap(data), frame];
        const results = sources.map((source) => same(source, { shape: [131, 37] }));
        frame.close();
        return results;
        """,
        opaque=opaque,
    )
    assert_array_equal(translucent, PICTURE)
    assert_array_equal(others, [opaque] * 4)


def test_a_playing_video_is_an_input(visit):
    # Grey, because video keeps colour at half resolution. It also rescales levels to 16..235.
    grey = PICTURE[:130, :36, [0, 0, 0, 3]] | np.uint8([0, 0, 0, 255])
    visit.export(same, PICTURE, shape=(1, 1))
    result = visit.run(
        """
        const canvas = Object.assign(document.createElement("canvas"), { width: 36, height: 130 });
        const context = canvas.getContext("2d"), video = document.createElement("video");
        const playing = Object.assign(video, { muted: true, srcObject: canvas.captureStream() }).play();
        context.putImageData(new ImageData(new Uint8ClampedArray(grey.data), 36), 0, 0);
        await playing;
        return same(video, { shape: [130, 36] });
        """,
        grey=grey,
    )
    assert_allclose(result, grey, atol=2)


def test_an_image_that_cannot_be_used_says_why(visit):
    visit.export(same, PICTURE, shape=(1, 1))
    visit.export(same, PICTURE.astype(np.float32), shape=(1, 1), name="ofFloats")
    unloaded, mistyped = visit.run("""return [
        thrown(() => same(new Image(), { shape: [1, 1] })),
        thrown(() => ofFloats(new ImageData(1, 1), { shape: [1, 1] })),
    ];""")
    assert "loaded" in unloaded["message"]
    assert "uint8" in mistyped["message"]


def test_a_module_runs_in_a_worker(page):
    gk.export(gradient, page.folder / "gradient.js", 0.0, shape=(1, 1))
    (page.folder / "worker.js").write_text(
        'import create from "./gradient.js"; postMessage(create()(0.25, { shape: [1, 2] }));'
    )
    result = page.run("""
        const worker = new Worker("worker.js", { type: "module" });
        const reply = new Promise((onmessage, onerror) => Object.assign(worker, { onmessage, onerror }));
        return (await reply).data;
    """)
    assert_array_equal(result, [[[0, -1, 0.25], [0.5, -1, 0.25]]])
