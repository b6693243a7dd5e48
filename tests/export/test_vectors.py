"""Kernels that compute with arrays, in exported modules."""

import numpy as np
from numpy.testing import assert_array_equal
from support.oracle import integers, quarters

import glkernel as gk
from glkernel import thread

TABLE = quarters(211, 2, seed=1)


@gk.kernel
def spread(rows, picks):
    return np.outer(rows[thread.x], TABLE[picks[thread.x]])


@gk.pipeline
def spreading(rows, picks):
    return spread.launch(rows, picks, shape=picks.shape)


def test_a_module_holds_its_tables_and_refuses_other_lengths(visit):
    examples = np.zeros((5, 3)), np.zeros(5, int)
    visit.export(spread, *examples, shape=5)
    visit.export(spreading, *examples)
    rows, picks = quarters(13, 3), integers(13, low=0, high=210)
    *found, error = visit.run(
        """return [
            spread(rows, picks, { shape: 13 }), spread(rows, picks, { shape: 13 }), spreading(rows, picks),
            thrown(() => spread(longer, picks, { shape: 13 })),
        ];""",
        rows=rows,
        picks=picks,
        longer=quarters(13, 4),
    )
    for one in found:
        assert_array_equal(one, rows[:, :, None] * TABLE[picks][:, None])
    assert "axis 1 of 'rows' has length 4" in error["message"]
