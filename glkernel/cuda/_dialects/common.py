"""Teaches the frontend numba's CUDA names."""

from __future__ import annotations

import ast
import inspect
import math
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial
from types import ModuleType
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common.subclasses import loss
from glkernel._compiler.frontend import Dialect, arithmetic, arrays, calls
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.values import Foreign, Method, Value, View, describe, is_constant, is_number
from glkernel.cuda import _names, _records
from glkernel.cuda._statements import GridBarrier
from glkernel.cuda._types import Signature, numba_scalar, numpy_dtype

from . import atomics, intrinsics, outputs, prints, records, reinterpreted, warps
from .overloads import best_signature
from .promotion import numba_type

_PACKAGE = "glkernel.cuda"
#: The most elements of one shared array: four times what fits in a CUDA block's 48 KB, as floats.
_LARGEST_SHARED = 49_152
_THE_GRID = _names.GridGroup()

#: A pattern for numba's names, the feature that they belong to, and what to do instead.
_UNSUPPORTED = (
    (
        r"libdevice\..*_r[nzud]",
        "rounding modes",
        "use operators, casts and cuda.fma, which round to nearest.",
    ),
    (r"libdevice\..*", "such function of libdevice", "write it with the math module."),
    (
        r"u?(int|float)\d+x[1-4]|u?(char|short|int|long|longlong|float|double)[1-4]",
        "vector types",
        "use a NamedTuple.",
    ),
    (r"nanosleep", "way to pause a thread", "remove the call."),
)


class Jitted:
    """What `cuda.jit` makes, as another kernel sees it."""

    py_func: Any
    _signatures: list[Signature]


class CudaDialect(Dialect, ABC):
    """After a translation, its attributes hold what the kernel needs beyond its arguments.

    Subclasses say how it computes.
    """

    skips_prints = False

    writes_arrays = True
    allows_unassigned = True

    def __init__(self) -> None:
        self.builtins = {
            (name, axis): ir.Scalar(f"{name}_{'xyz'[axis]}", ir.INT)
            for name in ("threadIdx", "blockIdx", "blockDim", "gridDim")
            for axis in range(3)
        }
        self.constants: dict[ir.Buffer, NDArray[Any]] = {}
        self.dynamic: np.dtype[Any] | None = None  # That of the dynamic shared array.
        self.declared: dict[ir.Buffer, np.dtype[Any]] = {}  # For shared arrays that are held as another.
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
            _names.this_grid: lambda t: Foreign(_THE_GRID),
            _names.GridGroup.sync: lambda t, group: t.emit(GridBarrier(t.span)),
            **atomics.handlers(),
            **warps.handlers(self.builtins),
        }

    @abstractmethod
    def held(self, t: Context, dtype: np.dtype[Any]) -> ir.DType:
        """What the device holds an array of this dtype as."""

    @abstractmethod
    def cast(self, t: Context, number: Value, dtype: np.dtype[Any]) -> Value:
        """As a signature or one of numba's types converts a number."""

    @abstractmethod
    def on_numbers(self, t: Context, function: Any, numbers: list[Value]) -> Value:
        """The value of a call where numba's CUDA target departs from Python, or else NotImplemented."""

    def declare(self, view: View, dtype: np.dtype[Any]) -> View:
        """A new shared or local array, as the kernel sees it."""
        return view

    def begin(self, t: Context) -> None:
        self.constants, self.declared, self._views, self.dynamic = {}, {}, {}, None

    def compound_argument(self, t: Context, name: str, types: tuple[Any, ...], make: Any) -> Value:
        if not isinstance(types, _records.RecordType):
            return NotImplemented
        remaining = iter(types)
        whole = records.array(name, types.dtype, lambda path, *_: make(path, next(remaining)))
        return whole if types.ndim else arrays.locate(t, whole, (0,))

    def dtype(self, view: View) -> np.dtype[Any]:
        return view.storage.dtype if isinstance(view.storage, records.Fields) else super().dtype(view)

    def member(self, t: Context, value: Value, name: str) -> Value:
        if not isinstance(value, View):
            return NotImplemented
        if isinstance(value.storage, records.Fields):
            is_the_arrays = name in ("shape", "ndim", "size", "T") and value.axes
            if not is_the_arrays and name != "dtype":
                return arrays.read(t, records.field(t, value, name))
        if name in ("real", "imag"):
            return arrays.read(t, reinterpreted.part(t, value, name))
        return Method(value, Foreign(np.ndarray.view)) if name == "view" else NotImplemented

    def field(self, t: Context, view: View, key: Value) -> Value:
        return records.field(t, view, key)

    def load(self, t: Context, element: View) -> Value:
        storage = element.storage
        return storage.load(t, element) if isinstance(storage, reinterpreted.Projection) else element

    def store(self, t: Context, element: View, value: Value) -> None:
        if isinstance(element.storage, reinterpreted.Projection):
            element.storage.store(t, element, value)
        else:
            records.copy(t, element, value)

    def lift(self, t: Context, obj: Any) -> Any:
        if isinstance(obj, Jitted):
            for node in ast.walk(t.frame.source.node):
                launches = isinstance(node, ast.Subscript) or getattr(node, "attr", "") == "forall"
                if launches and getattr(node, "value", None) is t.node:
                    t.fail(
                        "a kernel cannot launch another: dynamic parallelism is not supported",
                        "launch it from the host, or call it as a device function.",
                    )
        if obj is _names.laneid:
            return warps.lane(t, self.builtins)
        if not isinstance(obj, np.ndarray) and not _records.is_structured(obj):
            return obj
        if isinstance(obj, np.ma.MaskedArray):
            t.fail("a captured array has a mask, which would be lost", "use its .filled(value).")
        if lost := loss(obj):
            t.fail(f"a captured array {lost[0]}", lost[1])
        if not obj.ndim and not obj.dtype.names:
            return t.captures.watch(lambda: obj[()])
        if id(obj) not in self._views:
            self._views[id(obj)] = self._captured(t, obj)
        return self._views[id(obj)]

    def _captured(self, t: Context, obj: Any) -> View:
        try:
            _records.require_supported(obj.dtype)
        except TypeError:
            t.fail(
                f"a constant array of {obj.dtype} is not supported", "use numbers, bools or records of them."
            )
        t.captures.watch(lambda: (obj.shape, obj.dtype, obj.tobytes()))
        remaining = _records.leaves(np.atleast_1d(np.asarray(obj)))

        def make(name: str, dtype: np.dtype[Any], _: object) -> View:
            values = next(remaining).copy()
            buffer = ir.Buffer(name, self.held(t, dtype), values.ndim, shape=values.shape)
            self.constants[buffer] = values
            return replace(arrays.whole(buffer), read_only=True)

        whole = records.array(t.node.id if isinstance(t.node, ast.Name) else "constant", obj.dtype, make)
        return whole if obj.ndim else arrays.locate(t, whole, (0,))

    def attribute(self, t: Context, obj: Any, name: str) -> Value:
        if isinstance(obj, _names.Dim3):
            if name not in ("x", "y", "z"):
                t.fail(f"cuda.{obj._name} has no attribute '{name}'", "use .x, .y or .z.")
            return self.builtins[obj._name, "xyz".index(name)]
        if isinstance(obj, ModuleType) and obj.__name__ == _PACKAGE and not hasattr(obj, name):
            _refuse(t, name)
        elif isinstance(obj, ModuleType) and obj.__name__ == f"{_PACKAGE}.libdevice" and name not in dir(obj):
            _refuse(t, f"libdevice.{name}")
        elif isinstance(obj, ModuleType) and obj.__name__ == "numba.cuda":
            t.fail("this 'cuda' is numba's", "import it with 'from glkernel import cuda'.")
        return NotImplemented

    def call(self, t: Context, obj: Any, args: list[Value], kwargs: dict[str, Value]) -> Value:
        if isinstance(obj, Jitted):
            return self._device_function(t, obj.py_func, obj._signatures, args, kwargs)
        if type(obj).__module__.startswith("numba.") and getattr(obj, "_can_compile", True) is False:
            signatures = [*map(Signature.read, obj.nopython_signatures)]  # Those that `njit` was given.
            return self._device_function(t, obj.py_func, signatures, args, kwargs)
        if isinstance(obj, intrinsics.Intrinsic):
            return intrinsics.call(t, obj, args, kwargs)
        if isinstance(obj, np.ufunc) and obj.nout == 1 and len(args) == obj.nin + 1 and not kwargs:
            if isinstance(args[-1], View):
                return outputs.apply_ufunc(t, obj, args[:-1], args[-1])
        if obj is np.ndarray.view and len(given := (*args, *kwargs.values())) == 2:
            return reinterpreted.viewed(t, given[0], _dtype(t, given[1]))
        if obj is np.generic.view and len(given := (*args, *kwargs.values())) == 2:
            return intrinsics.view(t, given[0], _dtype(t, given[1]))
        if (dtype := np.dtype(obj) if obj is np.float16 else numba_scalar(obj)) is not None:
            if len(args) != 1 or kwargs:
                t.fail(f"{dtype}() takes one number", f"write {dtype}(x).")
            return self.cast(t, args[0], dtype)
        if args and not kwargs and all(map(is_number, args)):
            if (value := self.on_numbers(t, obj, args)) is not NotImplemented:
                return value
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
        is_ours = re.match(rf"{_PACKAGE}\.(?!_dialects|_generators)", obj.__module__ or "")
        if is_ours and not obj.__name__.startswith(("_", "<")):
            t.fail(f"cuda.{obj.__name__}() is for the host, not for kernels", "call it before the launch.")
        return NotImplemented

    def output(self, t: Context, call: ast.Call) -> bool:
        if not self.skips_prints:
            prints.emit(t, call)
        return not self.skips_prints

    def _device_function(
        self,
        t: Context,
        function: Any,
        signatures: list[Signature],
        args: list[Value],
        kwargs: dict[str, Value],
    ) -> Value:
        def cast(value: Value, dtype: np.dtype[Any] | None) -> Value:
            return self.cast(t, value, dtype) if dtype is not None and is_number(value) else value

        signature = Signature(None, ())
        if len(signatures) == 1:
            (signature,) = signatures
        elif t.promotion.has_widths:
            signature = best_signature(signatures, [_argument_type(t, arg) for arg in args]) or signature
        args = [*map(cast, args, signature.parameters), *args[len(signature.parameters) :]]
        statements = (node for node in ast.walk(t.frame.source.node) if isinstance(node, ast.Expr))
        discard = any(statement.value is t.node for statement in statements)
        return cast(calls.invoke(t, Foreign(function), args, kwargs, discard), signature.result)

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
        if is_dynamic and element.names:
            t.fail("dynamic shared memory cannot hold records", "give the array a constant shape.")

        def make(name: str, dtype: np.dtype[Any], added: tuple[int, ...]) -> View:
            whole = None if is_dynamic else extents + added
            buffer = ir.Buffer(name, self.held(t, dtype), len(extents + added), "shared", whole)
            return self.declare(arrays.whole(buffer), dtype)

        if key not in self._views:
            self._views[key] = records.array(_name(t), element, make)
        if is_dynamic:
            self.dynamic = element if self.dynamic is None else self.dynamic
            if self.dynamic != element:
                t.fail(
                    "viewing dynamic shared memory as two dtypes is not supported",
                    "give one of the arrays a constant shape.",
                )
        return self._views[key]

    def _local(self, t: Context, shape: Value, dtype: Value) -> View:
        def make(name: str, element: np.dtype[Any], added: tuple[int, ...]) -> View:
            whole = _shape(t, shape, "local") + added
            return self.declare(arrays.local(t, name, self.held(t, element), whole), element)

        return records.array(_name(t), _dtype(t, dtype), make)


def ignoring_nan(t: Context, which: str, first: Value, second: Value) -> Value:
    """Just two floats go to CUDA's fmin and fmax, for which a NaN is a missing value."""
    usual = arithmetic.extreme(t, which, first, second)
    chosen = arithmetic.select(t, arithmetic.compare(t, "!=", first, first), second, usual)
    return (
        chosen if is_constant(usual) and is_constant(chosen) else t.promote(chosen, t.common(first, second))
    )


def _argument_type(t: Context, value: Value) -> ir.Type | np.dtype[Any] | None:
    if isinstance(value, View):
        return np.dtype(value.dtype)
    return numba_type(t.kind(value)) if is_number(value) else None


def _refuse(t: Context, name: str) -> None:
    for pattern, feature, fix in _UNSUPPORTED:
        if re.fullmatch(pattern, name):
            t.fail(f"cuda.{name} is not supported: glkernel has no {feature}", fix)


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
