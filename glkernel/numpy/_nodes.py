"""The expression graph, as data. A node is the value of a whole array, and that value never changes."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from glkernel._api.array import Array, unwrap
from glkernel._api.symbols import example_of

#: While a pipeline is recorded for export, a length is a `Symbol`.
Shape = tuple[int, ...]
DType = np.dtype[Any]

#: How a node's element at an index is found. The form of each has a detail, operands and numbers:
#:
#: LOAD     a plain array, and what tells its contents from others'
#: SCALAR   the same number everywhere; the detail says whether it pays to compile it in
#: MAP      a function of its operands' elements at that index, and of the numbers
#: VIEW     its operand's element at an affine function of the index
#: UPDATE   the second operand's element within such a view, and the first one's outside
#: GATHER   a function of the index, which may read its operands anywhere
LOAD, SCALAR, MAP, VIEW, UPDATE, GATHER = range(6)

Form = tuple[int, Any, tuple["LazyNode", ...], tuple[Any, ...]]

#: What an array weighs in a graph, which keeps it alive: more if it has so many elements.
_ARRAY_WEIGHT, _LARGE_ARRAY_WEIGHT, _LARGE_ARRAY = 6, 20, 1 << 20


class LazyNode:
    """Evaluating it replaces its `form` with a LOAD, in one step, and so lets go of its operands.

    `cost` is that of its own operation, in simple operations. `work` is that of all that is pending below it,
    and `weight` also counts arrays and scalars. Both may overestimate. It `is_nested` if something pending
    below it is read at another index than its own.
    """

    __slots__ = (
        "cost", "device", "dtype", "form", "is_nested", "is_viewed", "place", "shape", "was_fused", "weight",
        "work",
    )  # fmt: skip
    work: int
    weight: int
    is_nested: bool

    def __init__(self, form: Form, shape: Shape, dtype: DType, device: Any, cost: int = 0) -> None:
        self.form, self.shape, self.dtype, self.device = form, shape, dtype, device
        self.is_viewed = self.was_fused = is_nested = False
        self.place: Hashable = None
        self.cost = work = cost
        weight = cost + len(form[3])
        previous = None
        for operand in form[2]:
            if operand is not previous:
                work += operand.work
                weight += operand.weight
                is_nested = is_nested or operand.is_nested
            previous = operand
        self.work, self.weight, self.is_nested = work, weight, is_nested

    @property
    def is_pending(self) -> bool:
        """Whether reading an element takes more than a load or a uniform."""
        return self.form[0] > SCALAR

    def hold(self, array: Array) -> None:
        """Become a load of `array`, which is a plain one that nothing writes to."""
        identity: Hashable = id(unwrap(array)) if type(array) is Array else array.number  # type: ignore[attr-defined]
        self.weight = _LARGE_ARRAY_WEIGHT if size_of(self.shape) >= _LARGE_ARRAY else _ARRAY_WEIGHT
        self.work, self.is_nested = 0, False
        self.form = LOAD, (array, identity), (), ()


def load(array: Array) -> LazyNode:
    node = LazyNode((LOAD, None, (), ()), array.shape, array.dtype, array.device)
    node.hold(array)
    return node


def size_of(shape: Sequence[int]) -> int:
    """For heuristics: it ties no recording to the shape."""
    size: int = example_of(math.prod(shape))
    return size
