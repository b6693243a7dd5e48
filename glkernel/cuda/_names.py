"""The names that have a meaning only inside a kernel. `_dialects` gives them that meaning."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np

from ._grid import WARP_SIZE


def _only_in_kernels(name: str) -> NoReturn:
    raise RuntimeError(f"cuda.{name} can be used only inside a @cuda.jit kernel")


class Dim3:
    """Three ints, as `.x`, `.y` and `.z`."""

    def __init__(self, name: str, doc: str) -> None:
        self._name, self.__doc__ = name, doc

    @property
    def x(self) -> int:
        """Along the first axis of the launch."""
        _only_in_kernels(self._name)

    @property
    def y(self) -> int:
        """Along the second axis of the launch."""
        _only_in_kernels(self._name)

    @property
    def z(self) -> int:
        """Along the third axis of the launch."""
        _only_in_kernels(self._name)

    def __reduce__(self) -> str:
        return self._name


threadIdx = Dim3("threadIdx", "The thread's position in its block.")
blockIdx = Dim3("blockIdx", "The block's position in the grid.")
blockDim = Dim3("blockDim", "How many threads a block has along each axis.")
gridDim = Dim3("gridDim", "How many blocks the grid has along each axis.")


def grid(ndim: int) -> Any:
    """The thread's position in the whole grid: an int if `ndim` is 1, else `(x, y)` or `(x, y, z)`."""
    _only_in_kernels("grid")


def gridsize(ndim: int) -> Any:
    """The size of the whole grid in threads, in the form that `grid` gives."""
    _only_in_kernels("gridsize")


def syncthreads() -> None:
    """Wait until every thread of the block has come here or returned."""
    _only_in_kernels("syncthreads")


def syncthreads_count(predicate: Any) -> int:
    """As `syncthreads`, and returns for how many of the threads `predicate` is true."""
    _only_in_kernels("syncthreads_count")


def syncthreads_and(predicate: Any) -> int:
    """As `syncthreads`, and returns 1 if `predicate` is true for all of the threads, else 0."""
    _only_in_kernels("syncthreads_and")


def syncthreads_or(predicate: Any) -> int:
    """As `syncthreads`, and returns 1 if `predicate` is true for any of the threads, else 0."""
    _only_in_kernels("syncthreads_or")


def threadfence() -> None:
    """Make every thread see this thread's earlier stores before its later ones."""
    _only_in_kernels("threadfence")


def threadfence_block() -> None:
    """Make the threads of the block see this thread's earlier stores before its later ones."""
    _only_in_kernels("threadfence_block")


def threadfence_system() -> None:
    """Make every thread and the host see this thread's earlier stores before its later ones."""
    _only_in_kernels("threadfence_system")


class _LaneId:
    """The thread's place in its warp, from 0 to 31. A warp is 32 threads of a block, along x first."""

    def __reduce__(self) -> str:
        return "laneid"


laneid: Any = _LaneId()
warpsize = np.int32(WARP_SIZE)


def syncwarp(mask: int = 0xFFFFFFFF) -> None:
    """Wait until every lane that has a bit in `mask` has come here or returned."""
    _only_in_kernels("syncwarp")


def shfl_sync(mask: int, value: Any, src_lane: int) -> Any:
    """The `value` of lane `src_lane`. The lanes of `mask` take part."""
    _only_in_kernels("shfl_sync")


def shfl_up_sync(mask: int, value: Any, delta: int) -> Any:
    """The `value` of lane `laneid - delta`, or the thread's own if that is below 0."""
    _only_in_kernels("shfl_up_sync")


def shfl_down_sync(mask: int, value: Any, delta: int) -> Any:
    """The `value` of lane `laneid + delta`, or the thread's own if that is above 31."""
    _only_in_kernels("shfl_down_sync")


def shfl_xor_sync(mask: int, value: Any, lane_mask: int) -> Any:
    """The `value` of lane `laneid ^ lane_mask`."""
    _only_in_kernels("shfl_xor_sync")


def all_sync(mask: int, predicate: Any) -> bool:
    """Whether `predicate` is true for all the lanes of `mask`."""
    _only_in_kernels("all_sync")


def any_sync(mask: int, predicate: Any) -> bool:
    """Whether `predicate` is true for any lane of `mask`."""
    _only_in_kernels("any_sync")


def eq_sync(mask: int, predicate: Any) -> bool:
    """Whether `predicate` is true for all the lanes of `mask`, or for none."""
    _only_in_kernels("eq_sync")


def ballot_sync(mask: int, predicate: Any) -> int:
    """An int32 with a bit for each lane of `mask` for which `predicate` is true."""
    _only_in_kernels("ballot_sync")


def match_any_sync(mask: int, value: Any) -> int:
    """An int32 with a bit for each lane of `mask` that has this thread's `value`."""
    _only_in_kernels("match_any_sync")


def match_all_sync(mask: int, value: Any) -> tuple[int, bool]:
    """The lanes of `mask` and True if they all have one `value`, else 0 and False."""
    _only_in_kernels("match_all_sync")


def activemask() -> int:
    """A uint32 with a bit for each lane that runs this call together with this one."""
    _only_in_kernels("activemask")


def lanemask_lt() -> int:
    """A uint32 with a bit for each lane below this one."""
    _only_in_kernels("lanemask_lt")


class GridGroup:
    """All the threads of a launch."""

    def sync(self) -> None:
        """Wait until every thread of the grid has come here or returned."""
        _only_in_kernels("cg.this_grid().sync")


def this_grid() -> GridGroup:
    """The group of all the threads of the launch."""
    _only_in_kernels("cg.this_grid")


class shared:
    """Memory that the threads of a block have in common."""

    @staticmethod
    def array(shape: Any, dtype: Any) -> Any:
        """An array of constant shape. With shape 0, it has the size given at the launch."""
        _only_in_kernels("shared.array")


class local:
    """Memory that each thread has for itself."""

    @staticmethod
    def array(shape: Any, dtype: Any) -> Any:
        """An array of constant shape."""
        _only_in_kernels("local.array")


class const:
    """Memory that kernels only read."""

    @staticmethod
    def array_like(ary: Any) -> Any:
        """The contents of a numpy array from outside the kernel."""
        _only_in_kernels("const.array_like")


class atomic:
    """Updates of one element that no other thread can interrupt. Each returns the old value."""

    @staticmethod
    def add(ary: Any, idx: Any, val: Any) -> Any:
        """`ary[idx] += val`."""
        _only_in_kernels("atomic.add")

    @staticmethod
    def sub(ary: Any, idx: Any, val: Any) -> Any:
        """`ary[idx] -= val`."""
        _only_in_kernels("atomic.sub")

    @staticmethod
    def min(ary: Any, idx: Any, val: Any) -> Any:
        """`ary[idx] = min(ary[idx], val)`."""
        _only_in_kernels("atomic.min")

    @staticmethod
    def max(ary: Any, idx: Any, val: Any) -> Any:
        """`ary[idx] = max(ary[idx], val)`."""
        _only_in_kernels("atomic.max")

    @staticmethod
    def nanmin(ary: Any, idx: Any, val: Any) -> Any:
        """As `min`, but a number replaces a NaN in the array."""
        _only_in_kernels("atomic.nanmin")

    @staticmethod
    def nanmax(ary: Any, idx: Any, val: Any) -> Any:
        """As `max`, but a number replaces a NaN in the array."""
        _only_in_kernels("atomic.nanmax")

    @staticmethod
    def and_(ary: Any, idx: Any, val: Any) -> Any:
        """`ary[idx] &= val`."""
        _only_in_kernels("atomic.and_")

    @staticmethod
    def or_(ary: Any, idx: Any, val: Any) -> Any:
        """`ary[idx] |= val`."""
        _only_in_kernels("atomic.or_")

    @staticmethod
    def xor(ary: Any, idx: Any, val: Any) -> Any:
        """`ary[idx] ^= val`."""
        _only_in_kernels("atomic.xor")

    @staticmethod
    def inc(ary: Any, idx: Any, val: Any) -> Any:
        """`ary[idx] = 0 if ary[idx] >= val else ary[idx] + 1`."""
        _only_in_kernels("atomic.inc")

    @staticmethod
    def dec(ary: Any, idx: Any, val: Any) -> Any:
        """`ary[idx] = val if ary[idx] == 0 or ary[idx] > val else ary[idx] - 1`."""
        _only_in_kernels("atomic.dec")

    @staticmethod
    def exch(ary: Any, idx: Any, val: Any) -> Any:
        """`ary[idx] = val`."""
        _only_in_kernels("atomic.exch")

    @staticmethod
    def cas(ary: Any, idx: Any, old: Any, val: Any) -> Any:
        """`ary[idx] = val`, if it equals `old`."""
        _only_in_kernels("atomic.cas")

    @staticmethod
    def compare_and_swap(ary: Any, old: Any, val: Any) -> Any:
        """`ary[0] = val`, if it equals `old`."""
        _only_in_kernels("atomic.compare_and_swap")
