"""Kernels written straight in the IR, which can say what no frontend would."""

import numpy as np

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder
from glkernel._ir.types import EXACT_TYPES
from glkernel._launch.long_loops import ResumingLauncher


def type_of(value):
    return EXACT_TYPES[np.asarray(value).dtype.name]


class Sketch(Builder):
    """A kernel of one axis, with the arguments of its one call."""

    def __init__(self):
        super().__init__(ir.Span("sketch.py", 1))
        self.arrays, self.scalars = {}, {}

    def element(self, array):
        buffer, target = ir.Buffer("a", array.dtype.name, 1), ir.Var("a", type_of(array))
        self.arrays[buffer] = array
        self.add(ir.Load(target, buffer, (ir.ThreadIndex(0),), self.span))
        return target

    def scalar(self, value, type=None):
        scalar = ir.Scalar("s", type or type_of(value))
        self.scalars[scalar] = value.item() if isinstance(value, np.generic) else value
        return scalar

    def constant(self, value):
        return ir.Const(value.item(), type_of(value))

    def to(self, type, value):
        return value if value.type is type else self.op(f"to_{type.value}", value)

    def run(self, device, threads, *results):
        """Each result is a value or a list of them."""
        lists = [result if isinstance(result, list) else [result] for result in results]
        outputs = tuple(
            ir.Result(values[0].type.dtype, tuple(values), values is result)
            for values, result in zip(lists, results, strict=True)
        )
        kernel = ir.Kernel(
            "sketch", 1, (*self.arrays,), (*self.scalars,), self.body, outputs, self.span, True
        )
        arguments = [*self.arrays.values()], [*self.scalars.values()]
        return ResumingLauncher(kernel).compute(device._runtime, *arguments, (threads,))
