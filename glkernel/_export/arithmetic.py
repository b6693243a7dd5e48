"""A kernel that tries each float operation of a module on its own, at awkward arguments.

It goes through the same compiler and library as the module's kernels, so it meets the same optimiser.
"""

from __future__ import annotations

import cmath
import math
from collections.abc import Iterable, Iterator, Sequence

from glkernel import _ir as ir
from glkernel._ir import walk
from glkernel._ir.ops import OPS, result_type

from .samples import Fill, Sample, constants
from .tiers import Usage

#: Whole powers and remainders, a sum that loses its smaller term, a long way round the circle, and poles.
_FLOAT_PAIRS = (
    (2.0, 10.0), (10.0, 3.0), (0.75, -2.5), (-7.3, 0.41), (0.3, 1e8), (1000.5, 0.7), (0.0, 2.2), (1.0, 0.0),
    (math.inf, 2.0), (-3.0, -math.inf), (math.nan, 1.0), (1.0, math.nan),
)  # fmt: skip
#: Bits and exponents that a float32 lacks, and differences that leave only those bits.
_DOUBLE_PAIRS = (
    (0.1, 0.7), (1 + 2.0**-40, 1.0), (1 + 2.0**-30, -1.0), (1 / 3, 1e8), (1e150, 3e-140), (2.5e-300, 7e-299),
    (0.0, 2.2), *_FLOAT_PAIRS[-5:],
)  # fmt: skip
#: Carries through every digit, and wrapping. Each is a float64 too, as a recipe's numbers must be.
_LONG_PAIRS = (
    (-1, 1), (2**48 - 1, 2**32 + 1), (3**33, -(5**22)), (-(7**18), 65521),
    (2**62 + 2**10, 2**62), (-(2**63), 3),
)  # fmt: skip
PAIRS: dict[ir.Type, Sequence[tuple[float, float]]] = {
    ir.FLOAT: _FLOAT_PAIRS,
    ir.FLOAT64: _DOUBLE_PAIRS,
    ir.INT64: _LONG_PAIRS,
}
#: The shader library builds its other functions on these, which are quick to compile.
_EMULATED = {ir.FLOAT64: ("add", "sub", "mul", "div", "sqrt", "lt"), ir.INT64: ("add", "sub", "mul")}

#: An operation, and the exponent of a `pow` that has a constant one, which compiles to something else.
Operation = tuple[str, float | None]
#: `(x + y) - y`, which must not become x.
CANCELLATION = "cancellation"
_SPAN = ir.Span("", 0)


def operations(kernels: Sequence[ir.Kernel]) -> list[Operation]:
    """What these kernels do with floats. Any that has floats at all copies them."""
    found: dict[Operation, None] = {}
    for kernel in kernels:
        values = [*kernel.buffers, *kernel.scalars, *constants(kernel), *walk.written(kernel.body)]
        if any(value.type is ir.FLOAT for value in values):
            found["copy", None] = None
        sums = set()
        for s in _assignments(kernel):
            if s.args[0].type is not ir.FLOAT or OPS[s.op].converts_to or s.op in ("signbit", "complex"):
                continue
            last = s.args[-1]
            found[s.op, last.value if s.op == "pow" and isinstance(last, ir.Const) else None] = None
            if s.op == "sub" and s.args[0] in sums:
                found[CANCELLATION, None] = None
            if s.op == "add" or (s.op == "copy" and last in sums):
                sums.add(s.target)
    exponents = [operation for operation in found if operation[1] is not None]
    return [operation for operation in found if operation not in exponents[4:]]


def emulated_operations(type: ir.Type, shaders: Iterable[str]) -> list[Operation]:
    """Those that the shaders have. Most int64s of a kernel are proved to be short, and need none."""
    text = "".join(shaders)
    return [(op, None) for op in _EMULATED[type] if f"gk_{type.prefix}{op}(" in text]


def named_values(kernels: Sequence[ir.Kernel]) -> set[str]:
    """Which of "NaN" and "inf" the kernels spell out or test for."""
    tests = {"isnan": {"NaN"}, "isinf": {"inf"}, "isfinite": {"NaN", "inf"}}
    found: set[str] = set()
    for kernel in kernels:
        found.update("NaN" for constant in constants(kernel) if cmath.isnan(constant.value))
        found.update("inf" for constant in constants(kernel) if cmath.isinf(constant.value))
        # `int(x)` tests for NaN only to raise.
        checked = {
            s.ok for s in walk.statements(kernel.body) if isinstance(s, ir.Check) and s.kind == "value"
        }
        checked |= {s.args[0] for s in _assignments(kernel) if s.op == "not" and s.target in checked}
        for s in _assignments(kernel):
            with_itself = s.op in ("eq", "ne") and s.args[0] is s.args[1] and s.args[0].type.kind == "f"
            if s.target not in checked:
                found |= tests.get("isnan" if with_itself else s.op, set())
    return found


def _assignments(kernel: ir.Kernel) -> Iterator[ir.Assign]:
    return (statement for statement in walk.statements(kernel.body) if isinstance(statement, ir.Assign))


def arithmetic_sample(wanted: Sequence[Operation], type: ir.Type) -> Sample:
    """A call whose result has a run of elements for each operation: one for each of the type's `PAIRS`."""
    buffers, pairs = (ir.Buffer("x", type.dtype, 1), ir.Buffer("y", type.dtype, 1)), PAIRS[type]
    x, y, result = (ir.Var(name, type) for name in ("x", "y", "result"))
    index = ir.ThreadIndex(0)
    body: list[ir.Statement] = [
        ir.Load(x, buffers[0], (index,), _SPAN),
        ir.Load(y, buffers[1], (index,), _SPAN),
    ]

    def apply(op: str, *args: ir.Value) -> ir.Var:
        target = ir.Var("", result_type(op, *(arg.type for arg in args)))
        body.append(ir.Assign(target, op, args, _SPAN))
        return target

    for number, (op, exponent) in enumerate(wanted):
        if op == CANCELLATION:
            value = apply("sub", apply("add", x, y), y)
        else:
            second = y if exponent is None else ir.Const(exponent, ir.FLOAT)
            value = apply(op, *(x, second)[: OPS[op].arity])
        value = value if value.type is type else apply(f"to_{type.value}", value)
        reached = apply("ge", index, ir.Const(number * len(pairs), ir.INT))
        body.append(ir.Assign(result, "select", (reached, value, result), _SPAN))
    results = (ir.Result(type.dtype, (result,)),)
    kernel = ir.Kernel("arithmetic", 1, buffers, (), tuple(body), results, _SPAN, checks=False)
    shape = (len(wanted) * len(pairs),)
    fills = tuple(Fill(given=column) for column in zip(*pairs, strict=True))
    return Sample(Usage(kernel, shape, (shape, shape), ()), fills)
