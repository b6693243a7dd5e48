"""Static arguments and default shapes in exported modules."""

import numpy as np
from numpy.testing import assert_array_equal

import glkernel as gk
from glkernel import thread

A, B = np.arange(11, dtype=np.float32), np.arange(7, dtype=np.float32) - 3


@gk.kernel(static=("lag", "f"), shape=lambda a, lag, step=1, f=abs: (len(a) - lag) // step)
def lagged(a, lag, step=1, f=abs):
    return f(a[step * thread.x] - 2 * a[step * thread.x + lag])


@gk.kernel
def add(a, b):
    return a[thread.x] + b[thread.x]


def test_a_kernel_keeps_its_static_values_and_works_out_its_shape(visit):
    visit.export(lagged, np.zeros(5), 2)
    visit.export(add, np.zeros(3), np.zeros(3))
    whole, thinned, given, doubled, short, *errors = visit.run(
        """return [
            lagged(a), lagged(a, 2, 3), lagged(a, undefined, 1, { shape: 4 }), add(b, b, undefined),
            add(a, b, { shape: 7 }), thrown(() => lagged(a, 3)), thrown(() => add(a, b)),
        ];""",
        a=A,
        b=B,
    )
    expected = abs(A[:-2] - 2 * A[2:])
    for found, wanted in ((whole, expected), (thinned, expected[::3]), (given, expected[:4])):
        assert_array_equal(found, wanted)
    assert_array_equal(doubled, 2 * B)
    assert_array_equal(short, A[:7] + B)
    assert [error["name"] for error in errors] == ["RangeError", "TypeError"]
    assert "lag is static, and was exported as 2, not 3" in errors[0]["message"]


def test_a_pipeline_is_tied_to_a_static_value_but_not_to_a_size(visit):
    @gk.pipeline
    def twice(a, lag):
        found = lagged.launch(a, lag)
        return add.launch(found, found)

    visit.export(twice, np.zeros(5), 2)
    found, error = visit.run("return [twice(a, 2), thrown(() => twice(a, 3))];", a=A)
    assert_array_equal(found, 2 * abs(A[:-2] - 2 * A[2:]))
    assert error["name"] == "RangeError"


def test_the_declarations_say_what_may_be_left_out(tmp_path):
    gk.export(lagged, tmp_path / "k.js", A, 2)
    assert "lag: 2 | undefined, options?: {" in (tmp_path / "k.d.ts").read_text()
    gk.export(gk.kernel(add, shape=lambda a, b: int(np.asarray(b)[-1])), tmp_path / "k.js", A, B)
    assert "options: {" in (tmp_path / "k.d.ts").read_text()
