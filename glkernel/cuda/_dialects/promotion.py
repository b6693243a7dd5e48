"""numba's types as the frontend's rules. No number yields to another: a literal has 64 bits."""

from __future__ import annotations

from typing import Any

from glkernel._compiler.frontend.promotion import COMPLEX64, COMPLEX128, UINT64, Full, promote_types
from glkernel._compiler.frontend.values import Kind
from glkernel._ir import BOOL, FLOAT, FLOAT64, INT, INT64, Type

from .overloads import resolve


def numba_type(kind: Kind) -> Type:
    return kind.origin or (INT64 if kind.type is INT else kind.type)


def _kind(type: Type) -> Kind:
    return Kind(type, weak=type is BOOL)


class NumbaPromotion(Full):
    """An `INT` is an int64 that is known to be small, unless its `origin` says otherwise.

    numba unifies a uint64 and a signed int to a float64. With `keeps_ints`, they make an int64.
    """

    index = Kind(INT)

    def __init__(self, keeps_ints: bool = False) -> None:
        super().__init__()
        self._keeps_ints = keeps_ints

    def constant(self, number: Any) -> Kind:
        return _kind(super().constant(number).type)

    def argument(self, type: Type) -> Kind:
        return _kind(type)

    def counter(self, step: Kind) -> Kind:
        return Kind(UINT64) if step.type is UINT64 else self.index

    def is_numpys(self, kind: Kind) -> bool:
        return kind.type not in (BOOL, INT, INT64, FLOAT64, COMPLEX128)

    def common(self, *kinds: Kind) -> Kind:
        numbers = [kind for kind in kinds if kind.type is not BOOL]
        if len(set(numbers)) < 2:
            return numbers[0] if numbers else _kind(BOOL)
        if all(kind.type is INT for kind in numbers):
            return self.index
        if self._keeps_ints and all(kind.type.kind in "iu" for kind in numbers):
            return Kind(found if (found := _unified(numbers)) is not FLOAT64 else INT64)
        return Kind(_unified(numbers))

    def arithmetic(self, op: str, *kinds: Kind) -> Kind:
        types = tuple(map(numba_type, kinds))
        overload = resolve(op, types * 2 if len(types) == 1 and op not in ("neg", "abs") else types)
        return _kind(overload.result) if overload else self.common(*kinds)

    def boolean(self, *kinds: Kind) -> Kind:
        return _kind(BOOL)

    def floating(self, *kinds: Kind) -> Kind:
        return super().floating(*map(self.numpy, kinds))

    def python(self, cls: type, *kinds: Kind) -> Kind:
        types = {kind.type for kind in kinds}
        if cls is complex:
            return Kind(COMPLEX64 if types == {FLOAT} else COMPLEX128)
        if len(types) == 1 and kinds[0].type.python is cls:
            return self.common(*kinds)
        return _kind({bool: BOOL, int: INT64, float: FLOAT64}[cls])

    def numpy(self, kind: Kind) -> Kind:
        return Kind(numba_type(kind))


def _unified(kinds: list[Kind]) -> Type:
    return promote_types(*map(numba_type, kinds))
