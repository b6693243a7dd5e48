"""A kernel's default launch shape, as a formula of the call's sizes and scalars."""

from __future__ import annotations

from typing import Any

from glkernel._api.kernel import Kernel
from glkernel._api.pipeline.decorator import record_launch
from glkernel._common.errors import CompileError
from glkernel._ir.target.arithmetic import WIDE_OPERATIONS

from .formulas import RecordedFormula
from .plan import Json


def default_shape(kernel: Kernel, examples: tuple[Any, ...]) -> Json | None:
    """None if it takes more than a module's arithmetic, so that every call there must give a shape."""
    try:
        recording = record_launch(kernel, examples)
    except CompileError:
        return None
    formula = recording.formula
    if any(op in WIDE_OPERATIONS for op, _, _ in formula.steps):
        return None
    merged = RecordedFormula(formula)
    slots = map(merged.expressions_of(formula), recording.commands[-1].shape)
    return {"formula": merged.to_json(), "slots": list(slots)}
