"""Formulas as the postfix text that _js/formula.js runs. That file describes it."""

from __future__ import annotations

import re
import string
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from glkernel._ir.target.arithmetic import OPERATIONS
from glkernel._ir.target.formula import Formula

#: The operations that every module has. Any other goes by its name, and needs _js/arithmetic.js.
_SYMBOLS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "floordiv_or_zero": "/",
    "truediv_or_zero": ":",
    "le": "<",
    "eq": "=",
    "min": "_",
    "max": "^",
    "root2": "~",
}
_COMMUTATIVE = ("add", "mul", "eq", "min", "max")
#: A step with at most this many operands and operations is written out wherever it is used.
_BRIEF = 5
#: None is written out with more than this, which bounds the depth of the calls that evaluate it.
_LONGEST = 200


@dataclass(frozen=True)
class _Constant:
    """An int, or the text of a float."""

    value: int | str


#: An input's slot, a constant, or the number of a step in a 1-tuple.
_Term = int | _Constant | tuple[int]
_Step = tuple[str, _Term, _Term]


class MergedFormula:
    """The formulas of one kernel's programs as one. They have the same inputs and much else in common.

    `wanted` pairs each formula with the slots that are read. Only steps that others share get a slot of their
    own. The rest are written out where they are read, so that a call computes only what its program needs.
    """

    def __init__(self, wanted: Iterable[tuple[Formula, Iterable[int]]]) -> None:
        self._inputs = 0
        self._steps: list[_Step] = []
        self._numbers: dict[_Step, tuple[int]] = {}
        self._terms: dict[Formula, list[_Term]] = {}
        read: set[_Term] = set()
        for formula, slots in wanted:
            self._inputs = formula.inputs
            terms = self._terms.get(formula) or self._add(formula)
            read.update(terms[slot] for slot in slots)
        self._slots = {(number,): self._inputs + i for i, number in enumerate(self._shared(read))}

    def _add(self, formula: Formula) -> list[_Term]:
        terms: list[_Term] = list(range(formula.inputs))
        for op, a, b in formula.steps:
            if op == "const":
                terms.append(_Constant(number_text(a) if isinstance(a, float) else int(a)))
                continue
            step = self._simplified(op, terms[a], terms[b])
            if step not in self._numbers:
                self._numbers[step] = (len(self._steps),)
                self._steps.append(step)
            terms.append(self._numbers[step])
        self._terms[formula] = terms
        return terms

    def _simplified(self, op: str, a: _Term, b: _Term) -> _Step:
        """The compiler compares ints by their difference, and tests equality by two comparisons."""
        first, second = (self._steps[term[0]] if isinstance(term, tuple) else None for term in (a, b))
        if op == "add" and (negated := _negated(b)) and int(negated.value) > 0:
            return "sub", a, negated
        if op == "add" and first and first[::2] == ("mul", _Constant(-1)):
            return "sub", b, first[1]
        if op == "le" and b == _Constant(0) and first and first[0] == "sub":
            return "le", first[1], first[2]
        if op == "le" and b == _Constant(0) and first and first[::2] == ("mul", _Constant(-1)):
            return "le", b, first[1]
        if op == "mul" and first and first[0] == "le" and second == ("le", first[2], first[1]):
            op, a, b = "eq", first[1], first[2]
        if op in _COMMUTATIVE:
            a, b = sorted((a, b), key=_order)
        return op, a, b

    def _shared(self, read: set[_Term]) -> list[int]:
        """The numbers of the steps that get a slot."""
        uses = Counter(read)
        for number, (_, a, b) in reversed(list(enumerate(self._steps))):
            if uses[number,]:
                uses.update((a, b))
        shared, lengths = [], dict[_Term, int]()
        for number, (_, a, b) in enumerate(self._steps):
            length = 1 + lengths.get(a, 1) + lengths.get(b, 1)
            if uses[number,] and length > (_BRIEF if uses[number,] > 1 else _LONGEST):
                shared.append(number)
            else:
                lengths[number,] = length
        return shared

    def _text(self, term: _Term, own_slot: int | None = None) -> str:
        """Among the steps, distances to earlier ones repeat, and so compress, where slots would not."""
        if isinstance(term, _Constant):
            return str(term.value) if isinstance(term.value, int) and term.value >= 0 else f"({term.value})"
        slot = term if isinstance(term, int) else self._slots.get(term)
        if isinstance(term, tuple) and slot in (None, own_slot):
            op, a, b = self._steps[term[0]]
            left, right = self._text(a, own_slot), self._text(b, own_slot)
            return left + " " * (left[-1] + right[0]).isdigit() + right + _SYMBOLS.get(op, f"[{op}]")
        assert slot is not None
        if own_slot is not None and slot >= self._inputs and own_slot - slot <= len(string.ascii_uppercase):
            return string.ascii_uppercase[own_slot - slot - 1]
        return string.ascii_lowercase[slot] if slot < len(string.ascii_lowercase) else f"#{slot}"

    def expressions_of(self, formula: Formula) -> Callable[[int], str]:
        """What each of that formula's slots has become."""
        terms = self._terms[formula]
        return lambda slot: self._text(terms[slot])

    def to_json(self) -> list[str]:
        return [self._text(term, slot) for term, slot in self._slots.items()]


class RecordedFormula(MergedFormula):
    """A user's own arithmetic. Any step may raise or be a float's, so all run as they are, in order."""

    def __init__(self, formula: Formula) -> None:
        super().__init__([(formula, ())])

    def _simplified(self, op: str, a: _Term, b: _Term) -> _Step:
        return op, a, b

    def _shared(self, read: set[_Term]) -> list[int]:
        return list(range(len(self._steps)))


def _order(term: _Term) -> tuple[int, int]:
    """Steps, then inputs, then constants. The compiler's order depends on what it compiled before."""
    return (0, term[0]) if isinstance(term, tuple) else (1, term) if isinstance(term, int) else (2, 0)


def _negated(term: _Term) -> _Constant | None:
    return _Constant(-term.value) if isinstance(term, _Constant) and isinstance(term.value, int) else None


def has_named_operations(described: Any) -> bool:
    """Whether some expression in this JSON does."""
    return any(name in OPERATIONS for name in re.findall(r"\[(\w+)\]", repr(described)))


def number_text(value: Any) -> str:
    """What JavaScript's `Number` reads back. JSON itself has no infinity."""
    return repr(float(value)).replace("inf", "Infinity").replace("nan", "NaN")
