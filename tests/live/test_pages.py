"""Saved pages and plain frames, in Chromium and Firefox."""

import re
import sys

import numpy as np
import pytest
from support.browsers import open_page
from support.colour_map import mapped
from support.pages import Page, requests_of

import glkernel as gk
from glkernel import live, thread

pytestmark = pytest.mark.browser
SHAPE = (23, 67)
MARKUP = '</script></title><!--<img src=x onerror="top.hacked = true">&amp;\u2028'
TABLE = np.array([10, 20, 30], np.uint8)
FLOATS = np.random.default_rng(0).normal(size=(7, 2053)).astype(np.float32)
FLOATS[0, :3], FLOATS[:, 5] = (np.nan, np.inf, -np.inf), np.nan
STEPS = np.arange(35).reshape(5, 7)
NUMBERS = {
    "float64": 1e200 + STEPS * 1e190,
    "int64": STEPS - 2**62,
    "bool": STEPS % 3 == 0,
}


@gk.kernel
def ink(paper, pointer):
    y, x, pressed = pointer
    return paper[thread.index] or (pressed and thread.y == y and thread.x == x)


@gk.kernel
def count(frames):
    return frames[0] + 1


@gk.kernel
def sketch(paper, frames, time, table, entry, gain):
    """Red is ink, green counts frames and blue is <b>looked up</b>."""
    blue = table[entry + (thread.y == 19 and thread.x == 61)]  # </script><img src=x onerror="top.hacked = 1">
    return np.array([255 * paper[thread.index], frames[0] % 256, blue * gain + (time > 0.2)], np.uint8)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    paper, frames = live.State(np.zeros(SHAPE, bool), ink, live.Pointer()), live.State([0], count)
    sliders = live.Slider(0, 2, value=0), live.Slider(1.0, 5.0, value=2.0)
    view = live.view(sketch, paper, frames, live.Clock(), TABLE, *sliders, shape=SHAPE, title=MARKUP)
    view.save(folder / "sketch.html")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "anywidget", None)
        frame = view._repr_mimebundle_()["text/html"]
    (folder / "frames.html").write_text("<div style='height: 2000px'></div>".join([frame] * 3), "utf-8")
    scaled = gk.kernel(lambda a, gain: a[thread.index] * gain)
    live.view(scaled, FLOATS, live.Slider(1.0, 3.0)).save(folder / "numbers.html")
    views = [live.view(gk.kernel(lambda a: a[thread.index], precision="full"), a) for a in NUMBERS.values()]
    live.save(folder / "wide.html", views, title=MARKUP)
    return folder


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def page(request, site):
    with open_page(request.param, site) as opened:
        yield opened


# `open` shows a file in a frame that fills the window, and `on` gives helpers for the views in a frame.
_HELPERS = """
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const until = async (test) => {
  for (const end = performance.now() + 90000; !test(); await sleep(20))
    if (performance.now() > end) throw new Error(`never true: ${test}`);
};
const open = async (name, prefix = "") => {
  document.querySelector("iframe")?.remove();
  const frame = document.body.appendChild(document.createElement("iframe"));
  frame.style = "position: fixed; inset: 0; width: 100%; height: 100%; border: 0";
  frame.srcdoc = (await (await fetch(name)).text()).replace("<html", `<script>${prefix}</script><html`);
  await new Promise((resolve) => (frame.onload = resolve));
  return frame;
};
const on = (frame, index = 0) => {
  const inner = frame.contentWindow, root = inner.document.querySelectorAll(".gk-view")[index];
  const $ = (selector) => root.querySelector(selector), canvas = $("canvas");
  const { width, height } = canvas, pen = canvas.getContext("2d");
  const pixel = (y, x, rows = 1, columns = 1) => pen.getImageData(x, y, columns, rows).data;
  return {
    $, pixel, canvas, shared: inner[Symbol.for("glkernel.live.1")],
    drawn: () => (root.scrollIntoView(), until(() => pixel(0, 0)[3])),
    picture: () => ({ data: Uint8Array.from(pixel(0, 0, height, width)), shape: [height, width, 4] }),
    click: (name) => [...root.querySelectorAll("button")].find((b) => b.textContent === name).click(),
    slide(name, value) {
      Object.assign($(`[aria-label=${name}]`), { value }).dispatchEvent(new Event("input"));
    },
    tap(y, x) {
      const box = canvas.getBoundingClientRect();
      const clientY = box.top + ((y + 0.5) / height) * box.height;
      const clientX = box.left + ((x + 0.5) / width) * box.width;
      for (const [type, buttons] of [["pointerdown", 1], ["pointerup", 0]])
        canvas.dispatchEvent(new PointerEvent(type, { clientX, clientY, buttons, isPrimary: true }));
    },
  };
};
"""
_SKETCH = """
if (!document.querySelector("iframe")?.isSketch) (await open("sketch.html")).isSketch = true;
const frame = document.querySelector("iframe"), view = on(frame);
frame.style.display = "block";
await view.drawn();
const frames = () => view.pixel(0, 0)[1];
const stepped = (from = frames()) => until(() => frames() !== from);
await stepped();
"""


def run(page, body):
    """Afterwards the frame is hidden, so that it draws nothing between tests."""
    hide = 'document.querySelector("iframe")?.style.setProperty("display", "none")'
    return page.run(f"{_HELPERS} try {{ {body} }} finally {{ {hide} }}")


def test_controls_reach_the_kernel_and_a_paused_view_keeps_its_state(page):
    picture, later, time, restarted = run(
        page,
        _SKETCH
        + """
        await until(() => view.pixel(0, 0)[2] === 21);
        view.tap(3, 60);
        await until(() => view.pixel(3, 60)[0]);
        view.click("Pause");
        view.slide("entry", 1);
        await until(() => view.pixel(0, 0)[2] === 41);
        const picture = view.picture(), time = view.$(".gk-time").textContent;
        view.slide("gain", 3.5);
        await until(() => view.pixel(0, 0)[2] === 71);
        const later = view.picture(), times = [time, view.$(".gk-time").textContent];
        view.click("Restart");
        await until(() => view.pixel(0, 0)[2] === 70);
        const restarted = view.picture();
        view.slide("gain", 2);
        view.click("Play");
        return [picture, later, times, restarted];
        """,
    )
    assert np.argwhere(picture[..., 0]).tolist() == [[3, 60]]
    assert np.argwhere(picture[..., 2] != 41).tolist() == [[19, 61]]
    np.testing.assert_array_equal(later[..., :2], picture[..., :2])
    assert time[0] == time[1]
    assert (restarted[..., :2] == (0, 1)).all()


def test_a_fault_shows_its_line_and_thread_as_text_and_clears(page):
    fault, texts, markup = run(
        page,
        _SKETCH
        + """
        view.slide("entry", 2);
        await until(() => !view.$("[role=alert]").hidden);
        const fault = view.$("[role=alert] pre").textContent;
        view.slide("entry", 0);
        await until(() => view.$("[role=alert]").hidden);
        // Another frame from before the move reports its fault only now.
        const [player] = view.shared.players.values();
        player.failLate(Object.assign(new Error("late"), { line: +/line (\\d+)/.exec(fault)[1] }));
        await stepped();
        await stepped();
        const inner = frame.contentDocument;
        const texts = ["title", "h2", "p"].map((tag) => inner.querySelector(tag).textContent);
        return [fault, texts, Boolean(top.hacked || inner.querySelector("img, b"))];
        """,
    )
    line = sketch.__wrapped__.__code__.co_firstlineno + 3
    assert f'"test_pages.py", line {line}, thread (19, 61)' in fault
    assert "index 3 is out of bounds" in fault and '# </script><img src=x onerror="top.hacked = 1">' in fault
    assert texts == [MARKUP, MARKUP, sketch.__doc__] and not markup


def test_steady_frames_make_no_textures(page):
    body = """
        const { gl } = view.shared.stage, { createTexture, deleteTexture } = gl;
        let held = 0;
        gl.createTexture = () => (held++, createTexture.call(gl));
        gl.deleteTexture = (texture) => (held--, deleteTexture.call(gl, texture));
        const counts = [];
        for (let round = 0; round < 2; counts.push(held), round++)
          for (let n = 0; n < 15; n++) await stepped();
        return counts[1] - counts[0];
    """
    assert run(page, _SKETCH + body) < 8


@pytest.mark.parametrize("restore", [True, False])
def test_it_recovers_from_a_lost_context(page, restore):
    body = f"""
        view.tap(3, 60);
        await until(() => view.pixel(3, 60)[0]);
        const {{ gl }} = view.shared.stage, control = gl.getExtension("WEBGL_lose_context");
        control.loseContext();
        await until(() => view.shared.stage?.lost);
        if ({str(restore).lower()}) control.restoreContext();
        await until(() => !view.pixel(3, 60)[0]);
        await stepped();
        const note = view.$("[role=status]").textContent;
        return [view.shared.stage.gl === gl, view.$("[role=alert]").hidden, note];
    """
    note = "The browser reset its graphics, so this started again."
    assert run(page, _SKETCH + body) == [restore, True, note]


def test_a_view_that_keeps_losing_the_context_stops(page):
    body = """
        frame.isSketch = false;
        view.click("Restart");
        const control = view.shared.stage.gl.getExtension("WEBGL_lose_context");
        for (let losses = 0; losses < 3; losses++) {
          control.loseContext();
          await until(() => view.shared.stage.lost);
          control.restoreContext();
          await until(() => !view.shared.stage.lost);
        }
        await sleep(300);
        const [player] = view.shared.players.values();
        return [view.$("[role=alert] pre").textContent, player.tasks, view.$("[role=alert]").hidden];
    """
    message, tasks, hidden = run(page, _SKETCH + body)
    assert "keeps resetting" in message and not tasks and not hidden


def test_missing_webgl_is_explained(page):
    body = """
        const view = on(await open("sketch.html", `{
          const { getContext } = HTMLCanvasElement.prototype;
          HTMLCanvasElement.prototype.getContext = function (kind) {
            return kind === "2d" ? getContext.call(this, kind) : null;
          };
        }`));
        await until(() => !view.$("[role=alert]").hidden);
        return view.$("[role=alert]").textContent;
    """
    assert run(page, body).startswith("WebGL is not available")


_NUMBERS = """
const frame = await open("numbers.html");
const key = (view) =>
  [...view.$(".gk-scale").querySelectorAll("span:not([hidden])")].map((n) => n.textContent);
const shown = async (view) => {
  await view.drawn();
  await until(() => key(view)[0]);
  return [view.picture(), key(view)];
};
"""


def test_floats_go_through_a_colour_map_whose_scale_follows_them(page):
    body = """
        const view = on(frame), before = await shown(view);
        view.slide("gain", 3);
        await until(() => key(view)[0] !== before[1][0]);
        return [before, await shown(view)];
    """
    ends = np.sort(FLOATS[np.isfinite(FLOATS)])[[0, -1]]
    for gain, (picture, (low, *special, high)) in zip((2, 3), run(page, _NUMBERS + body), strict=True):
        np.testing.assert_allclose(picture[..., :3], mapped(FLOATS), atol=1)
        assert special == ["-inf", "NaN", "inf"]
        np.testing.assert_allclose([float(low), float(high)], gain * ends, rtol=1e-2)


def test_wide_numbers_and_bools_have_exact_scales(site):
    body = """
        const found = [];
        for (const index of [0, 1, 2]) found.push(await shown(on(frame, index)));
        if (frame.contentDocument.querySelector("img")) throw new Error("the title became markup");
        return found;
    """
    with open_page("chromium", site) as page:
        pictures, (floats, ints, bools) = zip(
            *run(page, _NUMBERS.replace("numbers", "wide") + body), strict=True
        )
    for picture, values in zip(pictures, NUMBERS.values(), strict=True):
        np.testing.assert_allclose(picture[..., :3], mapped(values), atol=1)
    np.testing.assert_allclose(np.array(floats, float), NUMBERS["float64"].flat[[0, -1]], rtol=1e-10)
    assert (ints, bools) == ([str(-(2**62)), str(34 - 2**62)], ["False", "True"])


def test_frames_out_of_sight_pause_and_give_up_their_contexts_but_not_their_states(page):
    body = """
        const outer = await open("frames.html"), frames = outer.contentDocument.querySelectorAll("iframe");
        const [first, second, third] = [...frames].map((frame) => on(frame));
        await first.drawn();
        first.tap(3, 60);
        await until(() => first.pixel(3, 60)[0]);
        const { gl } = first.shared.stage;
        await second.drawn();
        await until(() => gl.isContextLost());
        const paused = first.pixel(0, 0)[1], from = second.pixel(0, 0)[1];
        await until(() => second.pixel(0, 0)[1] > from + 3);
        const isStill = first.pixel(0, 0)[1] === paused;
        await first.drawn();
        await until(() => first.pixel(0, 0)[1] !== paused);
        const page = frames[0].contentDocument.documentElement;
        const spare = frames[0].clientHeight - page.offsetHeight, fits = spare >= 0 && spare < 4;
        const found = [isStill, first.pixel(3, 60)[0], third.shared.stage, fits];
        outer.remove();
        return found;
    """
    assert run(page, body) == [True, 255, None, True]


def test_a_file_on_a_dark_phone_works_by_touch_and_keyboard(site):
    screen = {"viewport": {"width": 360, "height": 700}, "device_scale_factor": 2.625}
    phone = Page(site, **screen, has_touch=True, is_mobile=True, color_scheme="dark")
    tab, wait = phone.tab, phone.wait

    def pixel(y, x):
        return f"document.querySelector('canvas').getContext('2d').getImageData({x}, {y}, 1, 1).data"

    def until(condition):
        wait(tab.wait_for_function(condition, timeout=90_000))

    try:
        requests = wait(requests_of(tab))
        wait(tab.goto((site / "sketch.html").as_uri()))
        until(f"{pixel(0, 0)}[3]")
        box = wait(tab.locator("canvas").bounding_box())
        zoom = box["width"] * 2.625 / SHAPE[1]
        assert abs(zoom - round(zoom)) < 0.01 and 0.75 * 336 <= box["width"] <= 336
        assert wait(tab.evaluate("document.documentElement.scrollWidth")) == 360
        style = "(node, name) => getComputedStyle(node)[name]"
        assert wait(tab.locator("canvas").evaluate(style, "imageRendering")) == "pixelated"
        background = wait(tab.locator("html").evaluate(style, "backgroundColor"))
        assert max(map(int, re.findall(r"\d+", background))) < 40

        wait(tab.touchscreen.tap(box["x"] + 10.5 * zoom / 2.625, box["y"] + 4.5 * zoom / 2.625))
        until(f"{pixel(4, 10)}[0]")
        wait(tab.locator("canvas").focus())
        for key in ("ArrowDown", "Shift+ArrowRight", "Space", "Tab", "ArrowRight", "Tab", "PageUp"):
            wait(tab.keyboard.press(key))
        until(f"{pixel(5, 11)}[0] && {pixel(0, 0)}[2] === 51")
        assert wait(tab.get_by_role("slider", name="gain").get_attribute("aria-valuetext")) == "2.5"
        pause = tab.get_by_role("button", name="Pause")
        assert wait(pause.bounding_box())["height"] >= 44
        wait(pause.tap())
        assert wait(tab.get_by_role("button", name="Play").count()) == 1
        assert (phone.errors, requests) == ([], [(site / "sketch.html").as_uri()])
    finally:
        phone.close()
