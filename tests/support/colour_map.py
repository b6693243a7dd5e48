"""What a live view must paint for an array of numbers, from 0 to 255."""

import numpy as np

from glkernel.live._colours import SPECIAL, STOPS


def mapped(values):
    values = values.astype(object if values.dtype.kind in "ib" else float) + 0
    finite = values[np.isfinite(values.astype(float))]
    fractions = ((values - finite.min()) / (finite.max() - finite.min())).astype(float)
    colours = np.stack(
        [np.interp(fractions, np.linspace(0, 1, len(STOPS)), c) for c in np.transpose(STOPS)], -1
    )
    for name, colour in SPECIAL.items():
        colours[np.isnan(fractions) if name == "NaN" else fractions == float(name)] = colour
    return colours
