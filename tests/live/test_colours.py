import numpy as np
import pytest
from support.colour_map import mapped

from glkernel.live import _colours

STEPS = np.arange(35).reshape(5, 7) - 17


@pytest.mark.parametrize(
    "values",
    [
        (STEPS * 126_000_000).astype(np.int32),
        (STEPS + 2_000_000_000).astype(np.int32),
        (STEPS * 7 + 130).astype(np.uint8),
        (STEPS * 2e37).astype(np.float32),
        (STEPS * 1e-30).astype(np.float32),
    ],
    ids=["ints across zero", "large ints close together", "bytes", "huge floats", "tiny floats"],
)
def test_no_range_overflows_or_rounds_away(default_device, values):
    np.testing.assert_allclose(
        255 * _colours.shade(values, _colours.extremes(values)), mapped(values), atol=0.01
    )


def test_a_constant_is_in_the_middle_of_the_map(default_device):
    values = np.full((5, 7), 3, np.float32)
    colours = 255 * _colours.shade(values, _colours.extremes(values))
    np.testing.assert_allclose(colours, np.broadcast_to(_colours.STOPS[2], (5, 7, 3)), atol=0.01)
