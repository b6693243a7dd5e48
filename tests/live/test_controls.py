import numpy as np
import pytest

import glkernel as gk
from glkernel import live


@pytest.mark.parametrize(
    "arguments, value",
    [((1, 8), 4), ((1, 8.0), 4.5), ((0.0, 1, 1), 1.0), ((-3, 3, 2.0), 2), ((np.int8(0), np.uint64(9), 3), 3)],
)
def test_a_slider_is_an_int_only_between_ints(arguments, value):
    assert repr(live.Slider(*arguments).value) == repr(value)


@pytest.mark.parametrize(
    "arguments, error, words",
    [
        ((1, 1), ValueError, "range is empty"),
        ((2.0, -1.0), ValueError, "range is empty"),
        ((0, np.inf), ValueError, "high must be finite"),
        ((0.0, 1.0, np.nan), ValueError, "value must be finite"),
        ((-1e308, 1e308), ValueError, "too long"),
        ((0, 2**60), ValueError, "too long"),
        ((0, 5, 6), ValueError, "from 0 to 5, not 6"),
        ((0, 1, 0.5), ValueError, r"write Slider\(0.0, 1.0\)"),
        (("0", 1), TypeError, "low must be an int or a float"),
        ((False, True), TypeError, "low must be an int or a float"),
    ],
)
def test_wrong_sliders(arguments, error, words):
    with pytest.raises(error, match=words):
        live.Slider(*arguments)


def test_a_wrong_value_leaves_the_slider_as_it_was():
    slider = live.Slider(0, 5, value=2)
    with pytest.raises(ValueError, match="from 0 to 5"):
        slider.value = -1
    assert slider.value == 2


def test_a_move_that_waited_behind_a_cell_does_not_undo_what_came_later():
    slider = live.Slider(0, 9, value=2)
    slider.value = 7
    slider._move(3, 0, 100.0)
    assert slider.value == 7
    slider._move(5, 1, 300.0)
    slider._move(4, 1, 200.0)
    assert slider.value == 5


def test_wrong_states():
    step = gk.kernel(lambda a: a[gk.thread.x])
    with pytest.raises(TypeError, match="step is a @gk.kernel or a @gk.pipeline"):
        live.State(np.zeros(3), lambda a: a)
    for initial in (1.0, ["a"], None):
        with pytest.raises(TypeError, match="array of numbers"):
            live.State(initial, step)
    with pytest.raises(ValueError, match="cannot be empty"):
        live.State(np.zeros((0, 3)), step)
