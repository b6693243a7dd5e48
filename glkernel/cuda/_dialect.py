"""Teaches the frontend numba's CUDA names."""

from __future__ import annotations

import ast
import inspect
import math
import re
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any, Literal, NoReturn

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common.subclasses import loss
from glkernel._compiler.frontend import Dialect, arithmetic, arrays, calls, conversions
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.promotion import Promotion
from glkernel._compiler.frontend.values import (
    Foreign,
    Value,
    View,
    describe,
    is_constant,
    is_integral,
    is_number,
    known,
    type_of,
)
from glkernel._compiler.passes.wide.float16 import to_float16
from glkernel._runtime import host

from . import _names
from ._types import Signature, numba_scalar, numpy_dtype

#: The most elements of one shared array: four times what fits in a CUDA block's 48 KB, as floats.
_LARGEST_SHARED = 49_152

#: A pattern for numba's names, the feature that they belong to, and what to do instead.
_UNSUPPORTED = (
    (
        r"shfl.*|.*_sync|syncwarp|activemask|lanemask.*|laneid|warpsize",
        "warp intrinsics",
        "exchange values through cuda.shared.array and cuda.syncthreads().",
    ),
    (
        r"atomic\.(cas|compare_and_swap)",
        "compare-and-swap",
        "use cuda.atomic.add, sub, min or max, or split the work into two launches.",
    ),
    (r"atomic\..*", "atomics other than add, sub, min and max", "use one of those four."),
    (r"cg", "cooperative groups", "end the kernel here: every block finishes before the next launch starts."),
    (r"threadfence.*", "memory fences", "split the work into two launches, or use cuda.syncthreads()."),
    (r"fp16", "half-precision arithmetic", "compute in float32."),
    (r"libdevice", "libdevice", "use the math module."),
    (r"random", "numba's random number generators", "use glkernel.random(seed, counter)."),
    (r"fma|selp|popc|brev|clz|ffs|cbrt|nanosleep", "hardware intrinsics", "write it with operators or math."),
)


class Jitted:
    """What `cuda.jit` makes, as another kernel sees it."""

    py_func: Any
    _signatures: list[Signature]


class CudaDialect(Dialect):
    """After a translation, its attributes hold what the kernel needs beyond its arguments."""

    writes_arrays = True
    allows_unassigned = True

    def __init__(self, dtypes: Sequence[np.dtype[Any]], float_roundings: Collection[Hashable] = ()) -> None:
        """`dtypes` are the host's, for each array among the arguments.

        `float_roundings` are those of an earlier translation's `roundings` that are to give floats.
        """
        self._dtypes, self._float_roundings = dtypes, float_roundings
        self._narrow: dict[ir.Buffer | ir.LocalList, np.dtype[Any]] = {}
        #: For each call of `math.floor`, `ceil` or `trunc` in the source, the ints that it gave.
        self.roundings: dict[Hashable, list[ir.Var]] = {}
        self.halves: set[ir.Buffer | ir.LocalList] = set()  # The shared and local arrays of float16.
        self.builtins = {
            (name, axis): ir.Scalar(f"{name}_{'xyz'[axis]}", ir.INT)
            for name in ("threadIdx", "blockIdx", "blockDim", "gridDim")
            for axis in range(3)
        }
        self.constants: dict[ir.Buffer, NDArray[Any]] = {}
        self.dynamic: np.dtype[Any] | None = None  # That of the dynamic shared array.
        self.declared: dict[ir.Buffer, np.dtype[Any]] = {}  # For shared arrays of 64 bits or of float16.
        self._views: dict[Hashable, View] = {}
        self._handlers: dict[Any, Callable[..., Value]] = {
            _names.grid: partial(self._across, "grid"),
            _names.gridsize: partial(self._across, "gridsize"),
            _names.syncthreads: lambda t: t.emit(ir.Barrier(t.span)),
            _names.syncthreads_count: _count,
            _names.syncthreads_or: lambda t, predicate: t.op("min", _count(t, predicate), 1),
            _names.syncthreads_and: _all,
            _names.shared.array: self._shared,
            _names.local.array: self._local,
            _names.const.array_like: _constant,
            **{getattr(_names.atomic, op): partial(_atomic, op) for op in ("add", "sub", "min", "max")},
        }

    def promotion(self, precision: ir.Precision) -> Promotion:
        return Promotion()

    def argument(self, buffer: ir.Buffer, number: int) -> None:
        if self._dtypes[number].itemsize < 4:
            self._narrow[buffer] = np.dtype(self._dtypes[number].name)

    def dtype(self, view: View) -> np.dtype[Any]:
        return np.dtype(
            np.float16 if view.storage in self.halves else self._narrow.get(view.storage, view.dtype)
        )

    def begin(self, t: Context) -> None:
        self.constants, self.declared, self._views, self.dynamic = {}, {}, {}, None
        self.roundings, self.halves = {}, set()

    def lift(self, t: Context, obj: Any) -> Any:
        if isinstance(obj, Jitted):
            for node in ast.walk(t.frame.source.node):
                launches = isinstance(node, ast.Subscript) or getattr(node, "attr", "") == "forall"
                if launches and getattr(node, "value", None) is t.node:
                    t.fail(
                        "a kernel cannot launch another: dynamic parallelism is not supported",
                        "launch it from the host, or call it as a device function.",
                    )
        if not isinstance(obj, np.ndarray):
            return obj
        if isinstance(obj, np.ma.MaskedArray):
            t.fail("a captured array has a mask, which would be lost", "use its .filled(value).")
        if lost := loss(obj):
            t.fail(f"a captured array {lost[0]}", lost[1])
        if not obj.ndim:
            return t.captures.watch(lambda: obj[()])
        if id(obj) not in self._views:
            if obj.dtype.kind not in "fiub":
                t.fail(f"a constant array of {obj.dtype} is not supported", "use floats, integers or bools.")
            t.captures.watch(lambda: (obj.shape, obj.dtype.str, obj.tobytes()))
            name = t.node.id if isinstance(t.node, ast.Name) else "constant"
            buffer = ir.Buffer(name, host.device_dtype(obj.dtype), obj.ndim, shape=obj.shape)
            self.constants[buffer] = obj.copy()
            self._views[id(obj)] = replace(arrays.whole(buffer), read_only=True)
        return self._views[id(obj)]

    def attribute(self, t: Context, obj: Any, name: str) -> Value:
        if isinstance(obj, _names.Dim3):
            if name not in ("x", "y", "z"):
                t.fail(f"cuda.{obj._name} has no attribute '{name}'", "use .x, .y or .z.")
            return self.builtins[obj._name, "xyz".index(name)]
        if isinstance(obj, ModuleType) and obj.__name__ == __package__ and not hasattr(obj, name):
            _refuse(t, name)
        elif obj is _names.atomic and not hasattr(obj, name):
            _refuse(t, f"atomic.{name}")
        elif isinstance(obj, ModuleType) and obj.__name__ == "numba.cuda":
            t.fail("this 'cuda' is numba's", "import it with 'from glkernel import cuda'.")
        return NotImplemented

    def call(self, t: Context, obj: Any, args: list[Value], kwargs: dict[str, Value]) -> Value:
        if isinstance(obj, Jitted):
            return _device_function(t, obj, args, kwargs)
        if (dtype := np.dtype(obj) if obj is np.float16 else numba_scalar(obj)) is not None:
            if len(args) != 1 or kwargs:
                t.fail(f"{dtype}() takes one number", f"write {dtype}(x).")
            return _cast(t, args[0], dtype)
        if inspect.isbuiltin(obj) and not kwargs and all(map(is_number, args)):
            return self._builtin(t, obj, args)
        if not inspect.isfunction(obj):
            return NotImplemented
        if obj in self._handlers:
            signature = inspect.signature(obj)
            try:
                given = signature.bind(*args, **kwargs).args
            except TypeError as error:
                t.fail(
                    f"cuda.{obj.__qualname__}(): {error}", f"it takes ({', '.join(signature.parameters)})."
                )
            return self._handlers[obj](t, *given)
        if (obj.__module__ or "").startswith(f"{__package__}."):
            t.fail(f"cuda.{obj.__name__}() is for the host, not for kernels", "call it before the launch.")
        return NotImplemented

    def _builtin(self, t: Context, function: Any, numbers: list[Value]) -> Value:
        """Where numba's CUDA target departs from Python."""
        types = [*map(type_of, numbers)]
        if function in (min, max) and types == [ir.FLOAT, ir.FLOAT]:
            # Just two floats go to CUDA's fmin and fmax, for which a NaN is a missing value.
            first, second = numbers
            usual = arithmetic.extreme(t, function.__name__, first, second)
            return arithmetic.select(t, arithmetic.compare(t, "!=", first, first), second, usual)
        if function in (math.floor, math.ceil, math.trunc) and len(numbers) == 1:
            (x,) = numbers
            if is_constant(known(x)) and abs(known(x)) < math.inf:
                return NotImplemented
            whole = t.op(function.__name__, x) if types == [ir.FLOAT] else x
            if t.node in self._float_roundings:
                return t.operand(whole, ir.FLOAT)
            result = t.op(
                "copy",
                t.operand(whole, ir.INT) if is_integral(whole) else conversions.truncate(t, whole, ir.INT),
            )
            self.roundings.setdefault(t.node, []).append(result)
            return result
        return NotImplemented

    def _across(self, name: str, t: Context, ndim: Value) -> Value:
        ndim = arithmetic.static_int(t, ndim, f"the argument of cuda.{name}()")
        if ndim not in (1, 2, 3):
            t.fail(f"a grid has one to three dimensions, not {ndim}", f"write cuda.{name}(1), (2) or (3).")
        found = []
        for axis in range(ndim):
            blocks = self.builtins["blockIdx" if name == "grid" else "gridDim", axis]
            threads = t.op("mul", blocks, self.builtins["blockDim", axis])
            found.append(
                t.op("add", threads, self.builtins["threadIdx", axis]) if name == "grid" else threads
            )
        return found[0] if ndim == 1 else tuple(found)

    def _shared(self, t: Context, shape: Value, dtype: Value) -> View:
        extents, element = _shape(t, shape, "shared"), _dtype(t, dtype)
        is_dynamic = extents == (0,)
        if math.prod(extents) > _LARGEST_SHARED:
            t.exceed(
                f"a shared array has {math.prod(extents):,} elements, and the limit is {_LARGEST_SHARED:,}",
                "use smaller tiles.",
            )
        # As in CUDA, one line makes one array, however often it runs.
        key = "dynamic" if is_dynamic else (t.node, extents, element)
        if key not in self._views:
            stored = host.device_dtype(element)
            buffer = ir.Buffer(_name(t), stored, len(extents), "shared", None if is_dynamic else extents)
            self._views[key] = replace(arrays.whole(buffer), dtype=_computed_as(element).name)
            if element == np.float16:
                self.halves.add(buffer)
            if element == np.float16 or element.itemsize == 8:
                self.declared[buffer] = element
        if is_dynamic:
            self.dynamic = element if self.dynamic is None else self.dynamic
            if self.dynamic != element:
                t.fail(
                    "viewing dynamic shared memory as two dtypes is not supported",
                    "give one of the arrays a constant shape.",
                )
        return self._views[key]

    def _local(self, t: Context, shape: Value, dtype: Value) -> View:
        element = _dtype(t, dtype)
        view = arrays.local(t, _name(t), _computed_as(element), _shape(t, shape, "local"))
        if element == np.float16:
            self.halves.add(view.storage)
        return view


def _computed_as(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.float32) if dtype == np.float16 else dtype


def _cast(t: Context, number: Value, dtype: np.dtype[Any]) -> Value:
    value = conversions.cast(t, number, _computed_as(dtype).name)
    return to_float16(t.op, value) if dtype == np.float16 else value


def _refuse(t: Context, name: str) -> None:
    for pattern, feature, fix in _UNSUPPORTED:
        if re.fullmatch(pattern, name):
            t.fail(f"cuda.{name} is not supported: glkernel has no {feature}", fix)


def _device_function(t: Context, function: Jitted, args: list[Value], kwargs: dict[str, Value]) -> Value:
    def cast(value: Value, dtype: np.dtype[Any] | None) -> Value:
        return _cast(t, value, dtype) if dtype is not None and is_number(value) else value

    signature = function._signatures[0] if len(function._signatures) == 1 else Signature(None, ())
    args = [*map(cast, args, signature.parameters), *args[len(signature.parameters) :]]
    statements = (node for node in ast.walk(t.frame.source.node) if isinstance(node, ast.Expr))
    discard = any(statement.value is t.node for statement in statements)
    return cast(calls.invoke(t, Foreign(function.py_func), args, kwargs, discard), signature.result)


def _count(t: Context, predicate: Value) -> ir.Var:
    vote = t.operand(arithmetic.truth(t, predicate))
    t.emit(ir.Barrier(t.span, vote, count := ir.Var("", ir.INT)))
    return count


def _all(t: Context, predicate: Value) -> ir.Var:
    against = _count(t, t.op("not", arithmetic.truth(t, predicate)))
    return t.op("to_int", t.op("eq", against, 0))


def _name(t: Context) -> str:
    """The variable that the present call is assigned to, also in `a, b = f(), g()`."""
    for node in ast.walk(t.frame.source.node):
        match node:
            case ast.Assign(targets=[ast.Tuple(elts=targets)], value=ast.Tuple(elts=values)):
                for target, value in zip(targets, values, strict=False):
                    if value is t.node:
                        return ast.unparse(target)
    return t.hint or "array"


def _shape(t: Context, shape: Value, space: str) -> tuple[int, ...]:
    given = shape if isinstance(shape, tuple) else (shape,)
    extents = tuple(arithmetic.static_int(t, length, f"the shape of a {space} array") for length in given)
    if not extents or (min(extents) < 1 and (extents, space) != ((0,), "shared")):
        t.fail(f"a {space} array cannot have shape {extents}", "give each axis a length of 1 or more.")
    return extents


def _dtype(t: Context, dtype: Value) -> np.dtype[Any]:
    def refuse(problem: object) -> NoReturn:
        t.fail(str(problem), "use a type such as float32 or int32, from numpy or numba.")

    if not isinstance(dtype, Foreign | str):
        refuse(f"{describe(dtype)} is not a dtype")
    try:
        return numpy_dtype(dtype.obj if isinstance(dtype, Foreign) else dtype)
    except TypeError as error:
        refuse(error)


def _constant(t: Context, array: Value) -> View:
    if not isinstance(array, View) or not array.read_only:
        t.fail("cuda.const.array_like() takes a numpy array from outside the kernel", "name a global array.")
    return array


def _atomic(
    op: Literal["add", "sub", "min", "max"], t: Context, array: Value, index: Value, value: Value
) -> Value:
    if not isinstance(array, View) or not isinstance(array.storage, ir.Buffer):
        found = "a local array" if isinstance(array, View) else describe(array)
        t.fail(
            f"cuda.atomic.{op}() takes an argument array or a shared one, not {found}",
            f"give the array and the index separately, as in cuda.atomic.{op}(a, i, value).",
        )
    if np.dtype(array.dtype).itemsize < 4:
        t.fail(f"atomics on an array of {array.dtype} are not supported", "use an array of int32 or float32.")
    arrays.require_writable(t, array)
    _, indices = arrays.address(t, array, index)
    old = ir.Var("", array.storage.type)
    t.emit(ir.Atomic(old, op, array.storage, indices, arrays.element(t, array, value), t.span))
    return old
