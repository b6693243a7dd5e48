"""A `gk.Module` as a web app uses it: frames, promises, late faults, long loops and shared textures."""

import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.browsers import open_page
from support.oracle import line_of
from support.scripts import ROOT

import glkernel as gk
from glkernel import thread

RANDOM = np.random.default_rng(11)
PICTURE = RANDOM.integers(0, 256, (13, 37, 4), dtype=np.uint8)
FIELD = RANDOM.integers(0, 64, (19, 2053)).astype(np.float32) / 64
KINDS = {"webgl1": "webgl", "webgl2": "webgl2"}
LIBRARIES = ["three/build/three.core.js", "three/build/three.module.js", "regl/dist/regl.min.js"]
HELPERS = """
const create = await load(profile), sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const rejected = (promise) => promise.then(() => thrown(() => {}), (error) => thrown(() => { throw error; }));
const until = async (done) => { for (let i = 0; i < 2000 && !done(); i++) await sleep(5); };
// The calls made on a context from now on, as [name, ...arguments].
const watch = (gl) => {
    const calls = [];
    for (const name in gl) {
        const method = gl[name];
        if (typeof method !== "function") continue;
        gl[name] = (...args) => (calls.push([name, ...args]), method.apply(gl, args));
    }
    return calls;
};
// Bottom row first.
const shown = (gl) => {
    const { width, height } = gl.canvas, data = new Uint8Array(4 * width * height);
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);
    gl.readPixels(0, 0, width, height, gl.RGBA, gl.UNSIGNED_BYTE, data);
    return { data, shape: [height, width, 4] };
};
"""


@gk.kernel
def gather(a, order):
    return a[order[thread.x]]


@gk.kernel
def scale(u, factor):
    return u[thread.y, thread.x] * factor


@gk.kernel
def shade(u, limit):
    total = 0.0
    for _ in range(limit):
        total += u[thread.y, thread.x] / 4
    return [total, thread.y / 32, 0.5]


@gk.kernel
def palette(order, colours):
    return [colours[order[thread.x]], 0.0, 1.0]


@gk.kernel
def invert(image):
    return (255 - image[thread.y, thread.x, :4]).astype(np.uint8)


@gk.kernel
def countdown(starts, forbidden):
    n, steps = starts[thread.x], 0
    while n > 0:
        n -= 1 + n // 1_000_000
        steps += 3
        assert steps != forbidden
    return steps, steps / 4


@gk.pipeline
def halved_and_shaded(u):
    return shade.launch(scale.launch(u, 0.5, shape=u.shape), 4, shape=u.shape)


@gk.pipeline
def wasteful(a, order):
    gather.launch(a, order, shape=order.shape)
    return a


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("app")
    floats, ints = np.zeros(3, np.float32), np.zeros(3, np.int32)
    for profile in KINDS:
        module = gk.Module(profile)
        module.add(gather, floats, ints, shape=3)
        module.add(scale, FIELD, 1.0)
        module.add(shade, FIELD, 4)
        module.add(palette, ints, floats, shape=(1, 3))
        module.add(invert, PICTURE, shape=PICTURE.shape[:2])
        module.add(countdown, ints, -1, shape=3)
        module.add(halved_and_shaded, FIELD)
        module.add(wasteful, floats, ints)
        module.save(folder / f"{profile}.js")
    for library in LIBRARIES:
        shutil.copy(ROOT / "node_modules" / library, folder)
    return folder


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def page(request, site):
    with open_page(request.param, site) as opened:
        yield opened


def run(page, profile, body, **given):
    """`app` is the module on a context of its own, kept between tests. `heard` has what its onerror got."""
    opening = """
    globalThis.heard ??= [];
    heard.length = 0;
    const app = (globalThis[profile] ??= create(undefined, { onerror: (error) => heard.push({ ...error }) }));
    """
    return page.run(HELPERS + opening + body, profile=profile, kind=KINDS[profile], **given)


def shaded(values):
    rows = np.arange(len(values))[:, None] / 32 + 0 * values
    return 255 * np.stack([values, rows, 0 * values + 0.5, values**0], axis=-1)[::-1]


@pytest.mark.parametrize("profile", KINDS)
def test_a_steady_frame_asks_the_context_nothing(page, profile):
    asked, draws, direct, piped = run(
        page,
        profile,
        """
        let u = app.scale.launch(field, 1);
        const frame = (factor) => {
            const old = u;
            u = app.scale.launch(old, factor);
            old.dispose();
            app.halved_and_shaded.draw(u);
            app.shade.draw(u, 4);
        };
        [2, 0.5, 2].forEach(frame);
        const calls = watch(app.gl);
        [0.5, 2, 0.5].forEach(frame);
        await sleep(100);
        const names = calls.map(([name]) => name), direct = shown(app.gl);
        for (const name of Object.keys(app.gl)) delete app.gl[name];
        app.halved_and_shaded.draw(u);
        const asked = names.filter((name) => /^(get|read|check|finish|create|is(?!ContextLost))/.test(name));
        return [asked, names.filter((name) => name === "drawArrays").length, direct, shown(app.gl)];
        """,
        field=FIELD,
    )
    assert asked == []
    assert draws == 3 * 4  # A colour goes straight to the canvas.
    assert_allclose(direct, shaded(FIELD), atol=0.51)
    assert_allclose(piped, shaded(FIELD / 2), atol=0.51)


@pytest.mark.parametrize("profile", KINDS)
def test_a_late_fault_is_told_once_and_never_lost(page, profile):
    heard, reads, read_error, rejections = run(
        page,
        profile,
        """
        const bad = (at) => Array.from({ length: 9 }, (_, i) => (i === at ? 7 : 0)), one = { shape: 9 };
        const use = (at) => {
            app.gather.launch([1], bad(at), one).dispose();
            app.palette.draw(bad(at + 1), [1], { shape: [1, 9] });
            return app.wasteful.launch([1], bad(at + 2));
        };
        use(-9);
        const calls = watch(app.gl), spoilt = use(0), reads = calls.filter(([name]) => name === "readPixels");
        for (const name of Object.keys(app.gl)) delete app.gl[name];
        await until(() => heard.length === 3);
        // These reach the caller, and so not onerror.
        thrown(app.gather.launch([1], bad(3), one).read);
        const rejections = await Promise.all([
            app.gather.run([1], bad(4), one),
            app.gather.launch(app.gather.launch([1], bad(5), one), bad(-1), one).readAsync(),
            app.wasteful.launchAsync([1], bad(6)),
            app.gather.run([1], [0.5], one),
        ].map(rejected));
        const other = create(app.gl, { onerror: (error) => heard.push({ ...error }) });
        other.gather.launch([1], bad(7), one);
        other.dispose();
        await sleep(120);
        return [heard, reads.length, thrown(spoilt.read), rejections];
        """,
    )
    assert [error["thread"] for error in heard] == [[0], [0, 1], [2], [7]]
    assert heard[0]["line"] == line_of(gather, "return")
    assert reads == 0
    assert read_error["thread"] == [2]
    assert [error.get("thread", error["name"]) for error in rejections] == [[4], [5], [6], "TypeError"]


@pytest.mark.parametrize("profile", KINDS)
def test_run_gives_way_and_other_calls_may_come_between(page, profile):
    wrong, between, blocking, bands, small = run(
        page,
        profile,
        """
        const shape = [523, 2053], data = new Float64Array(523 * 2053).map((_, i) => i % 1009);
        const input = Float32Array.of(1, 2, 3), handle = app.gather.launch(input, [2, 1], { shape: 2 });
        const results = [app.gather.run(input, [1], { shape: 1 }), app.gather.run(handle, [0], { shape: 1 })];
        results.push(handle.readAsync());
        input.fill(0);
        handle.dispose();
        const small = await Promise.all(results);

        const calls = watch(app.gl);
        await app.scale.run({ data, shape }, 3);
        for (const name of Object.keys(app.gl)) delete app.gl[name];
        const reads = calls.filter(([name]) => name === "readPixels");

        let result, between = 0;
        app.scale.run({ data, shape }, 3).then((value) => (result = value), (error) => (result = error));
        for (; !result; await sleep(0)) {
            const x = app.gather.launch([5, between], [1], { shape: 1 });
            await sleep(0);
            if (x.read().data[0] !== between++) throw new Error("a call in between went wrong");
        }
        const wrong = data.filter((value, i) => result.data[i] !== 3 * value).length;
        return [wrong, between, reads.filter((call) => call[7].length).length, reads.length, small];
        """,
    )
    assert wrong == 0
    assert between > 0
    assert bands > 2
    assert (blocking == 0) == (profile == "webgl2")
    assert [list(result) for result in small] == [[2], [3], [3, 2]]


@pytest.mark.parametrize("profile", KINDS)
def test_long_loops_finish(page, profile):
    """Firefox draws with the system's Mesa, of which version 22 ends a shader's loops after 65,535 steps."""
    starts = np.int32([5, 70_001, 0, 200_003, 66_000, 17, 131_071])
    (steps, quarters), (later, _), error, counted = run(
        page,
        profile,
        """return [
            app.countdown(starts, -1, { shape: 7 }),
            await app.countdown.run(starts, -1, { shape: 7 }),
            thrown(() => app.countdown([1, 2, 3, 4, 5, 150000], 300000, { shape: 6 })),
            app.shade({ data: [1, 2], shape: [2, 1] }, 100003),
        ];""",
        starts=starts,
    )
    assert_array_equal([steps, later, 4 * quarters], [3 * starts] * 3)
    assert (error["kind"], error["thread"], error["line"]) == ("assertion", [5], line_of(countdown, "assert"))
    assert_array_equal(counted, [[[100_003 / 4, 0, 0.5]], [[100_003 / 2, 1 / 32, 0.5]]])
    assert "thread (5)" in error["message"]


def test_three_js_gives_and_takes_textures(page):
    inverted, grey, copies = run(
        page,
        "webgl2",
        """
        const THREE = await import("./three.module.js"), renderer = new THREE.WebGLRenderer();
        const gl = renderer.getContext(), kernels = create(gl), camera = new THREE.Camera();
        renderer.outputColorSpace = THREE.LinearSRGBColorSpace;
        const material = new THREE.MeshBasicMaterial({ blending: THREE.NoBlending });
        const quad = new THREE.Mesh(new THREE.PlaneGeometry(2, 2), material);
        const render = (map, target, [height, width]) => {
            material.map = map;
            if (!target) renderer.setSize(width, height);
            renderer.setRenderTarget(target);
            renderer.render(quad, camera);
        };
        const source = new THREE.DataTexture(picture.data, 37, 13);
        const target = new THREE.WebGLRenderTarget(37, 13);
        const shape = [13, 37], values = kernels.scale.launch(field, 1);
        source.needsUpdate = true;
        const frame = () => {
            render(source, target, shape);
            const texture = renderer.properties.get(target.texture).__webglTexture;
            const result = kernels.invert.launch({ texture, shape }, { shape });
            render(new THREE.ExternalTexture(result.texture()), null, shape);
            result.dispose();
        };
        frame();
        const calls = watch(gl);
        frame();
        const copies = calls.filter(([name]) => /^(readPixels|tex(Sub)?Image2D)$/.test(name)).length;
        const inverted = shown(gl);
        render(new THREE.ExternalTexture(values.texture()), null, field.shape);
        const grey = shown(gl);
        kernels.dispose();
        return [inverted, grey, copies];
        """,
        picture=PICTURE,
        field=FIELD,
    )
    assert_array_equal(inverted[..., :3], 255 - PICTURE[..., :3])
    assert_allclose(grey[..., :3], 255 * np.stack([FIELD] * 3, axis=-1), atol=0.51)
    assert copies == 0


def test_regl_gives_and_takes_textures(page):
    inverted, copies, filter_kept, errors = run(
        page,
        "webgl1",
        """
        globalThis.createREGL ?? (0, eval)(await (await fetch("regl.min.js")).text());
        const canvas = Object.assign(document.createElement("canvas"), { width: 37, height: 13 });
        const gl = canvas.getContext("webgl"), regl = createREGL(gl), kernels = create(gl), shape = [13, 37];
        const texture = regl.texture({ data: picture.data, width: 37, height: 13 })._texture.texture;
        // With no mipmaps, this filter alone would make it black.
        gl.bindTexture(gl.TEXTURE_2D, texture);
        gl.texParameteri(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER, gl.LINEAR_MIPMAP_LINEAR);
        const show = regl({
            vert: `attribute vec2 p; varying vec2 uv;
                void main() { uv = p; gl_Position = vec4(2. * p - 1., 0, 1); }`,
            frag: `precision highp float; varying vec2 uv; uniform sampler2D image;
                void main() { gl_FragColor = texture2D(image, uv); }`,
            attributes: { p: [0, 0, 2, 0, 0, 2] }, uniforms: { image: regl.prop("image") },
            depth: { enable: false }, count: 3,
        });
        const image = regl.texture();
        const frame = () => {
            const result = kernels.invert.launch({ texture, shape }, { shape });
            image._texture.texture = result.texture();
            regl._refresh();
            show({ image });
            result.dispose();
        };
        frame();
        const calls = watch(gl);
        frame();
        const copies = calls.filter(([name]) => /^(readPixels|tex(Sub)?Image2D)$/.test(name)).length;
        const inverted = shown(gl), cube = gl.createTexture();
        gl.bindTexture(gl.TEXTURE_CUBE_MAP, cube);
        gl.bindTexture(gl.TEXTURE_2D, texture);
        const kept = gl.getTexParameter(gl.TEXTURE_2D, gl.TEXTURE_MIN_FILTER) === gl.LINEAR_MIPMAP_LINEAR;
        const errors = [
            () => app.invert({ texture, shape }, { shape }),
            () => kernels.invert({ texture: image, shape }, { shape }),
            () => kernels.invert({ texture: cube, shape }, { shape }),
            () => kernels.invert({ texture, shape: [13] }, { shape }),
            () => kernels.scale({ texture, shape }, 1),
            () => kernels.gather.launch([1], [0], { shape: 1 }).texture(),
            () => kernels.invert({ texture, shape }, { shape }),
        ].map(thrown);
        kernels.dispose();
        return [inverted, copies, kept, errors];
        """,
        picture=PICTURE,
    )
    assert_array_equal(inverted, 255 - PICTURE)
    assert (copies, filter_kept) == (0, True)
    assert [error["name"] for error in errors] == ["TypeError"] * 6 + ["nothing was thrown"]
    causes = [
        "context",
        "a WebGLTexture",
        "2D",
        "[height, width]",
        "three axes",
        "not float32 of shape [1]",
        "",
    ]
    assert all(cause in error["message"] for cause, error in zip(causes, errors, strict=True)), errors
