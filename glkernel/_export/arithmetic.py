"""A kernel that tries each float operation of a module on its own, at awkward arguments.

It goes through the same compiler and library as the module's kernels, so it meets the same optimiser.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from glkernel import _ir as ir
from glkernel._ir import walk
from glkernel._ir.ops import OPS, result_type

from .samples import Fill, Sample, constants
from .tiers import Usage

#: Whole powers and remainders, a sum that loses its smaller term, a long way round the circle, and poles.
PAIRS = (
    (2.0, 10.0), (10.0, 3.0), (0.75, -2.5), (-7.3, 0.41), (0.3, 1e8), (1000.5, 0.7), (0.0, 2.2), (1.0, 0.0),
    (math.inf, 2.0), (-3.0, -math.inf), (math.nan, 1.0), (1.0, math.nan),
)  # fmt: skip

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
            if s.args[0].type is not ir.FLOAT or s.op in ("to_int", "signbit"):
                continue
            last = s.args[-1]
            found[s.op, last.value if s.op == "pow" and isinstance(last, ir.Const) else None] = None
            if s.op == "sub" and s.args[0] in sums:
                found[CANCELLATION, None] = None
            if s.op == "add" or (s.op == "copy" and last in sums):
                sums.add(s.target)
    exponents = [operation for operation in found if operation[1] is not None]
    return [operation for operation in found if operation not in exponents[4:]]


def named_values(kernels: Sequence[ir.Kernel]) -> set[str]:
    """Which of "NaN" and "inf" the kernels spell out or test for."""
    tests = {"isnan": {"NaN"}, "isinf": {"inf"}, "isfinite": {"NaN", "inf"}}
    found: set[str] = set()
    for kernel in kernels:
        found.update("NaN" for constant in constants(kernel) if math.isnan(constant.value))
        found.update("inf" for constant in constants(kernel) if math.isinf(constant.value))
        # `int(x)` tests for NaN only to raise.
        checked = {
            s.ok for s in walk.statements(kernel.body) if isinstance(s, ir.Check) and s.kind == "value"
        }
        checked |= {s.args[0] for s in _assignments(kernel) if s.op == "not" and s.target in checked}
        for s in _assignments(kernel):
            with_itself = s.op in ("eq", "ne") and s.args[0] is s.args[1] and s.args[0].type is ir.FLOAT
            if s.target not in checked:
                found |= tests.get("isnan" if with_itself else s.op, set())
    return found


def _assignments(kernel: ir.Kernel) -> Iterator[ir.Assign]:
    return (statement for statement in walk.statements(kernel.body) if isinstance(statement, ir.Assign))


def arithmetic_sample(wanted: Sequence[Operation]) -> Sample:
    """A call whose result has a run of `len(PAIRS)` elements for each operation."""
    buffers = ir.Buffer("x", "float32", 1), ir.Buffer("y", "float32", 1)
    x, y, result = (ir.Var(name, ir.FLOAT) for name in ("x", "y", "result"))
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
        value = value if value.type is ir.FLOAT else apply("to_float", value)
        reached = apply("ge", index, ir.Const(number * len(PAIRS), ir.INT))
        body.append(ir.Assign(result, "select", (reached, value, result), _SPAN))
    results = (ir.Result("float32", (result,)),)
    kernel = ir.Kernel("arithmetic", 1, buffers, (), tuple(body), results, _SPAN, checks=False)
    shape = (len(wanted) * len(PAIRS),)
    fills = tuple(Fill(given=column) for column in zip(*PAIRS, strict=True))
    return Sample(Usage(kernel, shape, (shape, shape), ()), fills)
