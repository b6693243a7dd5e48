"""What numba's `vectorize` and `guvectorize` make for `target="cuda"`. Each call is one launch.

numba imports the two builders by their names, from the module that `replace_numba` points here.
"""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._arrays.host_arrays import is_cuda_array
from ._arrays.ndarray import DeviceNDArray, as_device_array, device_array, is_on_device, to_device
from ._dispatcher import Dispatcher, jit
from ._names import grid
from ._types import Signature

Shape = tuple[int, ...]
DType = np.dtype[Any]
_CORE = r"\((?:\w+(?:,\w+)*,?)?\)"
#: The options that mean nothing to `cuda.jit`.
_NUMBAS_OWN = ("is_dynamic", "nopython")


class _Loop(NamedTuple):
    """The code for one signature. `as_arrays` says which arguments the function takes as arrays."""

    inputs: tuple[DType, ...]
    outputs: tuple[DType, ...]
    as_arrays: tuple[bool, ...]
    kernel: Dispatcher


def _broadcasting(own: Shape, whole: Shape) -> tuple[tuple[int, int, int], ...]:
    """How a position in `whole` becomes one in `own`: the sum of `position // divisor % length * stride`."""
    terms: list[tuple[int, int, int]] = []
    divisor = stride = 1
    for length, wanted in zip(own[::-1], whole[::-1], strict=False):
        if length > 1 and terms and terms[-1][0] * terms[-1][1] == divisor:
            terms[-1] = terms[-1][0], terms[-1][1] * length, terms[-1][2]
        elif length > 1:
            terms.append((divisor, length, stride))
        divisor, stride = divisor * wanted, stride * length
    return tuple(terms)


@jit(device=True)  # type: ignore[untyped-decorator]
def _row(array: Any, terms: Any) -> Any:
    position = 0
    for divisor, length, stride in terms:
        position += grid(1) // divisor % length * stride
    return array[position]


def _outer_shapes(inputs: Sequence[Any], cores: Sequence[Shape]) -> list[Shape]:
    return [array.shape[: array.ndim - len(core)] for array, core in zip(inputs, cores, strict=False)]


def _run(
    loop: _Loop, whole: Shape, inputs: Sequence[Any], cores: Sequence[Shape], given: Sequence[Any]
) -> list[Any]:
    """Launch a thread for each position in `whole`. The results are on the device if any argument is.

    `cores` has the core shape of each input and output, and `given` an array or None for each output.
    """
    count, stays = math.prod(whole), any(map(is_cuda_array, (*inputs, *given)))
    shapes = [(*whole, *core) for core in cores[len(inputs) :]]
    for out, shape, dtype in zip(given, shapes, loop.outputs, strict=True):
        if out is not None:
            _require_output(out, shape, dtype)
    rows = [core or (1,) * is_array for core, is_array in zip(cores, loop.as_arrays, strict=True)]
    operands = tuple(
        (array.reshape(math.prod(own), *row), _broadcasting(own, whole))
        for array, own, row in zip(inputs, _outer_shapes(inputs, cores), rows, strict=False)
    )
    # New arrays for all, so that an output may overlap an input. A gufunc may read or keep what was there.
    results = [device_array(shape, dtype) for shape, dtype in zip(shapes, loop.outputs, strict=True)]
    for result, out, is_array in zip(results, given, loop.as_arrays[len(inputs) :], strict=True):
        if is_array and is_cuda_array(out):
            result.copy_to_device(out)
    targets = [result.reshape(count, *row) for result, row in zip(results, rows[len(inputs) :], strict=True)]
    loop.kernel.forall(count)(operands, tuple(targets))
    for result, out in zip(results, given, strict=True):
        if is_on_device(out):
            as_device_array(out).copy_to_device(result)
        elif out is not None:
            result.copy_to_host(out)
    return [
        out if out is not None else result if stays else result.copy_to_host()
        for result, out in zip(results, given, strict=True)
    ]


def _require_output(out: Any, shape: Shape, dtype: DType) -> None:
    if not (is_on_device(out) or isinstance(out, np.ndarray)):
        raise TypeError(f"an output must be a numpy array or a device array, not {type(out).__name__}")
    if out.shape != shape and (shape, out.shape) != ((), (1,)):
        raise ValueError(f"output shape mismatch: the result has shape {shape}, and the output {out.shape}")
    if out.dtype != dtype:
        raise TypeError(f"the result is {dtype}, but the output is {out.dtype}")


def _as_array(value: Any) -> Any:
    return as_device_array(value) if is_on_device(value) else np.asanyarray(value)


def _no_signature(name: str, loops: Sequence[_Loop], arrays: Sequence[Any]) -> TypeError:
    def show(dtypes: Sequence[DType]) -> str:
        return f"({', '.join(map(str, dtypes))})"

    return TypeError(
        f"{name} has no matching signature for {show([array.dtype for array in arrays])}. "
        f"Convert the arguments to {' or '.join(show(loop.inputs) for loop in loops)}, or add a signature."
    )


class DeviceUfunc:
    """A function of numbers, applied to each element of arrays that are broadcast together."""

    def __init__(self, name: str, loops: Sequence[_Loop]) -> None:
        self.__name__, self._loops = name, loops

    def __call__(self, *args: Any, out: Any = None, stream: object = 0) -> Any:
        if len(args) != (count := len(self._loops[0].inputs)):
            raise TypeError(f"{self.__name__} takes {count} arguments and out=, but was given {len(args)}")
        numbers = [isinstance(arg, int | float | complex | np.number) for arg in args]
        arrays = [*map(_as_array, args)]
        loop = self._choose(arrays, numbers)
        inputs = [
            np.array([arg], dtype) if is_number else array
            for arg, array, dtype, is_number in zip(args, arrays, loop.inputs, numbers, strict=True)
        ]
        whole = np.broadcast_shapes(*[array.shape for array in inputs])
        return _run(loop, whole, inputs, [()] * (count + 1), [out])[0]

    def _choose(self, arrays: Sequence[Any], numbers: Sequence[bool]) -> _Loop:
        """Arrays are never converted. Numbers are, if no signature has their types."""
        for exempt in ([False] * len(arrays), numbers):
            found = [
                loop
                for loop in self._loops
                if all(x or a.dtype == d for a, d, x in zip(arrays, loop.inputs, exempt, strict=True))
            ]
            if len(found) > 1:
                raise TypeError(
                    f"several signatures of {self.__name__} fit these numbers: give them numpy's types"
                )
            if found:
                return found[0]
        raise _no_signature(self.__name__, self._loops, arrays)

    def reduce(self, arg: Any, stream: object = 0) -> Any:
        """Combine the elements of an array with one axis. The function must be associative."""
        if len(self._loops[0].inputs) != 2 or arg.ndim != 1 or not arg.size:
            raise TypeError("reduce() takes a function of two numbers, and one axis that is not empty")
        values: DeviceNDArray = to_device(arg)
        ends = []
        while values.size > 1:
            if values.size % 2:
                ends.append(values[-1:])
            values = self(values[0:-1:2], values[1::2])
        for end in reversed(ends):
            values = self(values, end)
        return values[0]


class GeneralizedUfunc:
    """A function of the last axes of its arguments, applied along the others, which are broadcast."""

    def __init__(self, name: str, loops: Sequence[_Loop], cores: Sequence[Sequence[str]]) -> None:
        self.__name__, self._loops, self._cores = name, loops, cores

    def __call__(self, *args: Any, out: Any = None, stream: object = 0) -> Any:
        count, outputs = len(self._loops[0].inputs), len(self._loops[0].outputs)
        if out is not None and len(args) > count:
            raise ValueError(f"{self.__name__} takes its outputs by position or as out=, but not both")
        given = args[count:] or ([None] * outputs if out is None else out if type(out) is tuple else [out])
        if len(args) < count or len(given) != outputs:
            raise TypeError(f"{self.__name__} takes {count} inputs, and then {outputs} outputs or none")
        arrays = [*map(_as_array, args[:count])]
        loop = self._choose(arrays)
        inputs = [a if a.dtype == d else a.astype(d) for a, d in zip(arrays, loop.inputs, strict=True)]
        cores = self._core_shapes(inputs)
        outer = _outer_shapes(inputs, cores)
        whole = np.broadcast_shapes(*outer)
        # As in numba, a later array of one element stands for a number.
        results = _run(loop, outer[0] if whole == (1,) else whole, inputs, cores, given)
        return results[0] if outputs == 1 else tuple(results)

    def _choose(self, arrays: Sequence[Any]) -> _Loop:
        """That of their dtypes, or else the first that the host's arrays convert to without loss."""

        def converts(array: Any, dtype: DType) -> bool:
            if is_on_device(array):
                return bool(array.dtype == dtype)
            return np.can_cast(array.dtype, dtype) or (not array.ndim and _holds(dtype, array))

        exact = [loop for loop in self._loops if loop.inputs == tuple(array.dtype for array in arrays)]
        for loop in exact or self._loops:
            if all(map(converts, arrays, loop.inputs)):
                return loop
        raise _no_signature(self.__name__, self._loops, arrays)

    def _core_shapes(self, inputs: Sequence[Any]) -> list[Shape]:
        lengths: dict[str, int] = {}
        for number, (array, names) in enumerate(zip(inputs, self._cores, strict=False), 1):
            what = f"argument {number} of {self.__name__} has shape {array.shape}"
            if array.ndim < len(names):
                raise ValueError(f"{what}, but must end in the axes ({', '.join(names)})")
            for name, length in zip(names, array.shape[array.ndim - len(names) :], strict=True):
                if lengths.setdefault(name, length) != length:
                    raise ValueError(f"{what}, but its axis {name} must have length {lengths[name]}")
        return [tuple(lengths[name] for name in names) for names in self._cores]


def _holds(dtype: DType, number: Any) -> bool:
    """Whether a single number may take this dtype: an int if it fits, and a float by rounding."""
    if dtype.kind in "iu" and number.dtype.kind in "iu":
        return bool(number.astype(dtype).item() == number.item())
    return np.can_cast(number.dtype, dtype, "same_kind")


class _Builder:
    """numba adds each signature, and then builds."""

    def __init__(self, func: Callable[..., Any], targetoptions: dict[str, Any]) -> None:
        self._function = getattr(func, "py_func", func)
        self._options = {name: value for name, value in targetoptions.items() if name not in _NUMBAS_OWN}
        self._loops: dict[tuple[DType, ...], _Loop] = {}

    def disable_compile(self) -> None:
        """Only the signatures that were added are ever compiled."""

    def _added(self) -> list[_Loop]:
        if not self._loops:
            raise TypeError(
                f'target="cuda" needs a list of signatures, and {self._function.__name__} has none'
            )
        return [*self._loops.values()]


class CUDAVectorize(_Builder):
    def __init__(self, func: Callable[..., Any], *, targetoptions: dict[str, Any], **_: Any) -> None:
        super().__init__(func, targetoptions)

    def add(self, sig: Any) -> None:
        signature = Signature.read(sig)
        inputs = tuple(dtype for dtype in signature.parameters if dtype is not None)
        if signature.result is None or len(inputs) < len(signature.parameters):
            raise TypeError(f"vectorize takes the types of numbers, as in 'float32(float32)', not {sig!r}")
        function = jit(sig, device=True, **self._options)(self._function)

        def elementwise(inputs: Any, outputs: Any) -> None:
            outputs[0][grid(1)] = function(*[_row(array, terms) for array, terms in inputs])

        self._loops[inputs] = _Loop(
            inputs, (signature.result,), (False,) * (len(inputs) + 1), jit(elementwise)
        )

    def build_ufunc(self) -> DeviceUfunc:
        return DeviceUfunc(self._function.__name__, self._added())


class CUDAGUFuncVectorize(_Builder):
    def __init__(
        self, func: Callable[..., Any], sig: str, *, targetoptions: dict[str, Any], **options: Any
    ) -> None:
        super().__init__(func, targetoptions)
        if options.get("writable_args"):
            raise TypeError('target="cuda" has no writable_args: make that argument an output')
        text = re.sub(r"\s", "", sig)
        if not re.fullmatch(rf"{_CORE}(,{_CORE})*->{_CORE}(,{_CORE})*", text):
            raise ValueError(f"a layout has inputs and outputs, as in '(n),()->(n)', but this is {sig!r}")
        self._cores = [re.findall(r"\w+", core) for core in re.findall(_CORE, text)]
        inputs, outputs = text.split("->")
        self._count = inputs.count("(")
        if unknown := set(re.findall(r"\w+", outputs)) - set(re.findall(r"\w+", inputs)):
            raise NameError(f"no input of the layout {sig!r} has the axis {min(unknown)}")

    def add(self, sig: Any) -> None:
        signature, count = Signature.read(sig), self._count
        if signature.result is not None:
            raise TypeError(f"a guvectorized function stores its results, but {sig} returns one: use void")
        as_arrays = tuple(dtype is not None for dtype in signature.arrays)
        pairs = zip(signature.parameters, signature.arrays, strict=True)
        dtypes = tuple(dtype for pair in pairs for dtype in pair if dtype is not None)
        if len(dtypes) != len(self._cores) or not all(
            as_arrays[n] for n, core in enumerate(self._cores) if core or n >= count
        ):
            raise TypeError(
                f"{sig} must have the layout's {len(self._cores)} arguments, with an array for each output "
                "and for each input that has axes"
            )
        function = jit(sig, device=True, **self._options)(self._function)

        def along_rows(inputs: Any, outputs: Any) -> None:
            function(*[_row(array, terms) for array, terms in inputs], *[out[grid(1)] for out in outputs])

        self._loops[dtypes[:count]] = _Loop(dtypes[:count], dtypes[count:], as_arrays, jit(along_rows))

    def build_ufunc(self) -> GeneralizedUfunc:
        return GeneralizedUfunc(self._function.__name__, self._added(), self._cores)
