"""`cuda.jit`, and the kernels that it makes."""

from __future__ import annotations

import functools
import inspect
import math
import numbers
import operator
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from glkernel import _ir as ir
from glkernel._api.arguments import Arguments, Parameters, iteration_limit
from glkernel._api.array import Array, recorder, unwrap
from glkernel._api.device import current_device, unwrap_device, wrap_device
from glkernel._api.pickling.format import Portable
from glkernel._common.caches import remember
from glkernel._common.errors import CompileError, KernelError, LimitError
from glkernel._compiler import frontend
from glkernel._runtime import array as runtime
from glkernel._runtime import host

from ._arrays import DeviceNDArray
from ._call import Runner, Settings
from ._dialect import Jitted
from ._grid import Dim3
from ._program import CudaProgram
from ._translation import translate
from ._types import Signature

_MOST_THREADS = 1024
_MOST_SIGNATURES = 64
#: A `while` loop with stores or barriers takes draws for every iteration, so it gives up sooner.
_DEFAULT_ROUNDS = 1 << 12
#: numba's options that only tune its compiler.
_IGNORED = frozenset(
    "boundscheck cache debug fastmath forceinline inline launch_bounds lineinfo lto max_registers opt".split()
)
_PASSED_AS_THEY_ARE = (np.ndarray, float, int, tuple, Array, np.generic, numbers.Real)


class _Arguments(Arguments):
    """Also takes device arrays."""

    __slots__ = ()

    def _add(self, value: Any, label: str, depth: int = 0) -> Any:
        if isinstance(value, DeviceNDArray):
            self.arrays.append(value)  # type: ignore[arg-type]
            return value._storage.stored, value.ndim
        if not isinstance(value, _PASSED_AS_THEY_ARE):
            # Converting it may make a copy, and stores to that would be lost.
            value = host.as_host(value, label).view()
            value.flags.writeable = False
        return super()._add(value, label, depth)


class Dispatcher(Jitted):
    """A CUDA kernel, launched as `kernel[blocks, threads](*arguments)`, or a device function."""

    __name__: str

    def __init__(
        self, function: Any, signatures: list[Signature], device: bool, race_check: bool, limit: int | None
    ) -> None:
        if not inspect.isfunction(function):
            raise TypeError(f"a kernel is made from a Python function, not {function!r}")
        frontend.read_source(function)
        functools.update_wrapper(self, function, updated=())
        self.py_func, self._signatures = function, signatures
        self._device, self._race_check, self._limit = device, race_check, limit
        self._parameters = Parameters(function)
        self._runners: dict[object, Runner] = {}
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
        if math.prod(threads) > _MOST_THREADS:
            raise LimitError(
                f"a block of {math.prod(threads)} threads is more than CUDA's limit, {_MOST_THREADS}"
            )
        if (total := math.prod(blocks + threads)) > host.INT_MAX:
            raise LimitError(f"a grid of {total} threads is more than the limit, {host.INT_MAX}")
        shared_bytes = operator.index(configuration[3]) if len(configuration) == 4 else 0
        if shared_bytes < 0:
            raise ValueError(f"the size of dynamic shared memory cannot be negative, but is {shared_bytes}")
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

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        if self._device:
            raise TypeError(f"{self.__name__} is a device function, which only a kernel can call")
        raise ValueError(f"no launch configuration was given: write {self.__name__}[blocks, threads](...)")

    def _launch(self, settings: Settings, /, *args: Any, **kwargs: Any) -> None:
        if (recording := recorder.get()) is not None:
            recording.refuse("launch a CUDA kernel")
        values = self._parameters.match(args, kwargs)
        if len(self._signatures) == 1:
            values = tuple(map(_as_declared, values, self._signatures[0].parameters))
        arguments = _Arguments(self._parameters, values)
        arrays: list[Any] = [unwrap(a) if isinstance(a, Array) else a for a in arguments.arrays]
        resident = (a._storage.array if isinstance(a, DeviceNDArray) else a for a in arrays)
        homes = (wrap_device(a.device) for a in resident if isinstance(a, runtime.Array))
        device = unwrap_device(current_device(next(homes, None)))
        try:
            self._runner(arguments).run(device, settings, arrays, arguments.scalars)
        except (CompileError, KernelError) as error:
            raise error.with_traceback(None) from None

    def _runner(self, arguments: Arguments) -> Runner:
        dtypes = [array.dtype for array in arguments.arrays]
        key = arguments.key, *[dtype.itemsize < 4 and dtype.char for dtype in dtypes]
        runner = self._runners.get(key)
        if runner is None or not runner.program.is_current():
            limit = self._limit or ir.DEFAULT_MAX_ITERATIONS
            made, dialect = translate(self.py_func, arguments.types(), dtypes, limit)
            program = CudaProgram(made.kernel, dialect.builtins, dialect.constants, made.captures.unchanged)
            itemsize = 1 if dialect.dynamic is None else dialect.dynamic.itemsize
            runner = Runner(program, itemsize, dialect.declared)
            remember(self._runners, key, runner, _MOST_SIGNATURES)
        return runner

    def __reduce__(self) -> tuple[Any, ...]:
        return Dispatcher, (
            Portable(self.py_func),
            self._signatures,
            self._device,
            self._race_check,
            self._limit,
        )

    def __repr__(self) -> str:
        sort = "device function" if self._device else "kernel"
        return f"<glkernel.cuda {sort} {self.__name__}{inspect.signature(self.py_func)}>"


def _as_declared(value: Any, dtype: np.dtype[Any] | None) -> Any:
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
        raise ValueError(f"{what} must be one to three ints, each at least 1, not {given!r}")
    return x, y, z


def jit(
    func_or_sig: Any = None,
    device: bool = False,
    *,
    race_check: bool = False,
    max_iterations: int | None = None,
    **options: Any,
) -> Any:
    """Make a CUDA kernel or a device function. Use it bare, or with a signature and options.

    Args:
        func_or_sig: the function, or one of numba's signatures, or a list of them.
        device: whether it is a device function, which kernels call.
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
    bare = inspect.isfunction(func_or_sig)
    given = (
        [] if bare or func_or_sig is None else func_or_sig if isinstance(func_or_sig, list) else [func_or_sig]
    )
    signatures = [Signature.read(signature) for signature in given]

    def decorate(function: Callable[..., Any]) -> Dispatcher:
        return Dispatcher(function, signatures, bool(device), bool(race_check), limit)

    return decorate(func_or_sig) if bare else decorate
