"""Formulas in the form that _js/formula.js runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from glkernel._ir.target.formula import Formula

_LARGEST_EXACT_DOUBLE = 1 << 53


@dataclass(frozen=True)
class _Constant:
    """An int, or the text of a float."""

    value: int | str


#: An input's slot, a constant, or the number of a step in a 1-tuple.
_Term = int | _Constant | tuple[int]


class MergedFormula:
    """The formulas of one kernel's programs as one. They have the same inputs and much else in common.

    `wanted` pairs each formula with the slots that are read; steps that lead to none are left out.
    """

    def __init__(self, wanted: Iterable[tuple[Formula, Iterable[int]]]) -> None:
        self._inputs = 0
        self._constants: dict[_Constant, int] = {}
        self._steps: dict[tuple[str, _Term, _Term], tuple[int]] = {}
        self._terms: dict[Formula, dict[int, _Term]] = {}
        for formula, slots in wanted:
            self._inputs = formula.inputs
            self._add(formula, set(slots))

    def _add(self, formula: Formula, needed: set[int]) -> None:
        steps = list(enumerate(formula.steps, formula.inputs))
        for slot, (op, a, b) in reversed(steps):
            if slot in needed and op != "const":
                needed |= {a, b}
        terms = self._terms.setdefault(formula, {slot: slot for slot in range(formula.inputs)})
        for slot, (op, a, b) in steps:
            if slot in needed and op == "const":
                terms[slot] = constant = _Constant(number_text(a) if isinstance(a, float) else int(a))
                self._constants.setdefault(constant, len(self._constants))
            elif slot in needed:
                terms[slot] = self._steps.setdefault((op, terms[a], terms[b]), (len(self._steps),))

    def _slot(self, term: _Term) -> int:
        if isinstance(term, _Constant):
            return self._inputs + self._constants[term]
        return term if isinstance(term, int) else self._inputs + len(self._constants) + term[0]

    def slots_of(self, formula: Formula) -> Callable[[int], int]:
        """What each of that formula's slots has become."""
        terms = self._terms[formula]
        return lambda slot: self._slot(terms[slot])

    def to_json(self) -> dict[str, Any]:
        def operand(term: _Term, step: tuple[int]) -> int:
            # Distances to earlier steps repeat, and so compress, where their positions would not.
            return term[0] - step[0] if isinstance(term, tuple) else self._slot(term)

        operations = sorted({op for op, _, _ in self._steps})
        return {
            "constants": [_to_json(constant.value) for constant in self._constants],
            "operations": operations,
            "steps": [
                number
                for (op, a, b), step in self._steps.items()
                for number in (operations.index(op), operand(a, step), operand(b, step))
            ],
        }


def _to_json(value: int | str) -> Any:
    if isinstance(value, str):
        return [value]
    return value if abs(value) <= _LARGEST_EXACT_DOUBLE else str(value)


def number_text(value: Any) -> str:
    """What JavaScript's `Number` reads back. JSON itself has no infinity."""
    return repr(float(value)).replace("inf", "Infinity").replace("nan", "NaN")
