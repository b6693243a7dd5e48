"""float32 stand-ins for Python floats that are on their way back to float32.

`math.sin(a[i])` is a float64, but beside another element it is rounded to float32 at once. The float32
function gives that to within its own accuracy, at a small part of the cost. Both are emitted, and whichever
nothing reads is dropped. A width that the user names is never touched, since it is not weak.
"""

from __future__ import annotations

from collections.abc import Sequence

from glkernel import _ir as ir
from glkernel._ir.ops import OPS

from .context import Context
from .values import Kind, Value, is_constant, type_of

_PYTHON_FLOAT = Kind(ir.FLOAT64, weak=True)


def note_widening(t: Context, narrow: Value, wide: Value) -> None:
    if isinstance(wide, ir.Var) and wide.type is ir.FLOAT64 and type_of(narrow) is ir.FLOAT:
        t.float32s[wide] = "copy", narrow
        t.spare.add(wide)


def note_result(t: Context, op: str, kind: Kind, numbers: Sequence[Value], result: Value) -> None:
    """For one function of float32s, and for the reciprocal of a root. Longer chains may need the digits."""
    if kind != _PYTHON_FLOAT or OPS[op].accuracy != "approximate":
        return
    steps = [t.float32s.get(number, ("", None)) for number in numbers]
    if op == "div" and is_constant(numbers[0]) and numbers[0] == 1 and steps[1][0] == "sqrt":
        operands = [1.0, steps[1][1]]
    elif all(step == "copy" for step, _ in steps):
        operands = [narrow for _, narrow in steps]
    else:
        return
    t.float32s[result] = op, t.op(op, *operands)
    t.spare |= {result, t.float32s[result][1]}
