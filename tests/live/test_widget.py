"""The widget in a real JupyterLab."""

import pytest
from support.jupyter import open_lab

pytestmark = pytest.mark.browser

_FIRST_CELL = """\
import time
import numpy as np
import glkernel as gk
from glkernel import live, thread
from IPython.display import display

@gk.kernel
def ramp(gain, offset):
    assert offset < 9, "too far"
    return [gain * thread.x / 256, thread.y / 64, offset / 8]

def expected(gain, offset, shape=(23, 67)):
    y, x = np.indices(shape)
    return np.stack([gain * x / 256, y / 64, np.full(shape, offset / 8)], -1).astype(np.float32)

@gk.kernel
def count(a):
    return a[thread.y, thread.x] + 1

@gk.kernel
def stamp(a, t):
    return [a[thread.y, thread.x] / 1024, t, 0.5]

a0 = np.arange(35.0).reshape(5, 7)
running = live.view(stamp, live.State(a0, count), live.Clock())
"""
_LAST = "[...document.querySelectorAll('.gk-view')].at(-1)"
_BLUE = f"{_LAST}?.querySelector('canvas').getContext('2d').getImageData(0, 0, 1, 1).data[2]"
_SHARED = "globalThis[Symbol.for('glkernel.live.1')]"


@pytest.fixture(scope="module")
def notebook(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab"), viewport={"width": 800, "height": 600}) as lab:
        lab.run(_FIRST_CELL)
        yield lab


@pytest.fixture
def lab(notebook):
    yield notebook
    notebook.command("notebook:clear-all-cell-outputs")
    assert notebook.errors == []
    assert [url for url in notebook.requests if "://127.0.0.1:" not in url and "://" in url] == []


def show(lab, source):
    lab.run(source)
    lab.until(_LAST)
    lab.evaluate(f"{_LAST}.scrollIntoView()")


def test_sliders_go_both_ways_and_read_gives_what_is_shown(lab):
    lab.run("gain, offset = live.Slider(0.5, 3.0, value=1.0), live.Slider(0, 9, value=2)")
    show(lab, "view = live.view(ramp, gain, offset, shape=(23, 67))\nview")
    lab.until(f"{_BLUE} === 64")
    lab.run("offset.value = 6\nnp.testing.assert_array_equal(view.read(), expected(1.0, 6), strict=True)")
    lab.evaluate(f"{_LAST}.scrollIntoView()")
    lab.until(f"{_BLUE} === 191 && {_LAST}.querySelector('[aria-label=offset]').value === '6'")

    lab.wait(lab.tab.get_by_role("slider", name="offset").press("ArrowLeft"))
    assert lab.run("print(repr(offset.value))") == "5"

    # The reader moves a slider while a cell is running, and that cell reads.
    mover = f"""() => void setTimeout(() => {{
      const input = {_LAST}.querySelector('[aria-label=gain]');
      if (!document.querySelector('.jp-Notebook').textContent.includes('WAITING')) return mover();
      input.value = 2.5;
      input.dispatchEvent(new Event('input'));
    }}, 20)"""
    lab.evaluate(f"(window.mover = {mover})()")
    printed = lab.run(
        "print('waiting'.upper(), flush=True)\n"
        "while (result := view.read())[0, 1, 0] == 1 / 256: pass\n"
        "np.testing.assert_array_equal(result, expected(2.5, 5))\nprint(gain.value)"
    )
    assert printed == "WAITING\n2.5"

    printed = lab.run(
        "offset.value = 9\ntry: view.read()\n"
        "except gk.KernelError as e: print(isinstance(e, AssertionError), e.lineno, len(e.thread))\n"
        "offset.value = 1\nnp.testing.assert_array_equal(view.read(), expected(2.5, 1))"
    )
    assert printed == "True 9 2"


def test_read_follows_a_state_and_a_clock_and_keeps_waiting_cells_in_order(lab):
    show(lab, "running")
    lab.until(f"parseFloat({_LAST}.querySelector('.gk-time').textContent) >= 0.3")
    lab.wait(lab.tab.get_by_role("button", name="Pause").click())
    shown = lab.evaluate(f"parseFloat({_LAST}.querySelector('.gk-time').textContent)")
    printed = lab.run(
        "time.sleep(0.2)\nfirst = running.read()\nprint(1)",
        "np.testing.assert_array_equal(running.read(), first)\nprint(2)",
        "[steps] = np.unique(first[..., 0] * 1024 - a0)\n"
        f"print(3, steps > 1, abs(first[0, 0, 1] - {shown}) < 0.051)",
    )
    assert printed == "1\n2\n3 True True"


def test_a_browser_that_does_not_answer_is_an_error_and_a_removed_view_starts_again(lab):
    show(lab, "running")
    lab.until(f"{_BLUE} > 0")
    lab.evaluate(
        f"[...{_SHARED}.players.values()].forEach((one) => (one.read = () => new Promise(() => {{}})))"
    )
    printed = lab.run("try: running.read(timeout=0.3)\nexcept gk.DeviceError as e: print(e)")
    assert printed == "the browser did not send the view's result in 0.3 s: it may be closed or busy"
    lab.command("notebook:clear-all-cell-outputs")
    lab.until(f"{_SHARED}.players.size === 0")
    lab.run("np.testing.assert_array_equal(running.read()[..., 0] * 1024, a0 + 1)")


def test_a_result_larger_than_the_servers_messages_is_read(lab):
    show(lab, "big = live.view(ramp, 1.0, 3, shape=(431, 2053))\nbig")
    lab.until(f"{_BLUE} > 0")
    lab.run("np.testing.assert_array_equal(big.read(), expected(1.0, 3, (431, 2053)))")


def test_twenty_views_share_one_context_and_free_it_when_removed(lab):
    lab.evaluate("""() => {
      const { getContext } = HTMLCanvasElement.prototype;
      window.contexts = new Set();
      HTMLCanvasElement.prototype.getContext = function (kind, options) {
        const context = getContext.call(this, kind, options);
        if (kind !== "2d") contexts.add(context);
        return context;
      };
    }""")
    # Copies under other ids are as separate in the browser as new views, and take no compiling.
    lab.run(
        "import copy\nlevel = live.Slider(0, 8, value=4)\none = live.view(ramp, 1.0, level, shape=(5, 67))\n"
        "for n in range(20):\n    other = copy.copy(one)\n    other._id += str(n)\n    display(other)"
    )
    lab.until(f"{_SHARED}?.players.size === 20")
    for index in range(20):
        canvas = f"document.querySelectorAll('.gk-view canvas')[{index}]"
        lab.evaluate(f"{canvas}.scrollIntoView()")
        lab.until(f"{canvas}.getContext('2d').getImageData(0, 0, 1, 1).data[2] > 126")
    lab.wait(lab.tab.get_by_role("slider").last.press("End"))
    assert lab.evaluate("[...document.querySelectorAll('.gk-value')].map((n) => n.textContent)") == ["8"] * 20
    assert lab.evaluate("[...contexts].map((gl) => gl.isContextLost())") == [False]
    lab.command("notebook:clear-all-cell-outputs")
    lab.until(f"[...contexts][0].isContextLost() && !{_SHARED}.players.size && !{_SHARED}.controls.size")
