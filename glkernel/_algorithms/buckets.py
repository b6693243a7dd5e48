"""Totals for each of many bins, by sorting the input just far enough.

A thread adds up a *bucket*: as many neighbouring bins as a block of `merge` has floats. The input is sorted
by bucket in runs a few times longer than the number of buckets, so a thread finds a few elements of its own
in each run, and compares those with each of its bins. What is sorted is one float for each element, which
holds its bucket and its place in the run.

Where most elements share a bucket, its few threads would be left with all the work. So each *chunk* of a run
that lies within one bucket is added up beforehand, by a thread of its own.
"""

from __future__ import annotations

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from glkernel import Array, Kernel, kernel, thread

from .elements import FLOAT_EXACT
from .merge import BlockForm, as_texels, block_for, record_at, sort_runs

#: The elements that a thread takes in one step, and the steps in a chunk.
_STEP, _CHUNK = 8, 32
#: The runs that a thread goes through.
_RUNS = 16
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
    runs, length, kernels = -(-keys.size // run), run // _STEP, _kernels(block)
    if weights is None:
        planes = sort_runs(block, _key_record, (keys, bins), (1, keys.size), run)
        ordered = (kernels.unpack.launch(planes, keys.size, shape=(runs, run)),)
    else:
        planes = sort_runs(block, kernels.place_record, (keys, bins, run, rounded // 2), (1, keys.size), run)
        ordered = kernels.gather.launch(planes, keys, weights, 1 / run, shape=(runs, run))
    steps, groups = tuple(part.reshape(-1, _STEP) for part in ordered), -(-runs // _RUNS)
    starts = _first_steps.launch(steps[0], block.size, length, length.bit_length() - 1, shape=(runs, buckets))
    chunks = kernels.add_chunk.launch(steps, length, shape=max(runs * (length // _CHUNK), 1))
    totals = kernels.add_bucket.launch(steps, chunks, starts, length, shape=(groups, buckets))
    rows: Array = kernels.join.launch(totals, shape=(groups, bins))
    return rows


def _key_record(_: int, i: int, keys: Any, bins: int) -> Any:
    return (float(keys[i]) if 0 <= keys[i] < bins else math.inf,)


@kernel(checks=False)
def _first_steps(keys: Any, size: int, length: int, halvings: int) -> float:
    """The first of a run's `length` steps that reaches the thread's bucket, or else its last.

    It counts from the run's start, since there may be more steps in all than a float can number.
    """
    step, half = thread.y * length, length
    for _ in range(halvings):
        half //= 2
        if keys[max(step + half - 1, 0), _STEP - 1] < size * thread.x:
            step += half
    return float(step - thread.y * length)


def _step_total(steps: Any, step: int, key: float) -> Any:
    """`steps` holds the keys, and then any weights."""
    terms = [
        (steps[1][step, i] if len(steps) == 2 else 1.0) if steps[0][step, i] == key else 0.0
        for i in range(_STEP)
    ]
    return ((terms[0] + terms[1]) + (terms[2] + terms[3])) + ((terms[4] + terms[5]) + (terms[6] + terms[7]))


def _add(totals: Any, errors: Any, terms: Any, steps: Any) -> None:
    """Add to each total: by Kahan's summation where there are weights, since counts are exact."""
    for bin in range(len(totals)):
        term = terms[bin] - errors[bin] if len(steps) == 2 else terms[bin]
        total = totals[bin] + term
        errors[bin] = (total - totals[bin]) - term if abs(total) < math.inf else 0.0
        totals[bin] = total


class _Kernels(NamedTuple):
    place_record: Any
    unpack: Kernel
    gather: Kernel
    add_chunk: Kernel
    add_bucket: Kernel
    join: Kernel


@cache
def _kernels(block: BlockForm) -> _Kernels:
    """The kernels are unchecked, as they read only what the sort has placed."""
    size = block.size

    def place_record(_: int, i: int, keys: Any, bins: int, run: int, middle: int) -> Any:
        """Buckets count from the middle one, because the sign is one more bit."""
        first = i // size * size
        bucket = np.floor(keys[i] / size) - middle
        return (bucket * run + (first % run + (i - first)) if 0 <= keys[i] < bins else math.inf,)

    def own_word(planes: Any, length: int) -> Any:
        i = thread.y * (thread.shape[1] // size) * size + thread.x
        return record_at(planes, block, 0, i)[0] if i < length else math.inf

    def starts_chunk(keys: Any, step: int, length: int, first: float) -> Any:
        """Whether a chunk starts at `step`, and lies within the bucket whose first bin is `first`."""
        whole = length >= _CHUNK and step % _CHUNK == 0
        return whole and keys[step, 0] >= first and keys[step + _CHUNK - 1, _STEP - 1] < first + size

    @kernel(checks=False)
    def unpack(planes: Any, length: int) -> Any:
        return own_word(planes, length)

    @kernel(checks=False)
    def gather(planes: Any, keys: Any, weights: Any, per_run: float) -> tuple[Any, Any]:
        word, run = own_word(planes, keys.shape[0]), thread.shape[1]
        if word == math.inf:
            return math.inf, 0.0
        i = thread.y * run + int(word - np.floor(word * per_run) * run)
        return float(keys[i]), weights[i]

    @kernel(checks=False)
    def add_chunk(steps: Any, length: int) -> Any:
        start, totals, errors = _CHUNK * thread.x, [0.0] * size, [0.0] * size
        first = np.floor(steps[0][start, 0] / size) * size
        step, wanted = start, starts_chunk(steps[0], start, length, first)
        for _ in range(min(length, _CHUNK)):  # A driver might unroll a constant bound.
            if not wanted:
                break
            _add(totals, errors, [_step_total(steps, step, first + bin) for bin in range(size)], steps)
            step += 1
        return as_texels(totals)

    @kernel(checks=False)
    def add_bucket(steps: Any, chunks: Any, starts: Any, length: int) -> Any:
        """One loop goes through all the runs, so that a thread need not wait for its neighbours in each."""
        first, totals, errors = float(size * thread.x), [0.0] * size, [0.0] * size
        run, end = _RUNS * thread.y, min(_RUNS * thread.y + _RUNS, starts.shape[0])
        step, chunk, last_chunk = run * length + int(starts[run, thread.x]), len(chunks[0]), -1
        # In a run there are whole chunks, and no more than a chunk's steps before and after them.
        for _ in range(_RUNS * min(length, length // _CHUNK + 2 * _CHUNK)):
            if run >= end:
                break
            skip = starts_chunk(steps[0], step, length, first)
            wanted = -float(size) if skip else first
            _add(totals, errors, [_step_total(steps, step, wanted + bin) for bin in range(size)], steps)
            if skip:
                chunk, last_chunk = min(chunk, step // _CHUNK), step // _CHUNK
            beyond = steps[0][step, _STEP - 1] >= first + size
            step += _CHUNK if skip else 1
            if beyond or step == (run + 1) * length:
                run += 1
                step = run * length + int(starts[run, thread.x])
        for _ in range(_RUNS * (length // _CHUNK)):
            if chunk > last_chunk:
                break
            own = starts_chunk(steps[0], _CHUNK * chunk, length, first)
            _add(
                totals, errors, [plane[chunk, i] if own else 0.0 for plane in chunks for i in range(4)], steps
            )
            chunk += 1
        return as_texels(totals)

    @kernel(checks=False)
    def join(totals: Any) -> Any:
        return record_at(totals, block, thread.y, thread.x)[0]

    return _Kernels(place_record, unpack, gather, add_chunk, add_bucket, join)
