"""Finds out, thread by thread, what a device owes us: an exact value, a close one, or a fault."""

import math

import numpy as np

from glkernel import _ir as ir
from glkernel._ir import walk
from glkernel._ir.ops import COMPUTE, OPS
from glkernel._reference.masked import Batch, Machine

FLOAT_INTEGER_LIMIT = 1 << 24


class Audit(Machine):
    """Runs every thread of a call, going on past faults.

    `faults` maps a thread to its (kind, line). A thread is `rounded` if any of its float operations
    lost a bit, and `loose` if devices may differ over that: they all round a sum alike, but they fuse
    and regroup products, and approximate functions. It is `large` if an int passed 2**24, where a
    device with float integers may raise.
    """

    def __init__(self, call):
        super().__init__(call)
        total = math.prod(call.shape)
        self.faults = {}
        self.rounded, self.loose, self.multiplied, self.large = np.zeros((4, total), bool)
        self.operands = []
        batch = Batch(np.arange(total))
        self.tables = [np.stack([batch.spread(v) for v in values], axis=-1) for values in self.run(batch)]
        values = [v for s in walk.statements(call.kernel.body) for v in walk.operands(s)]
        values += [v for result in call.kernel.results for v in result.values]
        uniforms = [
            call.uniform(v) for v in values if isinstance(v, ir.Const | ir.Scalar) and v.type is ir.INT
        ]
        self.large |= any(abs(int(value)) > FLOAT_INTEGER_LIMIT for value in uniforms)

    def fail(self, batch, lanes, cause):
        for thread in batch.threads[batch.spread(lanes)]:
            self.faults[int(thread)] = getattr(cause, "kind", "loop"), cause.span.line

    def apply(self, batch, op, operands):
        result = COMPUTE[op](*operands)
        self.operands = [op, *(operand.astype(np.float64) for operand in operands)]
        return result

    def write(self, batch, active, var, value):
        op, *operands = self.operands or ["load"]
        self.operands = []
        true = value
        if op in ("add", "sub", "mul", "div", "pow", "floordiv", "mod"):
            true = np.power(*operands) if op == "pow" else COMPUTE[op](*operands)
        elif op == "to_float":
            true = operands[0]
        elif op == "shl":
            true = operands[0] * 2.0 ** operands[1]
        if var.type is ir.INT:
            self.large[batch.threads] |= active & (np.abs(true.astype(np.float64)) > FLOAT_INTEGER_LIMIT)
        elif var.type is ir.FLOAT:
            lost = (true != value) & ~np.isnan(value)
            if op in ("add", "sub"):
                # float64 itself loses an addend that is small enough.
                lost = lost | (np.isfinite(value) & (np.abs(value) > 2.0**30))
            elif op == "div":
                lost = lost | (np.abs(np.frexp(operands[1])[0]) != 0.5)
            elif OPS[op].accuracy == "approximate" and not (op == "pow" and (operands[1] == 2).all()):
                lost = np.True_
            self.rounded[batch.threads] |= active & lost
            if op in ("mul", "pow"):
                scales = [np.isin(np.abs(x), (0, 1, 2)) for x in operands if not x.ndim]
                self.multiplied[batch.threads] |= active & (op == "pow" or not any(scales))
            elif op in ("add", "sub", "to_float"):
                lost = lost & self.multiplied[batch.threads]
            self.loose[batch.threads] |= active & lost
        super().write(batch, active, var, value)
