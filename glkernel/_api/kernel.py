"""The `Kernel` that `@gk.kernel` makes."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from types import MethodType
from typing import Any, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common.caches import remember
from glkernel._common.errors import CompileError, LimitError
from glkernel._compiler import frontend
from glkernel._compiler.frontend.values import Foreign
from glkernel._launch.launcher import Launcher, result_shape
from glkernel._launch.long_loops import ResumingLauncher
from glkernel._launch.tuning import TuningReport, tune
from glkernel._reference import compare, interpret, run_thread
from glkernel._reference.call import Call
from glkernel._runtime import host, narrowing, progress

from . import outputs
from .arguments import (
    Arguments,
    Parameters,
    iteration_limit,
    known_precision,
    launch_shape,
    static_names,
    unnarrowed,
)
from .array import Array, launch, operands, recorder
from .decorated import Decorated
from .default_shape import ShapeFunction, default_shape, shape_function
from .device import unwrap_device
from .explain import Explanation, explain
from .pickling.format import dumps, loads

Shape = SupportsIndex | Sequence[SupportsIndex]

_MOST_SIGNATURES = 64
#: Translations kept for one signature, each for other captured values.
_MOST_CAPTURES = 4
#: The same, where each may also be for other lengths.
_MOST_LENGTHS = 16


class _Translated(ResumingLauncher):
    """With what `frontend.Translation` says of its calls."""

    tables: tuple[NDArray[Any], ...]
    suits: Callable[[Sequence[tuple[int, ...]]], bool] | None


class Kernel(Decorated):
    """A Python function that runs as a fragment shader, one thread for each element of `shape`.

    Every method takes the function's own arguments, by position or by name, and `shape=`. Without that, the
    shape comes from the kernel's `shape` option, or is the one that all the array arguments share. A function
    that returns a tuple gives a tuple of arrays; one that returns a list gives a trailing axis.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        checks: bool = True,
        max_iterations: int = ir.DEFAULT_MAX_ITERATIONS,
        fastmath: bool = False,
        precision: ir.Precision = "single",
        static: str | Iterable[str] = (),
        shape: ShapeFunction | None = None,
    ) -> None:
        function = function._source if isinstance(function, Kernel) else function
        self._function: Callable[..., Any] = self._wrap(function, "kernel")
        frontend.read_source(getattr(function, "__func__", function))
        self._checks, self._max_iterations = bool(checks), iteration_limit(max_iterations)
        self._fastmath, self._precision = bool(fastmath), known_precision(precision)
        self._static, self._shape = static_names(static), shape
        self._host_code = shape_function(shape, self._source)
        self._parameters = Parameters(function, self._static)
        self._translations: dict[tuple[object, int], list[_Translated]] = {}

    def __call__(self, /, *args: Any, shape: Shape | None = None, **kwargs: Any) -> Any:
        """Run on the device, and return a numpy array that the caller owns.

        `out=` is an array of the result's shape and dtype to fill and return, or a tuple of them for a
        tuple of results. If the function has a parameter of that name, `out=` goes to it instead.
        """
        if (recording := recorder.get()) is not None:
            name = self.__name__
            recording.refuse(f"call {name}(...), which reads its result,", f"Use {name}.launch(...).")
        if self._is_unbound:
            self, args = self._bind(args)
        out = kwargs.pop("out", None) if kwargs and not self._parameters.has_out else None
        try:
            launcher, arguments, extents = self._prepare(args, kwargs, shape)
            if out is not None:
                _compute_into(out, launcher, arguments, extents)
                return out
            device = arguments.device()
            arrays = operands(device, arguments.arrays)
            results = launcher.compute(unwrap_device(device), arrays, arguments.scalars, extents)
        except CompileError as error:
            raise error.with_traceback(None) from None
        return tuple(results) if launcher.kernel.returns_tuple else results[0]

    def launch(self, /, *args: Any, shape: Shape | None = None, **kwargs: Any) -> Any:
        """Start it on the device, and return a `gk.Array` that stays there.

        A thread's fault is raised at the latest when anything computed from the result is read.
        """
        if self._is_unbound:
            self, args = self._bind(args)
        try:
            launcher, arguments, extents = self._prepare(args, kwargs, shape)
            results = launch(launcher, arguments.device, arguments.arrays, arguments.scalars, extents)
        except CompileError as error:
            raise error.with_traceback(None) from None
        return results if launcher.kernel.returns_tuple else results[0]

    def reference(self, /, *args: Any, shape: Shape | None = None, **kwargs: Any) -> Any:
        """Compute the same result with numpy. This needs no GL."""
        _note_unrecorded()
        if self._is_unbound:
            self, args = self._bind(args)
        launcher, arguments, extents = self._prepare(args, kwargs, shape)
        results = interpret(launcher.kernel, _host_arrays(launcher, arguments), arguments.scalars, extents)
        return results if launcher.kernel.returns_tuple else results[0]

    def check(
        self,
        /,
        *args: Any,
        shape: Shape | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        **kwargs: Any,
    ) -> Any:
        """Run on the device and compare with the reference. Returns the device's result.

        Raises MismatchError if they differ. Ints and bools must be equal; floats must be within
        `atol + rtol * abs(reference)`, and by default may also differ by what the rounding of a
        thread's own operations explains. `rtol` is 1e-5 for float32 and 1e-11 for float64 unless given.

        At single precision it gives a PrecisionWarning if the function, on the data as it was passed,
        has another result.
        """
        if self._is_unbound:
            self, args = self._bind(args)
        launcher, arguments, extents = self._prepare(args, kwargs, shape)
        results = _download(launcher, arguments, extents)
        arrays = _host_arrays(launcher, arguments)
        changed = compare(
            launcher.kernel,
            arrays,
            arguments.scalars,
            extents,
            results,
            function=self._function,
            arguments=arguments.nested(arrays, arguments.scalars),
            rtol=rtol,
            atol=atol,
            as_passed=self._as_passed(args, kwargs, extents),
        )
        if changed:
            narrowing.warn(changed)
        return results if launcher.kernel.returns_tuple else results[0]

    def debug(self, /, *args: Any, shape: Shape | None = None, at: Shape, **kwargs: Any) -> Any:
        """The value of the thread at index `at`, from CPython, so `print` and `breakpoint()` work."""
        _note_unrecorded()
        if self._is_unbound:
            self, args = self._bind(args)
        arguments = Arguments(self._parameters, self._parameters.match(args, kwargs), self._precision)
        if arguments.scalars:
            arguments.check_scalars(self._parameters)
        arrays = [
            host.canonical(np.asarray(array), "an argument", dtype)
            for array, dtype in zip(arguments.arrays, arguments.dtypes(), strict=True)
        ]
        values = arguments.nested(arrays, arguments.scalars)
        index: Any = at
        return run_thread(
            self._function,
            values,
            self._default_shape(arguments) if shape is None else launch_shape(shape),
            index,
            checks=self._checks,
            full=self._precision == "full",
        )

    def explain(self, /, *args: Any, shape: Shape | None = None, **kwargs: Any) -> Explanation:
        """Compile for this call without running it, and return a printable report with the shaders."""
        if self._is_unbound:
            self, args = self._bind(args)
        launcher, arguments, extents = self._prepare(args, kwargs, shape)
        device = arguments.device()
        if 0 in extents:
            raise ValueError(f"shape {extents} has no threads, so nothing would be drawn")
        launcher = launcher.fitted(unwrap_device(device), extents)
        arrays = launcher.placements(unwrap_device(device), operands(device, arguments.arrays))
        planned = launcher.plan(unwrap_device(device), arrays, arguments.scalars, extents)
        return explain(
            planned, extents, f"{device.profile} with {device.integers} integers ({device.renderer})"
        )

    def tune(self, /, *args: Any, shape: Shape | None = None, **kwargs: Any) -> TuningReport:
        """Time each launch geometry for this call and keep the fastest. Returns a printable report."""
        if (recording := recorder.get()) is not None:
            recording.refuse("tune a kernel")
        if self._is_unbound:
            self, args = self._bind(args)
        launcher, arguments, extents = self._prepare(args, kwargs, shape)
        device = arguments.device()
        launcher = launcher.fitted(unwrap_device(device), extents)
        arrays = launcher.upload(unwrap_device(device), operands(device, arguments.arrays))
        return tune(launcher, unwrap_device(device), arrays, arguments.scalars, extents)

    def _prepare(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], shape: Shape | None
    ) -> tuple[Launcher, Arguments, tuple[int, ...]]:
        if self._is_unbound:
            self._bind(())
        arguments = Arguments(self._parameters, self._parameters.match(args, kwargs), self._precision)
        if arguments.scalars:
            arguments.check_scalars(self._parameters)
        extents = self._default_shape(arguments) if shape is None else launch_shape(shape)
        return self._launcher((arguments.key, len(extents)), arguments, self._precision), arguments, extents

    def _launcher(self, key: tuple[object, int], arguments: Arguments, precision: ir.Precision) -> Launcher:
        """The translation for this call. Any arrays that it captured are added to the arguments."""
        for launcher in self._translations.get(key, ()):
            if (launcher.suits is None or launcher.suits(arguments.shapes())) and launcher.is_current():
                break
        else:
            launcher = self._translate(key, arguments, precision)
        if launcher.tables:
            arguments.add_tables(launcher.tables)
        return launcher

    def _default_shape(self, arguments: Arguments) -> tuple[int, ...]:
        return default_shape(self.__name__, self._host_code, self._parameters, arguments)

    def _as_passed(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], shape: tuple[int, ...]
    ) -> Call | None:
        """The call at full precision, if it has less and can have that."""
        if self._precision == "full":
            return None
        try:
            full = Arguments(self._parameters, unnarrowed(self._parameters.match(args, kwargs)), "full")
            launcher = self._launcher((("full", full.key), len(shape)), full, "full")
        except (CompileError, LimitError):
            return None
        return Call(launcher.kernel, _host_arrays(launcher, full), full.scalars, shape)

    def _translate(
        self, key: tuple[object, int], arguments: Arguments, precision: ir.Precision
    ) -> _Translated:
        function, types = self._function, arguments.types()
        if isinstance(self._source, MethodType) and not isinstance(
            self._source.__self__, tuple | int | float
        ):
            # As the first argument, so that errors show the method and not what binds it.
            function, types = self._source.__func__, (Foreign(self._source.__self__), *types)
        try:
            with progress.compiling(self.__name__):
                translation = frontend.translate(
                    function,
                    types,
                    key[1],
                    checks=self._checks,
                    max_iterations=self._max_iterations,
                    precision=precision,
                    shapes=arguments.shapes(),
                )
        except (CompileError, LimitError) as error:
            raise error.with_traceback(None) from None
        translated = replace(translation.kernel, fastmath=self._fastmath)
        launcher = _Translated(translated, translation.captures.unchanged)
        launcher.tables, launcher.suits = translation.tables, translation.suits
        earlier = self._translations.get(key, [])[: (_MOST_LENGTHS if launcher.suits else _MOST_CAPTURES) - 1]
        remember(self._translations, key, [launcher, *earlier], _MOST_SIGNATURES)
        return launcher

    def _options(self) -> dict[str, Any]:
        return {
            "checks": self._checks,
            "max_iterations": self._max_iterations,
            "fastmath": self._fastmath,
            "precision": self._precision,
            "static": self._static,
            "shape": self._shape,
        }

    def __reduce__(self) -> tuple[Any, ...]:
        return _load, (dumps(self),)

    def __repr__(self) -> str:
        return f"<glkernel.Kernel {self.__name__}{inspect.signature(self._function)}>"


def specialise(
    kernel: Kernel, args: tuple[Any, ...], shape: Shape | None
) -> tuple[Callable[..., Any], ir.Kernel, Arguments, tuple[int, ...]]:
    """For export: the function as callers see it, its IR for this call, and the call."""
    launcher, arguments, extents = kernel._prepare(args, {}, shape)
    return kernel._function, launcher.kernel, arguments, extents


@functools.lru_cache(maxsize=32)
def _load(data: bytes) -> Any:
    """Cached, so that a worker that is sent the kernel with every task compiles it once."""
    return loads(data)


@functools.lru_cache(maxsize=32)
def load_format_1(function: bytes, checks: bool, max_iterations: int) -> Kernel:
    return Kernel(loads(function), checks=checks, max_iterations=max_iterations)


def _compute_into(out: Any, launcher: Launcher, arguments: Arguments, shape: tuple[int, ...]) -> None:
    results = [(result_shape(result, shape), result.dtype) for result in launcher.kernel.results]
    targets = outputs.targets(out, results, launcher.kernel.returns_tuple)
    if _is_split(launcher, arguments, shape):
        for target, result in zip(targets, _download(launcher, arguments, shape), strict=True):
            target[...] = result
        return
    device = arguments.device()
    arrays = operands(device, arguments.arrays)
    with unwrap_device(device).hold():
        outputs.fill(targets, launcher.launch(unwrap_device(device), arrays, arguments.scalars, shape))


def _is_split(launcher: Launcher, arguments: Arguments, shape: tuple[int, ...]) -> bool:
    """Whether a result is drawn in planes, which no `Array` holds."""
    return launcher.fitted(unwrap_device(arguments.device()), shape) is not launcher


def _download(launcher: Launcher, arguments: Arguments, shape: tuple[int, ...]) -> tuple[NDArray[Any], ...]:
    if recorder.get() is None and _is_split(launcher, arguments, shape):
        device = arguments.device()
        arrays = operands(device, arguments.arrays)
        return tuple(launcher.compute(unwrap_device(device), arrays, arguments.scalars, shape))
    made = launch(launcher, arguments.device, arguments.arrays, arguments.scalars, shape)
    return tuple(array.numpy() for array in made)


def _note_unrecorded() -> None:
    """A pipeline learns of a kernel's captures from its launches, so it cannot watch those of other uses."""
    if (recording := recorder.get()) is not None:
        recording.repeatable = False


def _host_arrays(launcher: Launcher, arguments: Arguments) -> list[NDArray[Any]]:
    return [
        array.numpy()
        if isinstance(array, Array)
        else host.canonical(array, f"argument {buffer.name!r}", buffer.dtype)
        for buffer, array in zip(launcher.kernel.buffers, arguments.arrays, strict=True)
    ]
