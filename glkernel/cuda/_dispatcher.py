"""`cuda.jit`, and the kernels that it makes."""

from __future__ import annotations

import functools
import inspect
import math
import numbers
import operator
from collections.abc import Callable
from enum import Enum, IntEnum
from typing import Any, NoReturn

import numpy as np

from glkernel import _ir as ir
from glkernel._api.arguments import Arguments, Parameters, iteration_limit, known_precision
from glkernel._api.array import Array, recorder, unwrap
from glkernel._api.decorated import Launchable
from glkernel._api.device import Device, cuda_device, current_device, unwrap_device
from glkernel._api.pickling.format import Portable
from glkernel._api.symbols import Symbol
from glkernel._common.caches import remember
from glkernel._common.errors import CompileError, KernelError
from glkernel._common.static import Static
from glkernel._compiler import frontend
from glkernel._ir.types import EXACT_TYPES
from glkernel._runtime import host

from ._arrays.allocations import SharedAllocation
from ._arrays.hints import ArgHint
from ._arrays.ndarray import DeviceNDArray, as_device_array
from ._arrays.storage import own_dtype
from ._call import Settings
from ._dialects import translate
from ._dialects.common import Jitted
from ._dialects.overloads import best_signature
from ._errors import LaunchLimitError, LaunchValueError
from ._grid import MOST_THREADS, Dim3
from ._overloads import Overloads
from ._records import is_structured, leaves, record_type
from ._replacement import as_numba_raises
from ._steps import steps_of
from ._trace.program import CudaProgram
from ._types import Signature
from ._unsupported import missing
from ._variants import KernelVariants

_MOST_SIGNATURES = 64
#: A `while` loop with stores or barriers takes draws for every iteration, so it gives up sooner.
_DEFAULT_ROUNDS = 1 << 12
#: numba's options that only tune its compiler.
_IGNORED = frozenset(
    "boundscheck cache debug fastmath forceinline inline launch_bounds lineinfo lto max_registers opt".split()
)
_PASSED_AS_THEY_ARE = (np.ndarray, float, int, tuple, Array, np.generic, numbers.Complex)


class _Arguments(Arguments):
    """Also takes device arrays."""

    __slots__ = ()

    def _add(self, value: Any, label: str, depth: int = 0) -> Any:
        if value.dtype.names if isinstance(value, DeviceNDArray) else is_structured(value):
            array = value if isinstance(value, DeviceNDArray) else np.asarray(value)
            fields = leaves(array if array.ndim else array.reshape(1))
            return record_type(array.dtype, array.ndim), *[self._add(field, label) for field in fields]
        if isinstance(value, DeviceNDArray) or (isinstance(value, Array) and not self._is_full):
            self.arrays.append(value)  # type: ignore[arg-type]
            return self._dtype(value, label), value.ndim
        if isinstance(value, IntEnum) and self._is_full:
            return Static(value)
        if isinstance(value, Enum) and not isinstance(value, int | float):
            return Static(value)
        if not isinstance(value, _PASSED_AS_THEY_ARE):
            if isinstance(value, ArgHint):
                return self._add(value._argument(), label, depth)
            # Converting it may make a copy, and stores to that would be lost.
            value = host.as_host(value, label).view()
            value.flags.writeable = False
        return super()._add(float(value) if isinstance(value, np.longdouble) else value, label, depth)

    def _dtype(self, array: Any, label: str) -> str:
        return own_dtype(array.dtype) if self._is_full else host.device_dtype(array.dtype)


class Dispatcher(Jitted, Launchable):
    """A CUDA kernel, launched as `kernel[blocks, threads](*arguments)`, or a device function."""

    __name__: str

    def __init__(
        self,
        function: Any,
        signatures: list[Signature],
        device: bool,
        race_check: bool,
        limit: int | None,
        precision: ir.Precision = "full",
    ) -> None:
        if not inspect.isfunction(function):
            raise TypeError(f"a kernel is made from a Python function, not {function!r}")
        frontend.read_source(function)
        functools.update_wrapper(self, function, updated=())
        self.py_func, self._signatures = function, signatures
        self._device, self._race_check, self._limit = device, race_check, limit
        self._precision = precision
        self._parameters = Parameters(function)
        self._translations: dict[object, KernelVariants] = {}
        self._compiled: dict[Signature, None] = {}
        self.specialized = False
        for signature in signatures:
            if len(signature.parameters) != len(self._parameters.labels):
                raise TypeError(
                    f"the signature has {len(signature.parameters)} parameters, "
                    f"but {self.__name__} has {len(self._parameters.labels)}"
                )

    def __getitem__(self, configuration: Any) -> Callable[..., None]:
        """Takes `[blocks, threads]`, then optionally a stream and the bytes of dynamic shared memory."""
        if self._device:
            self()
        if not isinstance(configuration, tuple) or not 2 <= len(configuration) <= 4:
            raise ValueError(
                f"launch it as {self.__name__}[blocks, threads](...), not with [{configuration!r}]"
            )
        blocks, threads = _dim3(configuration[0], "blocks"), _dim3(configuration[1], "threads")
        if math.prod(threads) > MOST_THREADS:
            raise LaunchLimitError(
                f"a block of {math.prod(threads)} threads is more than CUDA's limit, {MOST_THREADS}"
            )
        if (total := math.prod(blocks + threads)) > host.INT_MAX:
            raise LaunchLimitError(f"a grid of {total} threads is more than the limit, {host.INT_MAX}")
        shared_bytes = operator.index(configuration[3]) if len(configuration) == 4 else 0
        if shared_bytes < 0:
            raise LaunchValueError(
                f"the size of dynamic shared memory cannot be negative, but is {shared_bytes}"
            )
        settings = Settings(blocks, threads, shared_bytes, self._race_check, self._limit or _DEFAULT_ROUNDS)
        return functools.partial(self._launch, settings)

    def forall(
        self, ntasks: int, tpb: int = 0, stream: object = 0, sharedmem: int = 0
    ) -> Callable[..., None]:
        """The kernel with a 1-D grid of `ntasks` threads, rounded up to whole blocks if `tpb` is given."""
        if operator.index(ntasks) < 0:
            raise ValueError(f"forall() cannot have a negative number of tasks, but has {ntasks}")
        if not ntasks:
            return lambda *_: None
        threads = tpb or next(size for size in range(256, 0, -1) if ntasks % size == 0)
        return self[-(-ntasks // threads), threads, stream, sharedmem]

    @property
    def overloads(self) -> Overloads:
        """The kernel for each signature that it was given, or else for those it was launched with."""
        return Overloads(self._signatures or self._compiled)

    @property
    def signatures(self) -> list[Signature]:
        """The keys of `overloads`."""
        return [*self.overloads]

    def specialize(self, *args: Any) -> Dispatcher:
        """The kernel with the signature that these arguments have, compiled now."""
        values = self._parameters.match(args, {})
        options = self._device, self._race_check, self._limit, self._precision
        kernel = Dispatcher(self.py_func, [_signature_of(values)], *options)
        kernel.specialized = True
        try:
            kernel._variants(kernel._arguments(values))
        except CompileError as error:
            raise as_numba_raises(error).with_traceback(None) from None
        return kernel

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        if self._device:
            raise TypeError(f"{self.__name__} is a device function, which only a kernel can call")
        raise ValueError(f"no launch configuration was given: write {self.__name__}[blocks, threads](...)")

    def _launch(self, settings: Settings, /, *args: Any, **kwargs: Any) -> None:
        arguments = self._arguments(self._parameters.match(args, kwargs))
        try:
            variants = self._variants(arguments)
            if (pipeline := recorder.get()) is not None:
                return steps_of(variants.plain).add_to(
                    pipeline, settings, arguments.arrays, arguments.scalars
                )
            device, arrays = _placed(variants.plain.program, arguments.arrays)
            return variants.run(unwrap_device(device), settings, arrays, arguments.scalars)
        except (CompileError, KernelError) as error:
            raise as_numba_raises(error).with_traceback(None) from None

    def _arguments(self, values: tuple[Any, ...]) -> Arguments:
        if signature := self._signature(values):
            convert = _as_declared if self._precision == "full" else _as_declared_in_32_bits
            values = tuple(map(convert, values, signature.parameters))
        arguments = _Arguments(self._parameters, values, self._precision)
        arguments.check_scalars(self._parameters)
        return arguments

    def _signature(self, values: tuple[Any, ...]) -> Signature | None:
        if len(self._signatures) < 2:
            return self._signatures[0] if self._signatures else None
        return (
            best_signature(self._signatures, [*map(_type_of, values)]) if self._precision == "full" else None
        )

    def _variants(self, arguments: Arguments) -> KernelVariants:
        dtypes = [array.dtype for array in arguments.arrays]
        key = arguments.key, *[dtype.itemsize < 4 and dtype.char for dtype in dtypes]
        variants = self._translations.get(key)
        if variants is None or not variants.plain.program.is_current():
            limit = self._limit or ir.DEFAULT_MAX_ITERATIONS
            if self._precision == "single" and any(
                map(np.iscomplexobj, (*arguments.arrays, *arguments.scalars))
            ):
                raise TypeError('a CUDA kernel with precision="single" takes no complex numbers')
            job = functools.partial(
                translate, self.py_func, arguments.types(), dtypes, limit, self._precision
            )
            variants = KernelVariants(job, not all(array.ndim for array in arguments.arrays))
            remember(self._translations, key, variants, _MOST_SIGNATURES)
            self._compiled[_signature_of(arguments.nested(arguments.arrays, arguments.scalars))] = None
        return variants

    def __getattr__(self, name: str) -> NoReturn:
        raise missing("a kernel", name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Dispatcher, (
            Portable(self.py_func),
            self._signatures,
            self._device,
            self._race_check,
            self._limit,
            self._precision,
        )

    def __repr__(self) -> str:
        sort = "device function" if self._device else "kernel"
        return f"<glkernel.cuda {sort} {self.__name__}{inspect.signature(self.py_func)}>"


def _placed(program: CudaProgram, given: list[Any]) -> tuple[Device, list[Any]]:
    """The device for a launch, and the arrays as a `Runner` takes them.

    A `gk.Array` cannot move, so a kernel that stores to one runs where that lies.
    """
    for array, buffer in zip(given, program.kernel.buffers, strict=True):
        is_shared = isinstance(array, DeviceNDArray) and isinstance(array._base, SharedAllocation)
        if (is_shared or isinstance(array, Array)) and buffer in program.stored:
            device = current_device(*_homes(array))
            return device, [as_device_array(a) if isinstance(a, Array) else a for a in given]
    device = cuda_device(home for array in given for home in _homes(array))
    return device, [unwrap(a) if isinstance(a, Array) else a for a in given]


def _homes(array: Any) -> list[Device]:
    if isinstance(array, DeviceNDArray):
        return array._storage.homes
    return [array.device] if isinstance(array, Array) else []


def _type_of(value: Any) -> ir.Type | np.dtype[Any] | None:
    """As `best_signature` takes it."""
    if isinstance(value, ArgHint):
        value = value.value
    if type(value) is Symbol:
        value = value.example if value.numpy is None else value.numpy.type(value.example)
    if isinstance(value, int | float | complex | np.generic):
        return EXACT_TYPES.get(np.asarray(value).dtype.name)
    return value.dtype if isinstance(value, np.ndarray | DeviceNDArray | Array) else None


def _signature_of(values: tuple[Any, ...]) -> Signature:
    types = [*map(_type_of, values)]
    return Signature(
        None,
        tuple(np.dtype(t.dtype) if isinstance(t, ir.Type) else None for t in types),
        tuple(t if isinstance(t, np.dtype) else None for t in types),
    )


def _can_stay_free(value: Any, dtype: np.dtype[Any]) -> bool:
    """Whether it is a pipeline's scalar that a product with one converts to `dtype`."""
    return type(value) is Symbol and dtype.kind in {int: "iufc", float: "fc", complex: "c"}.get(
        value.type, ""
    )


def _as_declared(value: Any, dtype: np.dtype[Any] | None) -> Any:
    """Ints wrap, but a pipeline's raise."""
    if dtype is not None and _can_stay_free(value, dtype):
        return (value if value.numpy is None else value.item()) * dtype.type(1)
    if dtype is None or not isinstance(value, int | float | complex | np.number | np.bool_):
        return value
    if np.iscomplexobj(value) and dtype.kind != "c":
        raise TypeError(f"the signature has {dtype} where the argument is the complex number {value}")
    with np.errstate(over="ignore"):
        return np.uint64(int(value.real) % 2**64).astype(dtype) if dtype.kind in "iu" else dtype.type(value)


def _as_declared_in_32_bits(value: Any, dtype: np.dtype[Any] | None) -> Any:
    if dtype is not None and _can_stay_free(value, dtype) and dtype.itemsize >= 4:
        return value * (1.0 if dtype.kind == "f" else 1)
    if dtype is None or not isinstance(value, int | float | np.number | np.bool_):
        return value
    if dtype.itemsize < 4 and dtype.kind != "b":
        with np.errstate(over="ignore"):
            return np.array(value if dtype.kind == "f" else int(value) & 0xFFFF).astype(dtype).item()
    return {"b": bool, "i": int, "u": int}.get(dtype.kind, float)(value)


def _dim3(given: Any, what: str) -> Dim3:
    if type(given) is int and given > 0:
        return given, 1, 1
    lengths = tuple(given) if isinstance(given, tuple | list | np.ndarray) else (given,)
    try:
        x, y, z = (*map(operator.index, lengths), 1, 1, 1)[:3]
    except TypeError:
        raise TypeError(f"{what} must be an int or a tuple of ints, not {given!r}") from None
    if not 1 <= len(lengths) <= 3 or min(x, y, z) < 1:
        error = LaunchValueError if 1 <= len(lengths) <= 3 else ValueError
        raise error(f"{what} must be one to three ints, each at least 1, not {given!r}")
    return x, y, z


def _undecorated(function: Any) -> Any:
    """What `cuda.jit` or numba's `njit` has made may be decorated again."""
    return getattr(function, "py_func", function)


def jit(
    func_or_sig: Any = None,
    device: bool = False,
    *,
    precision: str = "full",
    race_check: bool = False,
    max_iterations: int | None = None,
    **options: Any,
) -> Any:
    """Make a CUDA kernel or a device function. Use it bare, or with a signature and options.

    Args:
        func_or_sig: the function, or one of numba's signatures, or a list of them.
        device: whether it is a device function, which kernels call.
        precision: "full" for numba's types, or "single" for float32 and int32 whatever the arrays' dtypes.
            A device function computes as the kernel that calls it does.
        race_check: raise KernelError if a thread stores to a shared or global element that another
            thread uses, with no barrier between them. This is slow.
        max_iterations: where a loop of unknown length stops with LoopLimitError. By default that is
            2**24, or as few as 4,096 for such a loop if it takes draws as it goes.
        options: numba's `fastmath`, `debug`, `cache` and the like, which change nothing here.
    """
    if options.pop("link", None):
        raise CompileError("linking CUDA C or PTX is not supported\nFix: write it as a device function.")
    if unknown := sorted(options.keys() - _IGNORED):
        raise TypeError(f"cuda.jit() has no option {unknown[0]!r}")
    limit = None if max_iterations is None else iteration_limit(max_iterations)
    arithmetic = known_precision(precision)
    bare = inspect.isfunction(_undecorated(func_or_sig))
    given = (
        [] if bare or func_or_sig is None else func_or_sig if isinstance(func_or_sig, list) else [func_or_sig]
    )
    signatures = [Signature.read(signature) for signature in given]

    def decorate(function: Callable[..., Any]) -> Dispatcher:
        return Dispatcher(
            _undecorated(function), signatures, bool(device), bool(race_check), limit, arithmetic
        )

    return decorate(func_or_sig) if bare else decorate
