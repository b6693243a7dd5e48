"""Views in Python: their arguments, their first frame, and what a notebook is sent."""

import sys
from typing import NamedTuple

import numpy as np
import pytest
from support.scripts import run_script

import glkernel as gk
from glkernel import live, thread

pytestmark = pytest.mark.usefixtures("default_device")
GRID = np.arange(35, dtype=np.float32).reshape(5, 7)


class Place(NamedTuple):
    row: int
    column: int


@gk.kernel(static="power")
def mixture(a, time, pointer, place, gain, power, bias=100):
    y, x, pressed = pointer
    return a[thread.index] ** power * gain + a[y, x] + a[place.row, place.column] + time + pressed + bias


@gk.kernel
def scaled(a, gain):
    return gain * a[thread.index]


@gk.kernel
def added(a, b):
    return a[thread.index] + b[thread.index]


@gk.kernel
def swapped(cells):
    y, x = thread.index
    return [cells[y, x, 1], cells[y, x, 0] + 1]


@gk.kernel(shape=lambda cells: cells.shape[:2])
def second(cells):
    return cells[thread.y, thread.x, 1]


@gk.pipeline
def twice(a, gain):
    return scaled.launch(scaled.launch(a, gain), gain)


@gk.pipeline
def cropped(a, rows):
    return scaled.launch(a, 1.0, shape=(rows, a.shape[1]))


def labels(view):
    return list(view._scene.labels.values())


def test_every_kind_of_argument_reaches_the_first_frame():
    a, gain, row = GRID.copy(), live.Slider(0.0, 4.0, value=0.5), live.Slider(0, 4, value=1)
    view = live.view(mixture, a, live.Clock(), live.Pointer(), Place(row, 6), power=2, gain=gain)
    a += 1
    assert labels(view) == ["time", "pointer", "place.row", "gain"]
    np.testing.assert_array_equal(view.read(), GRID**2 * 0.5 + GRID[2, 3] + GRID[1, 6] + 100)
    gain.value, row.value = 3, 4
    np.testing.assert_array_equal(view.read(), GRID**2 * 3 + GRID[2, 3] + GRID[4, 6] + 100)


def test_a_shared_state_is_stepped_once_and_before_those_that_use_it():
    gain = live.Slider(1.0, 5.0, value=3.0)
    inner = live.State(GRID.astype(int), twice, gain)
    view = live.view(added, live.State(np.ones((5, 7)), added, inner), inner)
    np.testing.assert_array_equal(view.read(), 1 + 2 * 9 * GRID, strict=True)
    assert labels(live.view(scaled, inner, gain)) == ["gain"]
    assert labels(live.view(scaled, inner, live.Slider(0, 1))) == ["gain (scaled)", "gain (twice)"]


def test_a_step_that_returns_a_list_runs_over_the_other_axes():
    cells = np.stack([GRID, -GRID], -1)
    np.testing.assert_array_equal(live.view(second, live.State(cells, swapped)).read(), GRID + 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_pipeline_may_step_its_state_in_place(dtype):
    @gk.pipeline
    def shift(a):
        a[1:] = a[:-1]
        return a

    view = live.view(scaled, live.State(GRID.astype(dtype), shift), 1.0)
    np.testing.assert_array_equal(view.read(), GRID[[0, 0, 1, 2, 3]])


def test_a_float64_state_stays_wide_for_a_kernel_of_single_precision():
    step = gk.kernel(lambda a: a[thread.index] + 1, precision="full")
    shown = gk.kernel(lambda a: np.float32(a[thread.index] - np.float64(1e10)))
    np.testing.assert_array_equal(
        live.view(shown, live.State(GRID + np.float64(1e10), step)).read(), GRID + 1
    )


def test_captured_values_stay_as_they_were_when_the_view_was_made():
    offset = 1.0
    view = live.view(gk.kernel(lambda: offset + thread.x), shape=(1, 3))
    offset = 50.0
    np.testing.assert_array_equal(view.read(), [[1, 2, 3]])


def state(step, *args):
    return lambda: live.view(scaled, live.State(GRID, step, *args), 1.0)


def returning(function, shape=(5, 7)):
    return lambda: live.view(gk.kernel(function), shape=shape)


def with_power(control):
    return lambda: live.view(mixture, GRID, 0.0, (0, 0, False), Place(0, 0), 1.0, control)


MISTAKES = {
    "takes a @gk.kernel": (TypeError, lambda: live.view(print, shape=(5, 7))),
    r"scaled\(a, gain\): missing": (TypeError, lambda: live.view(scaled, GRID)),
    "Call it: live.Clock": (TypeError, lambda: live.view(scaled, GRID, live.Clock)),
    "control in a list": (TypeError, lambda: live.view(scaled, GRID, [live.Clock()])),
    "'power' cannot be a Slider": (ValueError, with_power(live.Slider(1, 3))),
    "'power' cannot be a Clock": (ValueError, with_power(live.Clock())),
    r"turns \(5, 7\) into \(4, 7\)": (ValueError, state(cropped, 4)),
    "'rows' cannot be a Slider": (ValueError, state(cropped, live.Slider(1, 5, value=5))),
    r"turns \(5, 7\) into \(5, 7, 2\)": (ValueError, state(gk.kernel(lambda a: [1.0, 2.0]))),
    "state as one array": (TypeError, state(gk.kernel(lambda a: (1.0, 2.0)))),
    "nowhere": (gk.CompileError, state(gk.kernel(lambda a: a[thread.y, thread.x] + np.nowhere))),
    "needs shape=": (TypeError, returning(lambda: 1.0, None)),
    r"gives shape \(35,\)": (ValueError, returning(lambda: 1.0, 35)),
    r"gives shape \(5, 7, 2\)": (ValueError, returning(lambda: [1.0, 2.0])),
    "nothing to show": (ValueError, returning(lambda: 1.0, (0, 7))),
    "returns a tuple": (TypeError, returning(lambda: (1.0, 0.0, 0.0))),
    "colour of int32": (TypeError, returning(lambda: [255, 0, 0])),
    "has no order": (TypeError, returning(lambda: 1j * thread.x)),
    r"pipeline 'twice' gives \(5, 7\)": (ValueError, lambda: live.view(twice, GRID, 1.0, shape=(7, 5))),
    "must end in .html": (ValueError, lambda: live.view(scaled, GRID, 1.0).save("view.js")),
    "list of one or more views": (TypeError, lambda: live.save("views.html", [scaled])),
}


@pytest.mark.parametrize("words", MISTAKES)
def test_mistakes_raise_in_python(words):
    error, mistake = MISTAKES[words]
    with pytest.raises(error, match=words):
        mistake()


def test_without_anywidget_it_is_a_frame_that_cannot_be_read(monkeypatch):
    monkeypatch.setitem(sys.modules, "anywidget", None)
    view = live.view(gk.kernel(lambda gain: [gain, 0.0, 0.0]), live.Slider(0.0, 1.0), shape=(5, 7))
    assert view._repr_mimebundle_()["text/html"].startswith("<iframe")
    with pytest.raises(gk.DeviceError, match="plain HTML frame.*pip install anywidget"):
        view.read()


def test_a_view_is_made_and_saved_with_no_gl(tmp_path):
    script = """
        import sys
        sys.modules.update(moderngl=None, glcontext=None, anywidget=None)
        import glkernel as gk

        step = gk.kernel(lambda a, t: a[gk.thread.index] != (t > 1))
        state = gk.live.State([[True, False]], step, gk.live.Clock())
        gk.live.view(step, state, 0.0).save("deep/view.html")
    """
    run_script(tmp_path, script)
    assert [path.name for path in (tmp_path / "deep").iterdir()] == ["view.html"]
