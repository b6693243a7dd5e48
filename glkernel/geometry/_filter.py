"""Float64 rows on the host, their float32 roundings on the device, and the filter that uses both.

As with any filtered predicate, the cheap test answers yes, no or uncertain, and an exact test on the
host settles the uncertain rows.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import Array, asarray, kernel, thread
from glkernel._algorithms.compaction import Nonzeros
from glkernel._api.device import context_on

from ._inputs import LARGEST_COORDINATE, Floats
from ._ranges import Indices

# What a kernel says of a row.
NO, YES, UNCERTAIN = 0, 1, 2

#: Keys are clipped to this, and rows with NaN lie beyond it, so the device sees only finite numbers.
_LARGEST_KEY = 1e36
_NAN_KEY = 1e37

_ROWS_IN_CHUNK = 1 << 22

#: Above one match in this many rows, a byte for every row downloads faster than a list of the matches.
_SPARSE = 8

Decide = Callable[[Floats], NDArray[np.bool_]]


@kernel
def _is_uncertain(verdicts: Any, rows: Any) -> Any:
    return verdicts[int(rows[thread.x])] == UNCERTAIN


def _centre(points: Floats) -> Floats:
    """Near the bulk of the data, where float32 is then finest. Outliers do not move it."""
    sample = points[:: 1 + len(points) // 1000]
    sample = sample[(np.abs(sample) <= LARGEST_COORDINATE).all(axis=1)]
    return np.median(sample, axis=0) if len(sample) else np.zeros(2)


class Coordinates:
    """Rows of (x, y) pairs. The device holds their float32 `keys`, in chunks that fit a texture."""

    def __init__(self, rows: Floats, transposed: bool) -> None:
        self.rows = rows
        self.origin = _centre(rows[:, :2])
        self.device = asarray(np.zeros(0, np.float32)).device
        #: Rows of four floats that fit a texture, even at one float a texel.
        self.capacity = max(1, min(_ROWS_IN_CHUNK, self.device.limits.max_texture_size**2 // 4))
        self._chunks = []
        for start in range(0, len(rows), self.capacity):
            keys = self.keys(rows[start : start + self.capacity])
            missing = np.isnan(keys)
            keys[np.flatnonzero(missing) // keys.shape[1]] = _NAN_KEY
            self._chunks.append(asarray(keys.T if transposed else keys))

    def keys(self, rows: Floats) -> NDArray[np.float32]:
        """Coordinates from the origin, as float32. Every step is monotonic: rounding never swaps two."""
        offsets = rows - np.tile(self.origin, rows.shape[-1] // 2)
        keys: NDArray[np.float32] = offsets.clip(-_LARGEST_KEY, _LARGEST_KEY, out=offsets).astype(np.float32)
        return keys

    def select(self, classify: Callable[[Array], Array], decide: Decide) -> Indices:
        """The rows that `classify` accepts by their keys, and the uncertain ones that `decide` accepts."""
        pieces, run = [], context_on(self.device).run
        for number, keys in enumerate(self._chunks):
            start = number * self.capacity
            found = run(_accepted, run(classify, keys), self.rows[start:], decide)
            pieces.append(found + start if start else found)
        return pieces[0] if len(pieces) == 1 else np.concatenate([np.empty(0, np.intp), *pieces])


def _accepted(answers: Array, rows: Floats, decide: Decide) -> Indices:
    candidates = Nonzeros(answers)
    if not candidates.count:
        return np.empty(0, np.intp)
    if candidates.count > answers.size // _SPARSE:
        every = answers.numpy()
        accepted, uncertain = every == YES, np.flatnonzero(every == UNCERTAIN)
        accepted[uncertain] = decide(rows[uncertain])
        return np.flatnonzero(accepted)
    indices = candidates.indices()
    flags = _is_uncertain.launch(answers, indices, shape=indices.shape)
    found, uncertain = indices.numpy().astype(np.intp), np.flatnonzero(flags.numpy())
    return np.delete(found, uncertain[~decide(rows[found[uncertain]])])
