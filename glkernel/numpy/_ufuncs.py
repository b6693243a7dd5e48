"""numpy's ufuncs: which loop a call takes, and the node that it makes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from glkernel import ops
from glkernel._api.array import Array, passed_dtype
from glkernel._api.methods import Stateless, namespace
from glkernel._api.symbols import example_of
from glkernel._common.errors import CompileError

from . import _elements as elements
from . import _graph as graph
from . import _views as views
from ._array import alias, lacking, plain_number, read, result, weak, write
from ._dtypes import BOOL, DEFAULTS, FLOAT32, INT32, INT64, Kind, as_dtype, is_wide, narrowed, promoted
from ._fusion import evaluate
from ._lowering import Instruction, lower
from ._nodes import LOAD, MAP, SCALAR, DType, LazyNode
from ._operands import (
    cast,
    classify,
    convert,
    converted,
    for_operations,
    int_array_kind,
    node_of,
    refuse,
    truth,
)

_COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)
#: These are a few instructions. Any other counts as a maths function.
_SIMPLE = frozenset([
    *_COMPARISONS, np.add, np.subtract, np.multiply, np.divide, np.negative, np.positive, np.absolute,
    np.square, np.sqrt, np.reciprocal, np.minimum, np.maximum, np.floor, np.ceil, np.trunc, np.rint, np.sign,
    np.isnan, np.isinf, np.isfinite, np.conjugate, np.logical_and, np.logical_or, np.logical_xor,
    np.logical_not, np.invert, np.fabs,
])  # fmt: skip
#: With a constant as the second operand, these are several times as fast.
_SPECIALISED = frozenset([
    np.power, np.floor_divide, np.remainder, np.fmod, np.left_shift, np.right_shift, np.bitwise_and,
    np.bitwise_or, np.bitwise_xor,
])  # fmt: skip
#: As numpy does for these exponents.
_POWERS = {2: np.square, 0.5: np.sqrt, -1: np.reciprocal, 1: np.positive}
_REDUCTIONS = {
    "add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min",
    "logical_and": "all", "logical_or": "any",
}  # fmt: skip
_ACCUMULATIONS = {"add": "cumsum", "multiply": "cumprod"}


class _Loop(NamedTuple):
    function: Any
    inputs: tuple[DType, ...]
    output: DType
    cost: int
    #: Whether it has to look at its operands before it makes a node.
    is_special: bool


class Ufunc(Stateless):
    """One of numpy's ufuncs, on the device. It takes `out=`, `where=` and `dtype=`."""

    def __init__(self, function: np.ufunc) -> None:
        self._function, self.__name__ = function, function.__name__
        self.nin, self.nout = function.nin, function.nout
        self._loops: dict[tuple[Any, ...], _Loop] = {}

    def __call__(self, /, *args: Any, **options: Any) -> Any:
        if options or len(args) != self.nin:
            return self._call_with(*args, **options)
        node = self.node(*args)
        if not node.shape:
            numbers = list(map(plain_number, args))
            if all(type(number) in DEFAULTS for number in numbers):  # as in `x / sqrt(2)`, for any `x`
                return weak(self._function(*numbers).item(), node.dtype)
        return result(node)

    def _call_with(
        self, *args: Any, out: Any = None, where: Any = True, dtype: DTypeLike | None = None, **others: Any
    ) -> Any:
        if not self.nin <= len(args) <= self.nin + (out is None):
            raise TypeError(f"{self.__name__}() takes {self.nin} operands and out=, but got {len(args)}")
        casting = others.pop("casting", "same_kind")
        refuse(self.__name__, **others)
        out = args[-1] if len(args) > self.nin else out[0] if isinstance(out, tuple) else out
        node = self.node(*args[: self.nin], dtype=None if dtype is None else as_dtype(dtype))
        if out is None and where is not True:
            raise TypeError("where= needs out=, which gives the other elements. Or use where(c, x, y).")
        return deliver(node, out, self.__name__, where, casting)

    def node(self, *values: Any, dtype: DType | None = None) -> LazyNode:
        operands, kinds = [], []
        # numpy counts a dtype as equal to Python's class, so the key tells them apart.
        key: list[object] = [dtype is None or dtype.char]
        for value in values:
            operand, kind = classify(value)
            if kind is int and type(operand) is np.ndarray:
                kind = int_array_kind(values)
            operands.append(operand)
            kinds.append(kind)
            key.append(kind if type(kind) is type else kind.char)  # type: ignore[union-attr]
        loop = self._loops.get(tuple(key)) or self._loops.setdefault(tuple(key), self._resolve(kinds, dtype))
        if loop.is_special and (special := self._special(loop, operands, kinds)) is not None:
            return special
        return graph.apply(loop.function, loop.output, converted(operands, kinds, loop.inputs), loop.cost)

    def _resolve(self, kinds: Sequence[Kind], dtype: DType | None) -> _Loop:
        function = self._function
        given = [BOOL if kind is bool else kind for kind in kinds]
        if all(isinstance(kind, type) for kind in given):
            given = [np.dtype(kind) for kind in given]
        signature = (*[None] * self.nin, dtype)
        *inputs, output = map(as_dtype, function.resolve_dtypes((*given, None), signature=signature))
        if dtype is None and function not in (*_COMPARISONS, np.float_power):
            *inputs, output = (narrowed(one, kinds) for one in (*inputs, output))
        kind = inputs[0].kind
        table = elements.ON_INTS if kind in "iu" else elements.ON_COMPLEX if kind == "c" else {}
        element = table.get(function, function)
        steps = [Instruction(LOAD, 0, one, (), 0) for one in inputs]
        try:
            lower([*steps, Instruction(MAP, element, output, tuple(range(self.nin)), 0)], 0, [])
        except CompileError:
            lacking(f"{self.__name__} of {' and '.join(map(str, inputs))}")
        cost = (1 if function in _SIMPLE or kind == "b" else 4) * (4 if is_wide(inputs[0]) else 1)
        is_special = function in _SPECIALISED or (function in _COMPARISONS and kind in "iu")
        return _Loop(element, tuple(inputs), output, cost * (3 if kind == "c" else 1), is_special)

    def _special(self, loop: _Loop, operands: Sequence[Any], kinds: Sequence[Kind]) -> LazyNode | None:
        function, dtype = self._function, loop.inputs[0]
        if function in _COMPARISONS:
            return self._beyond_range(operands, kinds, dtype)
        nodes = converted(operands, kinds, loop.inputs)
        op, _, _, numbers = nodes[1].form
        is_number = op == SCALAR and not nodes[1].shape and type(numbers[0]) in (int, float)
        if function is np.power and dtype.kind == "i":
            if op != SCALAR:
                return graph.checked(graph.apply(function, loop.output, nodes, loop.cost))
            if views.holds(numbers[0] < 0):
                raise ValueError("Integers to negative integer powers are not allowed.")
        if is_number and function is np.power and numbers[0] in _POWERS:
            return graph.apply(_POWERS[numbers[0]], loop.output, nodes[:1], -(-loop.cost // 4))
        if is_number and (dtype.kind in "iu" or (function is np.power and numbers[0] % 1 == 0)):
            nodes[1] = graph.scalar(numbers[0], nodes[1].dtype, is_operand=True)
        return graph.apply(loop.function, loop.output, nodes, loop.cost)

    def _beyond_range(self, operands: Sequence[Any], kinds: Sequence[Kind], dtype: DType) -> LazyNode | None:
        """Ints are compared by value, so Python's need not fit the type of the other."""
        limits = np.iinfo(dtype)
        for side, (operand, kind) in enumerate(zip(operands, kinds, strict=True)):
            if kind is not int:
                continue
            if type(operand) is np.ndarray:
                return self.node(*[convert(operand, kind, INT64) if x is operand else x for x in operands])
            if not (views.holds(operand >= limits.min) and views.holds(operand <= limits.max)):
                other = node_of(operands[1 - side])
                if type(operands[1 - side]) is int:
                    return graph.scalar(bool(self._function(*np.array(operands, object))), BOOL)
                sign = np.sign(example_of(operand) * 1.0)
                answer = self._function(*[sign if at == side else 0.0 for at in range(2)])
                return graph.scalar(bool(answer), BOOL, other.shape, other.device)
        return None

    def reduce(self, array: Any, axis: Any = 0, *args: Any, **options: Any) -> Any:
        """As numpy's, for add, multiply, minimum, maximum, logical_and and logical_or."""
        name = _REDUCTIONS.get(self.__name__) or lacking(f"{self.__name__}.reduce")
        given = dict(zip(("dtype", "out", "keepdims"), args, strict=False)) | options
        return getattr(namespace(), name)(array, axis, **{k: v for k, v in given.items() if v is not None})

    def accumulate(self, array: Any, axis: int = 0, dtype: DTypeLike | None = None, out: Any = None) -> Any:
        """As numpy's, for add and multiply."""
        name = _ACCUMULATIONS.get(self.__name__) or lacking(f"{self.__name__}.accumulate")
        return getattr(namespace(), name)(array, axis, dtype, out)

    def outer(self, a: Any, b: Any, /, **options: Any) -> Any:
        """The function of every pair of an element of `a` and one of `b`."""
        left, right = node_of(a), node_of(b)
        return self(graph.reshape(left, (*left.shape, *[1] * len(right.shape))), right, **options)

    def at(self, a: Any, indices: Any, b: Any = None, /) -> None:
        """As numpy's, for add and subtract: in place, and once for each time that an element is named."""
        if self._function not in (np.add, np.subtract) or not isinstance(a, Array):
            lacking(f"{self.__name__}.at of {type(a).__module__}.{type(a).__name__}")
        if b is None:
            raise ValueError("second operand needed for ufunc")
        old = for_operations(read(a))
        values = node_of(b, promoted(old.dtype, classify(b)[1]))
        values = values if self._function is np.add else ufunc(np.negative).node(values)
        is_number = values.form[0] == SCALAR and not values.shape and old.dtype in (FLOAT32, INT32)
        addends = values.form[3][0] if is_number else evaluate(values)
        new = graph.checked(read(ops.scatter_add(evaluate(old), indices, addends)))
        write(a, cast(new, a.dtype))

    def __repr__(self) -> str:
        return f"<glkernel.numpy ufunc {self.__name__!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return ufunc, (self._function,)


_made: dict[np.ufunc, Ufunc] = {}


def ufunc(function: Any) -> Ufunc:
    return _made.get(function) or _made.setdefault(function, Ufunc(function))


def deliver(node: LazyNode, out: Any, name: str = "", where: Any = True, casting: Any = "same_kind") -> Any:
    """A function's result: as a new array, or else written to its `out=` argument."""
    if out is None:
        return result(node)
    if not isinstance(out, Array | np.ndarray):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    dtype = passed_dtype(out)
    if not np.can_cast(node.dtype, dtype, casting):
        raise TypeError(
            f"Cannot cast {name and f'ufunc {name!r} '}output from {node.dtype!r} to {dtype!r} "
            f"with casting rule {casting!r}"
        )
    if node.shape != out.shape and views.broadcast(node.shape, out.shape) is None:
        raise ValueError(
            f"non-broadcastable output operand with shape {views.show(out.shape)} doesn't match the "
            f"broadcast shape {views.show(views.broadcast_shapes(node.shape, out.shape))}"
        )
    if isinstance(out, np.ndarray):
        np.copyto(out, result(node).numpy(), casting, where if where is True else np.asarray(where))
        return out
    node = graph.broadcast(cast(node, dtype), out.shape)
    if where is not True:
        node = graph.apply(np.where, dtype, [graph.broadcast(truth(where), out.shape), node, read(out)])
    write(alias(out), node)
    return out
