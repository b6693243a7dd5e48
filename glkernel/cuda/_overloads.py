"""What numba's programs ask of a kernel's compiled forms."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from ._grid import MOST_THREADS
from ._types import Signature

#: About as many as a large GPU keeps resident. Programs launch that many, so it cannot be our real limit.
_COOPERATIVE_THREADS = 1 << 18


class CompiledKernel:
    """A kernel for one signature."""

    def max_cooperative_grid_blocks(self, blockdim: Any, dynsmemsize: int = 0) -> int:
        """A grid size that suits `cuda.cg.this_grid().sync()`. Here larger grids work too."""
        threads = math.prod(np.atleast_1d(blockdim).tolist())
        if not 1 <= threads <= MOST_THREADS:
            raise ValueError(f"a block has 1 to {MOST_THREADS} threads, not {blockdim}")
        return int(_COOPERATIVE_THREADS // threads)


class Overloads(Mapping[Any, CompiledKernel]):
    """A signature in any of numba's forms is a key. Those that differ only in arrays' axes are the same."""

    def __init__(self, signatures: Iterable[Signature]) -> None:
        self._kernels = {replace(signature, result=None): CompiledKernel() for signature in signatures}

    def __getitem__(self, key: Any) -> CompiledKernel:
        signature = key if isinstance(key, Signature) else Signature.read(key)
        return self._kernels[replace(signature, result=None)]

    def __iter__(self) -> Iterator[Signature]:
        return iter(self._kernels)

    def __len__(self) -> int:
        return len(self._kernels)
