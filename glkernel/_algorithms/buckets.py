"""Totals for each of many bins, by sorting the input just far enough.

A thread adds up a *bucket*: as many neighbouring bins as a block of `merge` has floats. The input is sorted
by bucket in runs a few times longer than the number of buckets, so a thread finds a few elements of its own
in each run, and compares those with each of its bins. What is sorted is one float for each element, which
holds its bucket and its place in the run.
"""

from __future__ import annotations

import math
from functools import cache
from typing import Any

import numpy as np

from glkernel import Array, Kernel, kernel, thread

from .elements import FLOAT_EXACT
from .merge import BlockForm, as_texels, block_for, record_at, sort_runs

#: The runs that a thread goes through, and the elements that it takes at a time. If all are its own, the
#: longest runs then take a quarter of Mesa 22's loop budget.
_RUNS, _STEP = 16, 8
#: Elements of a run for each bucket. With fewer, finding them costs more than another pass of the sort.
_DENSITY = 4


def bucket_totals(keys: Array, bins: int, weights: Array | None) -> Array | None:
    """Rows that add up to how often each of `range(bins)` is in the 1-d `keys`, or to its float32 weights.

    Each is exact to about a rounding error. None if the device does not suit it, or the bins are too many.
    """
    block = block_for(keys, 1)
    if block is None:
        return None
    buckets = -(-bins // block.size)
    rounded = 1 << (buckets - 1).bit_length()
    run = min(max(_DENSITY * rounded, block.size), 2 * FLOAT_EXACT // rounded)
    if 2 * run < buckets:
        return None
    runs = -(-keys.size // run)
    unpack, add_up, join = _kernels(block)
    if weights is None:
        planes = sort_runs(block, _key_record, (keys, bins), (1, keys.size), run)
        ordered = (unpack.launch(planes, keys.size, shape=(runs, run)),)
    else:
        place_record, gather = _weighted(block)
        planes = sort_runs(block, place_record, (keys, bins, run, rounded // 2), (1, keys.size), run)
        ordered = gather.launch(planes, keys, weights, 1 / run, shape=(runs, run))
    groups = -(-runs // _RUNS)
    steps, length = tuple(part.reshape(-1, _STEP) for part in ordered), run // _STEP
    starts = _first_steps.launch(steps[0], block.size, length, length.bit_length() - 1, shape=(runs, buckets))
    totals = add_up.launch(steps, starts, length, shape=(groups, buckets))
    rows: Array = join.launch(totals, shape=(groups, bins))
    return rows


def _key_record(_: int, i: int, keys: Any, bins: int) -> Any:
    return (float(keys[i]) if 0 <= keys[i] < bins else math.inf,)


def _own_word(planes: Any, block: BlockForm, length: int) -> Any:
    i = thread.y * (thread.shape[1] // block.size) * block.size + thread.x
    return record_at(planes, block, 0, i)[0] if i < length else math.inf


@cache
def _weighted(block: BlockForm) -> tuple[Any, Kernel]:
    def place_record(_: int, i: int, keys: Any, bins: int, run: int, middle: int) -> Any:
        """Buckets count from the middle one, because the sign is one more bit."""
        first = i // block.size * block.size
        bucket = np.floor(keys[i] / block.size) - middle
        return (bucket * run + (first % run + (i - first)) if 0 <= keys[i] < bins else math.inf,)

    @kernel(checks=False)
    def gather(planes: Any, keys: Any, weights: Any, per_run: float) -> tuple[Any, Any]:
        word, run = _own_word(planes, block, keys.shape[0]), thread.shape[1]
        if word == math.inf:
            return math.inf, 0.0
        i = thread.y * run + int(word - np.floor(word * per_run) * run)
        return float(keys[i]), weights[i]

    return place_record, gather


@kernel(checks=False)
def _first_steps(keys: Any, size: int, length: int, halvings: int) -> float:
    """The first of a run's `length` steps that reaches the thread's bucket, or else its last."""
    step, half = thread.y * length, length
    for _ in range(halvings):
        half //= 2
        if keys[max(step + half - 1, 0), _STEP - 1] < size * thread.x:
            step += half
    return float(step)


def _pairwise(terms: Any) -> Any:
    return ((terms[0] + terms[1]) + (terms[2] + terms[3])) + ((terms[4] + terms[5]) + (terms[6] + terms[7]))


@cache
def _kernels(block: BlockForm) -> tuple[Kernel, Kernel, Kernel]:
    size = block.size

    @kernel(checks=False)
    def unpack(planes: Any, length: int) -> Any:
        return _own_word(planes, block, length)

    @kernel(checks=False)
    def add_up(steps: Any, starts: Any, length: int) -> Any:
        """One loop goes through all the runs, so that a thread need not wait for its neighbours in each."""
        keys, weights = steps[0], steps[1] if len(steps) == 2 else None
        first, totals, errors = float(size * thread.x), [0.0] * size, [0.0] * size
        run, last_run = _RUNS * thread.y, min(_RUNS * thread.y + _RUNS, starts.shape[0]) - 1
        step = int(starts[run, thread.x])
        for _ in range(_RUNS * length):
            if run > last_run:
                break
            offsets = [keys[step, i] - first for i in range(_STEP)]
            amounts = [1.0 if weights is None else weights[step, i] for i in range(_STEP)]
            for bin in range(size):
                term = _pairwise([amounts[i] if offsets[i] == bin else 0.0 for i in range(_STEP)])
                if weights is None:
                    totals[bin] += term
                else:  # Kahan's summation
                    term -= errors[bin]
                    total = totals[bin] + term
                    errors[bin] = (total - totals[bin]) - term if abs(total) < math.inf else 0.0
                    totals[bin] = total
            step += 1
            if offsets[-1] >= size or step == (run + 1) * length:
                run += 1
                step = int(starts[run, thread.x])
        return as_texels(totals)

    @kernel(checks=False)
    def join(totals: Any) -> Any:
        return record_at(totals, block, thread.y, thread.x)[0]

    return unpack, add_up, join
