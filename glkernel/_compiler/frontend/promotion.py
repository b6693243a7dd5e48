"""Which kind of number comes of others. All the rules are here, and a `Dialect` may bring its own.

`Promotion` has 32 bits for everything. A kernel of single precision is translated by it until it names a
width, and then again by `Single`. `Full` is numpy 2, as NEP 50 describes it.
"""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._ir import BOOL, FLOAT, FLOAT64, INT, INT64, Type
from glkernel._ir.types import EXACT_TYPES

from .values import Kind

UINT64, COMPLEX64, COMPLEX128 = Type.UINT64, Type.COMPLEX64, Type.COMPLEX128

BYTE = Kind(INT, mark="byte", origin=Type.UINT8)
_SMALL = Kind(INT, mark="small")
_TYPED = {type: Kind(type, weak=type is BOOL) for type in Type}
_RANKS = {kind: rank for rank, kind in enumerate((_TYPED[BOOL], _SMALL, BYTE, _TYPED[INT], _TYPED[FLOAT]))}
#: numpy's kinds, in the order in which a weak number lifts another.
_ORDER = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}
_NARROW, _WIDE = (BOOL, INT, FLOAT, COMPLEX64), (BOOL, INT64, FLOAT64, COMPLEX128)
_CLASSES: dict[type, int] = {bool: 0, int: 1, float: 2, complex: 3}
_LOGICAL = ("bitand", "bitor", "bitxor")
#: Every device's own int holds this much.
_SAFE = 1 << 24


@functools.cache
def promote_types(*types: Type) -> Type:
    """numpy's smallest type that holds all of these."""
    return EXACT_TYPES[np.result_type(*[type.dtype for type in types]).name]


class Promotion:
    """Floats are float32 and ints are int32, and nothing tells Python's numbers from numpy's.

    With `named`, the kernel is translated again by those rules as soon as it names a width. Without, 32 bits
    stand in for the width.
    """

    #: Whether it has numpy's types. If so, arithmetic on typed constants is also folded.
    has_widths = False
    #: Whether a captured numpy scalar keeps its dtype.
    keeps_scalars = False
    #: That of thread ids, extents and loop counters.
    index = _TYPED[INT]

    def __init__(self, named: Promotion | None = None) -> None:
        self.named = named

    def constant(self, number: Any) -> Kind:
        """That of a literal or a captured Python number."""
        if type(number) is int and 0 <= number <= 255:
            return _SMALL
        return _TYPED[_NARROW[_CLASSES[type(number)]]]

    def typed(self, type: Type) -> Kind:
        """That of an IR value about which no more is known."""
        return _TYPED[type]

    def element(self, dtype: ir.DType) -> Kind:
        """That of an array's element."""
        return _TYPED[ir.ELEMENTS[dtype].type]

    def argument(self, type: Type) -> Kind:
        """That of a Python number which is passed in this type."""
        return _TYPED[type]

    def counter(self, step: Kind) -> Kind:
        """That of the numbers in a range with such a step."""
        return self.index

    def is_named(self, dtype: str) -> bool:
        """Whether a cast to this dtype gives its very type, and not one of 32 bits."""
        return False

    def is_numpys(self, kind: Kind) -> bool:
        """Whether it is a numpy scalar in every way, and so does not pass for Python's number too."""
        return False

    def common(self, *kinds: Kind) -> Kind:
        """What holds a number of any of these kinds, as where paths meet."""
        return max(kinds, key=_RANKS.__getitem__)

    def arithmetic(self, op: str, *kinds: Kind) -> Kind:
        """That of the operands and the result of an operator. It is a bool's if the operator is logical."""
        types = [kind.type for kind in kinds]
        if FLOAT in types or op == "div":
            return _TYPED[FLOAT]
        return _TYPED[BOOL if op in _LOGICAL and INT not in types else INT]

    def boolean(self, *kinds: Kind) -> Kind:
        """That of a comparison of such numbers."""
        return _TYPED[BOOL]

    def floating(self, *kinds: Kind) -> Kind:
        """That in which a ufunc such as `np.sin` computes."""
        return _TYPED[FLOAT]

    def python(self, cls: type, *kinds: Kind) -> Kind:
        """That of `float()`, `int()`, `bool()` or `complex()`, or of `math`'s functions, on such numbers."""
        return _TYPED[_NARROW[_CLASSES[cls]]]

    def numpy(self, kind: Kind) -> Kind:
        """What a number becomes in an array, or in a function of numpy that is given only weak ones."""
        return kind


class Single(Promotion):
    """As `Promotion` among the types of 32 bits, and as numpy beside any other."""

    has_widths = True
    index = Kind(INT, weak=True)

    def constant(self, number: Any) -> Kind:
        if type(number) is int and not INT.holds(number):
            return Kind(INT64 if number <= INT64.high else UINT64, True, "literal")
        return super().constant(number)._replace(weak=True)

    def element(self, dtype: ir.DType) -> Kind:
        return Kind(INT, origin=Type.UINT8) if dtype == "uint8" else super().element(dtype)

    def argument(self, type: Type) -> Kind:
        return Kind(type, weak=True)

    def is_named(self, dtype: str) -> bool:
        return dtype not in ("bool", "float32", "int8", "int16", "int32", "uint8", "uint16")

    def is_numpys(self, kind: Kind) -> bool:
        return not kind.weak and kind.type not in _NARROW

    def common(self, *kinds: Kind) -> Kind:
        if kinds.count(kinds[0]) == len(kinds):
            return kinds[0]
        found = self._promote(kinds)
        if found.type is not INT:
            return _with_room(found, kinds)
        ints = [kind for kind in kinds if kind.type is not BOOL and kind.mark != "small"]
        if not ints:
            return _SMALL._replace(weak=True)
        if all(kind == ints[0] for kind in ints) and ints[0].type is INT:
            return ints[0]
        return _with_room(found, kinds)

    def arithmetic(self, op: str, *kinds: Kind) -> Kind:
        found = self._promote(kinds, op == "div")
        if op == "div" and _ORDER[found.type.kind] < 2:
            is_named = found.type not in _NARROW or any(map(self.is_numpys, kinds))
            return Kind(FLOAT64 if is_named else FLOAT, found.weak)
        return self.index if found.type is BOOL and op not in _LOGICAL else found

    def floating(self, *kinds: Kind) -> Kind:
        found = self._promote(kinds, True)
        return Kind(FLOAT, found.weak) if found.type in (BOOL, INT) else _floating(found, kinds)

    def python(self, cls: type, *kinds: Kind) -> Kind:
        types = [kind.type for kind in kinds if cls is int or kind.mark != "literal"]
        if cls is int and UINT64 in types:
            return Kind(UINT64, weak=True)
        wide = any(type not in _NARROW and type.bits >= 32 for type in types)
        return Kind((_WIDE if wide else _NARROW)[_CLASSES[cls]], weak=True)

    def _promote(self, kinds: Sequence[Kind], to_float: bool = False) -> Kind:
        if to_float or any(kind.type.kind in "fc" for kind in kinds):
            kinds = [self.index if kind.mark == "literal" else kind for kind in kinds]
        if all(kind.type in _NARROW for kind in kinds):
            return Kind(_NARROW[_highest(kinds)], all(kind.weak for kind in kinds))
        found = _promote(kinds)
        is_plain = found.type is Type.INT32 or all(k.weak or k.type is INT for k in kinds)
        return Kind(INT) if is_plain and not found.weak and found.type.kind in "iu" else found


class Full(Promotion):
    """Python's numbers have 64 bits among themselves. An `INT` is one of them that is known to be small."""

    has_widths = keeps_scalars = True
    index = Kind(INT, weak=True)

    def constant(self, number: Any) -> Kind:
        if type(number) is int and (abs(number) <= _SAFE or number > INT64.high):
            return Kind(INT if number <= _SAFE else UINT64, weak=True)
        return Kind(_WIDE[_CLASSES[type(number)]], weak=True)

    def typed(self, type: Type) -> Kind:
        return self.index if type is INT else _TYPED[type]

    def element(self, dtype: ir.DType) -> Kind:
        return Kind(EXACT_TYPES[dtype])

    def argument(self, type: Type) -> Kind:
        return Kind(type, weak=True)

    def is_named(self, dtype: str) -> bool:
        return True

    def is_numpys(self, kind: Kind) -> bool:
        return not kind.weak

    def common(self, *kinds: Kind) -> Kind:
        return _with_room(_promote(kinds), kinds)

    def arithmetic(self, op: str, *kinds: Kind) -> Kind:
        found = _promote(kinds)
        if op == "div" and _ORDER[found.type.kind] < 2:
            return Kind(FLOAT64, found.weak)
        if found.type is BOOL and op in _LOGICAL:
            return found
        if found.weak and found.type in (BOOL, INT):
            return Kind(INT64, weak=True)
        if found.type is BOOL and op not in ("add", "mul", "abs", "sub", "neg"):
            return Kind(Type.INT8)
        return found

    def boolean(self, *kinds: Kind) -> Kind:
        return Kind(BOOL, all(kind.weak for kind in kinds))

    def floating(self, *kinds: Kind) -> Kind:
        return _floating(_promote(kinds), kinds)

    def python(self, cls: type, *kinds: Kind) -> Kind:
        types = {kind.type for kind in kinds}
        if cls is int and (UINT64 in types or types == {INT}):
            return Kind(UINT64 if UINT64 in types else INT, weak=True)
        return Kind(_WIDE[_CLASSES[cls]], weak=True)

    def numpy(self, kind: Kind) -> Kind:
        return Kind(INT64 if kind.type is INT else kind.type)


def _highest(kinds: Sequence[Kind]) -> int:
    return max((_ORDER[kind.type.kind] for kind in kinds), default=0)


def _promote(kinds: Sequence[Kind]) -> Kind:
    """NEP 50: a weak number yields to the others, unless it is of a higher order than all of them."""
    strong = [kind.origin or kind.type for kind in kinds if not kind.weak]
    order = _highest([kind for kind in kinds if kind.weak])
    if not strong:
        types = {kind.type for kind in kinds}
        if order == 1 and UINT64 in types:
            return Kind(UINT64, weak=True)
        return Kind((_NARROW if types.issubset(_NARROW) else _WIDE)[order], weak=True)
    found = promote_types(*strong)
    if order <= _ORDER[found.kind]:
        return Kind(found)
    return Kind(promote_types(found, COMPLEX64) if found.kind == "f" else _WIDE[order])


def _floating(promoted: Kind, kinds: Sequence[Kind]) -> Kind:
    """A ufunc takes the first of its loops that each operand can be cast to."""
    if promoted.weak:
        return promoted if promoted.type.kind in "fc" else Kind(FLOAT64, weak=True)
    strong = [kind.origin or kind.type for kind in kinds if not kind.weak]
    if promoted.type.kind in "fc" or promote_types(*strong) is BOOL:
        return promoted if promoted.type.kind in "fc" else Kind(promote_types(promoted.type, Type.FLOAT16))
    return Kind(promote_types(*[promote_types(type, Type.FLOAT16) for type in strong]))


def _with_room(found: Kind, kinds: Sequence[Kind]) -> Kind:
    """A roomy int stays as it is beside other ints, unless it can have their type at no cost."""
    roomy = next((kind for kind in kinds if kind.mark == "roomy"), None)
    return roomy if roomy and found.type.kind in "iu" and found != Kind(roomy.type) else found


SINGLE, FULL = Single(), Full()
NARROW = Promotion(named=SINGLE)
