"""Running a pipeline's function on stand-ins for its arguments, and noting each launch."""

from __future__ import annotations

import contextlib
import itertools
import math
import operator
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from types import FunctionType, MethodType
from typing import Any, NoReturn, cast

import numpy as np

from glkernel._api.arguments import Arguments, Parameters, launch_shape
from glkernel._api.array import Array, contents, extents, is_lazy, passed_dtype, recorder, resolve_shape
from glkernel._api.device import Device
from glkernel._api.methods import implementation
from glkernel._api.symbols import Symbol, Trace, example_of
from glkernel._common.errors import CompileError, LimitError
from glkernel._common.files import OWN_CODE
from glkernel._ir import INT, DType, Scalar, Type
from glkernel._launch.conversion import converter
from glkernel._launch.launcher import Launcher, result_shape
from glkernel._launch.recording import Command, Constant, Input, Recording, identical
from glkernel._launch.reshape import reshaper
from glkernel._runtime import host

from .stand_ins import HostArray, Placeholder, StandIn

MAX_COMMANDS = 1_000_000


def record(
    name: str, device: Device | None, real_bools: bool, run: Callable[[Recorder], Recording]
) -> tuple[Recording, bool]:
    """The recording that `run` makes, and whether it is repeatable.

    A pipeline sees its numpy arguments as a kernel of single precision does. If it turns out to name a width
    or to need their own types, and any was hidden from it, it is recorded again with those.
    """
    taking = Recorder(name, device, real_bools, keeps_types=False)
    try:
        recording = run(taking)
        if not (taking.has_hidden and taking.names_width):
            return recording, taking.repeatable
    except Exception:
        if not taking.has_hidden:
            raise
    taking = Recorder(name, device, real_bools, keeps_types=True)
    return run(taking), taking.repeatable


class Recorder:
    """Takes the device's place. Without a `device`, lengths are symbols too, so that any size fits."""

    def __init__(self, name: str, device: Device | None, real_bools: bool, keeps_types: bool) -> None:
        self.name = name
        #: Whether the function has launched a kernel of full precision, or given `asarray` a dtype.
        self.names_width = False
        #: Whether it has been shown a numpy argument in another type than its own.
        self.has_hidden = False
        self._keeps_types = keeps_types
        self.device = device or contextlib.nullcontext()
        #: False once the function has done something whose inputs cannot be watched.
        self.repeatable = True
        self._refusal: CompileError | None = None
        self._any_size = device is None
        self._real_bools = real_bools
        self._numbers = itertools.count()
        self._inputs: dict[int, Input] = {}
        self._constants: dict[int, Constant] = {}
        self._device_arrays: dict[int, Placeholder] = {}  # by id, as are these:
        self._host_arrays: dict[tuple[int, DType], Placeholder] = {}
        self._commands: list[Command] = []
        self._conditions: dict[Callable[[], bool], None] = {}
        #: By id, the arguments that stand for uploaded copies, which a write does not get beyond.
        self.copies: dict[int, StandIn] = {}

    def record(
        self,
        function: Callable[..., Any],
        parameters: Parameters,
        arguments: Arguments,
        fixed: Mapping[int, Any],
    ) -> Recording:
        """The function gets the scalars in `fixed`, by position, as they are and not as stand-ins."""
        positions = itertools.count()
        inputs = sum(len(array.shape) for array in arguments.arrays) + len(arguments.scalars)
        self._trace = Trace(inputs, self.refuse, self._real_bools)
        arrays: list[StandIn] = []
        for position, array in enumerate(arguments.arrays):
            sizes = tuple(Symbol(self._trace, next(positions), extent, None) for extent in array.shape)
            shape = sizes if self._any_size else array.shape
            upload = partial(self._input, position, shape)
            if isinstance(array, Array) or array.dtype.name in host.SINGLE_DTYPES:
                arrays.append(upload(host.exact_dtype(array.dtype, "an argument"), False))
            else:
                arrays.append(HostArray(self, shape, array.dtype, upload))
            if self._any_size or not isinstance(array, Array):
                self.copies[id(arrays[-1])] = arrays[-1]
        scalars = [
            self._trace.argument(next(positions), self.scalar(value), label, type(value))
            for value, label in zip(arguments.scalars, arguments.scalar_labels(parameters), strict=True)
        ]
        shown = map(self.scalar, arguments.scalars)
        bools = {at: x for at, x in enumerate(shown) if type(x) is bool and self._real_bools}
        for position, value in {**bools, **fixed}.items():
            scalars[position].fix()
            scalars[position] = self.scalar(value)
        outer = recorder.get()
        try:
            recorder.set(self)  # in here, or Ctrl-C could leave every later launch to this recorder
            given = [
                implementation("alias_like")(stand_in, array) if is_lazy(array) else stand_in
                for stand_in, array in zip(arrays, arguments.arrays, strict=True)
            ]
            returned = parameters.call(self.adapted(function), arguments.nested(given, scalars))
            if self._refusal:  # which the function caught, and so went a way that it otherwise would not
                raise self._refusal
            several = isinstance(returned, tuple | list)
            results = returned if several else [returned]
            if not results or not all(isinstance(result, Array) for result in results):
                raise TypeError(
                    f"pipeline {self.name!r} must return an array from a launch, or a tuple of them, "
                    f"not {returned!r:.80}"
                )
            results = [one.as_result() if isinstance(one, HostArray) else one for one in results]
            numbers = tuple(self.array(result).number for result in results)
            written = self._written(arrays, numbers)
        finally:
            recorder.set(outer)
        formula = self._trace.formula.build()
        commands, numbers = tuple(self._commands), (*numbers, *written.values())
        return Recording(
            formula,
            self._constants,
            commands,
            numbers,
            several,
            self._inputs,
            tuple(written),
            (*self._conditions,),
        )

    def _written(self, arguments: Sequence[StandIn], returned: Sequence[int]) -> dict[int, int]:
        """By position, the last contents of each argument on the device that the function wrote to."""
        written = {at: contents(array) for at, array in enumerate(arguments) if array.is_written}
        numbers = {at: self.array(array).number for at, array in written.items()}
        for at in [at for at in numbers if id(arguments[at]) in self.copies]:
            if numbers.pop(at) not in returned:
                raise CompileError(
                    f"pipeline {self.name!r} writes to an argument and does not return it, so the write "
                    "would be lost: it has only an uploaded copy. Return the array, or write to a .copy()."
                )
        return numbers

    def adapted(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """A function of the user's, ready to run on this recording's stand-ins."""
        return _with_symbolic_builtins(function) if self._any_size else function

    def refuse(self, action: str, fix: str = "Do that outside the pipeline, or in a kernel.") -> NoReturn:
        frames = [frame for frame in traceback.extract_stack() if not frame.filename.startswith(OWN_CODE)]
        self._refusal = CompileError(
            f"cannot {action} while pipeline {self.name!r} is being recorded: its Python runs once, "
            f'before any value exists.\n  File "{frames[-1].filename}", line {frames[-1].lineno}\n'
            f"    {frames[-1].line}\n{fix}"
        )
        raise self._refusal

    def scalar(self, value: Any) -> Any:
        """What a pipeline's function gets for a scalar argument."""
        if self._keeps_types or isinstance(value, Symbol) or not isinstance(value, np.generic):
            return value
        self.has_hidden = True
        return {"g": float, "G": complex}.get(value.dtype.char, np.generic.item)(value)

    def dtype(self, own: np.dtype[Any]) -> np.dtype[Any]:
        """What it sees as the dtype of a numpy array that single precision would convert."""
        if self._keeps_types:
            return own
        self.has_hidden = True
        return host.NUMPY_DTYPES[host.device_dtype(own)]

    def _new(self, shape: tuple[Any, ...], dtype: DType) -> Placeholder:
        return Placeholder(self, next(self._numbers), shape, dtype)

    def _input(self, position: int, shape: tuple[Any, ...], dtype: DType, named: bool) -> Placeholder:
        placeholder = self._new(shape, dtype)
        self._inputs[placeholder.number] = Input(position, dtype, named)
        return placeholder

    def argument(self, data: Any) -> Array:
        """What another pipeline's function gets for `data`, when this one calls it."""
        if isinstance(data, HostArray) or is_lazy(data):
            return data
        if isinstance(data, Array) or data.dtype.name in host.SINGLE_DTYPES:
            return self.array(data)
        values = data.copy()
        return HostArray(
            self,
            data.shape,
            data.dtype,
            lambda dtype, named: (self.convert if named else self.array)(values, dtype),
        )

    def convert(self, data: Any, dtype: DType) -> Placeholder:
        """`gk.asarray(data, dtype)`. What is on the device already is converted there."""
        if not isinstance(data, Array):
            return self.array(host.converted(data, dtype, "the data"), dtype)
        host.require_kind(passed_dtype(data), dtype, "the data")
        source = self.array(data, dtype, named=True)
        if source.held == dtype:
            return source
        return self.launch(converter(source.held, dtype, source.ndim), [source], [], source.shape)[0]

    def array(self, data: Any, dtype: DType | None = None, named: bool = False) -> Placeholder:
        """`data` as an array of this recording. Anything from outside becomes a constant.

        What is not on a device yet goes there as `dtype`, or else in single precision.
        """
        if is_lazy(data):
            data = contents(data)
        if isinstance(data, StandIn) and data.owner is not self:
            self.refuse("use an array kept from another recording", "Pass it as an argument.")
        if isinstance(data, Placeholder):
            return data
        if isinstance(data, HostArray):
            return data.on_device(dtype, named)
        if isinstance(data, Array):
            return self.capture(data, data)
        values = host.canonical(host.as_host(data, "the data"), "the data", dtype)
        # A step that is given the same numpy array each time uploads it once, unless it has changed.
        key = id(data), host.exact_dtype(values.dtype, "the data")
        earlier = self._host_arrays.get(key)
        if earlier is None or not identical(self._constants[earlier.number], values):
            earlier = self._host_arrays[key] = self._constant(values.copy())
        return earlier

    def capture(self, array: Array, holder: object) -> Placeholder:
        """An array from outside, which each replay reads afresh. Those with one `holder` are the same."""
        if id(holder) not in self._device_arrays:
            self._device_arrays[id(holder)] = self._constant(array)
        return self._device_arrays[id(holder)]

    def is_constant(self, placeholder: Placeholder) -> bool:
        return placeholder.number in self._constants

    def _constant(self, data: Constant) -> Placeholder:
        placeholder = self._new(data.shape, host.exact_dtype(data.dtype, "the data"))
        self._constants[placeholder.number] = data
        return placeholder

    def launch(
        self,
        launcher: Launcher,
        arrays: Sequence[Any],
        scalars: Sequence[Any],
        shape: tuple[Any, ...],
        reshape: bool = False,
    ) -> tuple[Placeholder, ...]:
        if len(self._commands) >= MAX_COMMANDS:
            raise LimitError(
                f"pipeline {self.name!r} has more than {MAX_COMMANDS:,} launches, which is the limit. "
                "Record fewer steps, and call it in a loop."
            )
        if launcher.kernel.precision == "full" and not launcher.kernel.span.file.startswith(OWN_CODE):
            self.names_width = True
        shape = launch_shape([self.length(extent) for extent in shape])
        inputs = tuple(self.array(*pair).number for pair in itertools.zip_longest(arrays, launcher.dtypes))
        for value, scalar in zip(scalars, launcher.kernel.scalars, strict=True):
            self._keep_type(value, scalar)
        results = tuple(self._new(result_shape(one, shape), one.dtype) for one in launcher.kernel.results)
        slots = tuple(map(self._trace.slot, scalars)), tuple(map(self._trace.slot, shape))
        self._commands.append(Command(launcher, inputs, *slots, tuple(r.number for r in results), reshape))
        return results

    def include(
        self, recording: Recording, arrays: Sequence[Placeholder], scalars: Sequence[Any]
    ) -> list[Placeholder]:
        """Add the launches and guards of a recording whose inputs are just `scalars`. Gives its results."""
        values = [Symbol(x.trace, x.slot, x.example, x.argument) if type(x) is Symbol else x for x in scalars]
        examples = recording.values((), [*map(example_of, scalars)])
        assert examples is not None
        for (op, a, b), example in zip(recording.formula.steps, examples[len(scalars) :], strict=True):
            is_free = op != "const" and Symbol in (type(values[a]), type(values[b]))
            slot = self._trace.step(op, values[a], values[b]) if is_free else None
            values.append(example if slot is None else Symbol(self._trace, slot, example, None))
        held = dict(enumerate(arrays))
        for command in recording.commands:
            inputs, numbers = [held[n] for n in command.arrays], [values[slot] for slot in command.scalars]
            shape = tuple(values[slot] for slot in command.shape)
            made = self.launch(command.launcher, inputs, numbers, shape, command.reshape)
            held.update(zip(command.results, made, strict=True))
        return [held[number] for number in recording.results]

    def depend_on(self, is_current: Callable[[], bool]) -> None:
        """The recording holds only while this does."""
        self._conditions[is_current] = None

    def make_optional(self) -> None:
        """Say that the last launch is an optional `Command`."""
        self._commands[-1] = replace(self._commands[-1], optional=True)

    def _keep_type(self, value: Any, scalar: Scalar) -> None:
        """A Python int is an int64 or a uint64 by its value, so another value may need another kernel."""
        is_wide = scalar.type.kind in "iu" and scalar.type is not INT
        if is_wide and isinstance(value, Symbol) and value.numpy is None and not self._any_size:
            low = Type.INT64.high + 1 if scalar.type is Type.UINT64 else scalar.type.low
            for op, bound in (("ge", low), ("le", scalar.type.high)):
                self._trace.look(op, value, bound)

    def length(self, extent: Any) -> Any:
        """A scalar argument that sets a size is a size from there on, which Python may look at."""
        if not isinstance(extent, Symbol):
            return operator.index(extent)
        size = Symbol(self._trace, self._trace.slot(extent), extent.example, None)
        return size if self._any_size else operator.index(size)

    def reshape(self, array: Array, arguments: tuple[Any, ...]) -> Array:
        source = self.argument(array)
        wanted = [self.length(extent) for extent in extents(arguments)]
        examples = [example_of(extent) for extent in wanted]
        resolve_shape(tuple(map(example_of, source.shape)), examples)
        if -1 in examples:
            axis = examples.index(-1)
            wanted[axis] = source.size // math.prod(wanted[:axis] + wanted[axis + 1 :])
        if list(map(self._trace.slot, wanted)) == list(map(self._trace.slot, source.shape)):
            return source
        bool(math.prod(wanted) == source.size)  # for other sizes, a guard

        def reshaped(dtype: DType | None, named: bool) -> Placeholder:
            held = self.array(source, dtype, named)
            launcher = reshaper(held.held, held.ndim, len(wanted))
            return self.launch(launcher, [held], [], tuple(wanted), reshape=True)[0]

        if isinstance(source, HostArray):
            return HostArray(self, tuple(wanted), passed_dtype(source), reshaped)
        return reshaped(None, False)


class _SymbolicType(type):
    def __call__(cls, *args: Any) -> Any:
        return args[0].__class__ if len(args) == 1 and isinstance(args[0], Symbol) else type(*args)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, type)


def _with_symbolic_builtins(function: Any) -> Callable[..., Any]:
    """The function and its module's others, with a `len` and a `type` that know of symbols."""
    if isinstance(function, MethodType):
        return MethodType(_with_symbolic_builtins(function.__func__), function.__self__)
    if not isinstance(function, FunctionType):
        return cast(Callable[..., Any], function)

    def length(value: Any) -> Any:
        return value.shape[0] if isinstance(value, Array) and value.ndim else len(value)

    def moved(original: FunctionType) -> FunctionType:
        twin = FunctionType(original.__code__, namespace, None, original.__defaults__, original.__closure__)
        twin.__kwdefaults__, twin.__dict__ = original.__kwdefaults__, original.__dict__
        return twin

    namespace = {"len": length, "type": _SymbolicType("type", (), {}), **function.__globals__}
    for name, value in namespace.items():
        if isinstance(value, FunctionType) and value.__globals__ is function.__globals__:
            namespace[name] = moved(value)
    return moved(function)
