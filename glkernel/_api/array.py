"""`gk.Array`: the user's handle on an array of the runtime."""

from __future__ import annotations

import math
import operator
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextvars import ContextVar
from typing import Any, SupportsIndex, TypeGuard

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from glkernel._common.errors import LimitError
from glkernel._ir import ELEMENTS
from glkernel._launch.launcher import Launcher, Operand
from glkernel._launch.reshape import reshape
from glkernel._runtime import array as runtime
from glkernel._runtime import host

from . import outputs
from .device import Device, current_device, unwrap_device, wrap_device
from .methods import Methods, implementation

#: The recorder of a pipeline or a CUDA launch, while there is one. It gets launches, reshapes and uploads.
recorder: ContextVar[Any] = ContextVar("glkernel.recorder", default=None)
#: The values of an array with more elements are not downloaded just to be displayed.
_MOST_SHOWN = 10_000


class Array(Methods):
    """An array on a device, made by `asarray` or by a launch. Dropping it frees it.

    It has numpy's operators, indexing and methods, which return arrays of `glkernel.numpy`. Only `write`,
    assignment and a CUDA kernel's stores ever change it. If the launch that made it failed, or any launch
    that went into it, every read raises that `KernelError`.
    """

    __slots__ = ("__weakref__", "_resident", "_device", "_reshaped_from")
    #: Not `_data`, which `numpy.ma` would take for its elements.
    _resident: runtime.Array
    _device: Device
    _reshaped_from: weakref.ref[Array]
    _is_uploaded = True
    #: Whether it is an array of `glkernel.numpy`.
    _is_lazy = False

    def __init__(self) -> None:
        raise TypeError("make an Array with gk.asarray(data) or kernel.launch(...)")

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return self._resident.placement.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        """The type of its elements, which it keeps wherever it goes."""
        return host.NUMPY_DTYPES[self._resident.placement.dtype]

    @property
    def _passed_dtype(self) -> np.dtype[Any]:
        return self.dtype

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self.shape)

    @property
    def size(self) -> int:
        """The number of elements."""
        return math.prod(self.shape)

    @property
    def itemsize(self) -> int:
        """The bytes of one element, as numpy holds it."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes of all its elements, as numpy holds them."""
        return self.size * self.itemsize

    @property
    def device(self) -> Device:
        """The device that holds it."""
        return self._device

    def numpy(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Download it, waiting for the launches that make it.

        Returns a new numpy array, or else `out`, which must have this shape and dtype.
        """
        if (recording := recorder.get()) is not None:
            recording.refuse("read an array")
        if out is None:
            return self._resident.numpy()
        download_into(out, [self], False)
        return out

    def write(self, data: ArrayLike) -> None:
        """Replace the contents with `data`, which has this shape and converts to this dtype.

        Earlier launches and reshapes keep the old contents.
        """
        if (recording := recorder.get()) is not None:
            recording.refuse("write to an array")
        values = host.as_host(data, "the data")
        if values.shape != self.shape:
            raise ValueError(f"cannot write data of shape {values.shape} to an array of shape {self.shape}")
        dtype = self._resident.placement.dtype
        element = ELEMENTS[dtype]
        if values.size and values.dtype.kind not in {"f": "fiub", "c": "cfiub", "b": "b"}.get(
            element.kind, "iub"
        ):
            raise TypeError(
                f"cannot write {values.dtype} data to an array of {dtype}; convert it with .astype"
            )
        if element.kind in "iu" and dtype != "int32" and values.size and not np.can_cast(values.dtype, dtype):
            low, high = int(values.min()), int(values.max())
            if not (element.holds(low) and element.holds(high)):
                raise OverflowError(f"cannot write values from {low} to {high} to a {dtype} array")
        self._resident = runtime.upload(self._resident.device, values, "the data", dtype)

    def reshape(self, *shape: SupportsIndex | Sequence[SupportsIndex]) -> Array:
        """The same elements in another shape, as in numpy. The result is never a view to write through.

        It costs nothing if the last axis keeps its length, or both lengths are multiples of four.
        """
        if (recording := recorder.get()) is not None:
            reshaped: Array = recording.reshape(self, shape)
        else:
            new = resolve_shape(self.shape, [operator.index(extent) for extent in extents(shape)])
            reshaped = wrap(reshape(self._resident, new), self._device)
        if reshaped is not self:
            origin = self._origin()
            reshaped._reshaped_from = weakref.ref(self if origin is None else origin)
        return reshaped

    def item(self, *index: Any) -> Any:
        """Download its only element, or the one at `index`, as a Python number."""
        if not index:
            if self.size != 1:
                raise ValueError("can only convert an array of size 1 to a Python scalar")
            return self.numpy().item()
        key = index[0] if len(index) == 1 else index
        return (self if isinstance(key, tuple) else self.ravel())[key].item()

    def tolist(self) -> Any:
        """Download it as nested lists of Python numbers."""
        return self.numpy().tolist()

    def _origin(self) -> Array | None:
        """The array that this is a reshape of, for as long as someone can tell."""
        reference = getattr(self, "_reshaped_from", None)
        return reference() if reference else None

    def _contents(self) -> Array:
        if (recording := recorder.get()) is not None:
            recorded: Array = recording.array(self)
            return recorded._contents()
        return wrap(self._resident, self._device)

    def _assign(self, contents: Array) -> None:
        if (recording := recorder.get()) is not None:
            recording.refuse(
                "write to an array from outside", "Pass it as an argument, or write to a .copy()."
            )
        self._resident = contents._resident

    def _item(self, target: str) -> Any:
        if self.size != 1:
            raise TypeError(
                f"only an array of one element converts to {target}, not one of shape {self.shape}"
            )
        return self.numpy().item()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a glkernel.Array cannot become a numpy array without a copy")
        return self.numpy() if dtype is None else self.numpy().astype(dtype, copy=False)

    def __array_function__(
        self, function: Any, types: Collection[type], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> Any:
        return host.call_numpy(Array, function, types, args, kwargs)

    def __iter__(self) -> Iterator[Any]:
        # pandas takes whatever cannot be iterated over for a scalar.
        return iter(self.numpy())

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d array")
        return self.shape[0]

    def __float__(self) -> float:
        return float(self._item("a float"))

    def __complex__(self) -> complex:
        return complex(self._item("a complex number"))

    def __int__(self) -> int:
        return int(self._item("an int"))

    def __index__(self) -> int:
        if self.ndim or self.dtype.kind not in "iu":
            raise TypeError("only integer scalar arrays can be converted to a scalar index")
        return int(self)

    def __bool__(self) -> bool:
        if self.size != 1:
            raise ValueError(f"the truth value of an array of shape {self.shape} is ambiguous")
        return bool(self._item("a bool"))

    def __eq__(self, other: object) -> Any:
        # Comparing by identity would make `ops.sum(a) == 6` false without a word.
        return self.numpy() == other if isinstance(other, _COMPARABLE) else NotImplemented

    def __ne__(self, other: object) -> Any:
        return self.numpy() != other if isinstance(other, _COMPARABLE) else NotImplemented

    __hash__ = object.__hash__

    def __repr__(self) -> str:
        return f"glkernel.Array(shape={self.shape}, dtype={self.dtype})"

    def _is_shown(self) -> bool:
        return recorder.get() is None and self.size <= _MOST_SHOWN

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        """For IPython."""
        printer.text(f"{self!r}\n{self.numpy()}" if self._is_shown() else repr(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return asarray, (self.numpy(), self.dtype.name)


_COMPARABLE = (int, float, complex, list, tuple, np.generic, np.ndarray, Array)


def asarray(data: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """Upload `data` to the current device. An `Array` that is already there is returned as it is.

    The result has `dtype`, and a number outside its range is an OverflowError. Without one, an `Array` keeps
    its own; floats become float32, complex numbers complex64, and integers other than uint8 int32.
    """
    if dtype is not None and (recording := recorder.get()) is not None:
        recording.names_width = True
    return uploaded(data, dtype)


def uploaded(data: ArrayLike, dtype: DTypeLike | None) -> Array:
    """`asarray` for the package's own code, whose choice of a dtype changes nothing else in a pipeline."""
    own = host.exact_dtype(data.dtype, "the data") if is_uploaded(data) else None
    wanted = own if dtype is None else host.exact_dtype(np.dtype(dtype), "dtype")
    converts = wanted if wanted != own else None
    if (recording := recorder.get()) is not None:
        if is_lazy(data) and not converts:
            return data
        recorded: Array = recording.convert(data, converts) if converts else recording.array(data)
        return recorded
    if converts:
        data = host.converted(data, converts, "the data")
    if isinstance(data, Array) and current_device(data._device) is data._device:
        return data
    device = current_device()
    values = host.as_host(data, "the data")
    return wrap(runtime.upload(unwrap_device(device), values, "the data", wanted), device)


def is_uploaded(value: object) -> TypeGuard[Array]:
    """Whether it is an `Array` that keeps its dtype. A pipeline's stand-in for a numpy array may not be."""
    return isinstance(value, Array) and value._is_uploaded


def as_passed(data: ArrayLike) -> Array | NDArray[Any]:
    """`data` as some array in its own dtype. It raises what `asarray` does for anything but numbers."""
    return data if isinstance(data, Array) else host.as_host(data, "the data")


def passed_dtype(array: Array | NDArray[Any]) -> np.dtype[Any]:
    """Its dtype. For a pipeline's stand-in it is that of the numpy array, whatever the function sees."""
    return array._passed_dtype if isinstance(array, Array) else array.dtype


def named_dtype(dtype: DTypeLike) -> np.dtype[Any]:
    """What an operation's `dtype` argument means. Raises TypeError if no array can have it."""
    if np.dtype(dtype).kind == "f" and np.dtype(dtype).itemsize > 8:
        return np.dtype(np.float32)  # No device has a long double, so it names no width, as in a kernel.
    return host.NUMPY_DTYPES[host.exact_dtype(np.dtype(dtype), "dtype")]


def wrap(data: runtime.Array, device: Device | None = None) -> Array:
    """The user's handle on `data`. Giving its `device` saves looking that up."""
    array = Array.__new__(Array)
    array._resident, array._device = data, device or wrap_device(data.device)
    return array


def unwrap(array: Array) -> runtime.Array:
    return array._resident


def contents(array: Array) -> Array:
    """A plain handle on its present elements, which no later write to it changes."""
    return array._contents()


def assign(array: Array, contents: Array) -> None:
    """Give it the elements of a plain array that has its shape, dtype and device."""
    if array._origin() is not None:
        raise ValueError(
            "this write would not reach the gk.Array that was reshaped, whose reshape() is no view. "
            "Make a view with glkernel.numpy.reshape(array, shape), or write to a .copy()."
        )
    array._assign(contents)


def is_lazy(value: object) -> TypeGuard[Array]:
    return isinstance(value, Array) and value._is_lazy


def like(given: Iterable[object], results: tuple[Array, ...]) -> tuple[Array, ...]:
    """New plain arrays, as those of `glkernel.numpy` if one that went into them was."""
    return tuple(map(implementation("adopt"), results)) if any(map(is_lazy, given)) else results


def download_into(out: Any, arrays: Sequence[Array], is_tuple: bool) -> None:
    """Fill the user's `out` from arrays of one device."""
    results = [array._resident for array in arrays]
    targets = outputs.targets(out, [(result.shape, result.placement.dtype) for result in results], is_tuple)
    with results[0].device.hold():
        outputs.fill(targets, results)


def operands(device: Device, arrays: Sequence[Array | NDArray[Any]]) -> list[Operand]:
    """What a launch on `device` takes. Arrays of other devices are downloaded, so hold no device."""
    return [
        (a._resident if a._device is device else a.numpy()) if isinstance(a, Array) else a for a in arrays
    ]


def launch(
    launcher: Launcher,
    find_device: Callable[[], Device],
    arrays: Sequence[Array | NDArray[Any]],
    scalars: Sequence[Any],
    shape: tuple[int, ...],
) -> tuple[Array, ...]:
    """Start it, or hand it to the recorder, which may have no device."""
    if (recording := recorder.get()) is not None:
        return like(arrays, recording.launch(launcher, arrays, scalars, shape))
    device = find_device()
    made = launcher.launch(unwrap_device(device), operands(device, arrays), scalars, shape)
    return like(arrays, tuple([wrap(data, device) for data in made]))


def extents(arguments: tuple[Any, ...]) -> list[Any]:
    """The extents in `reshape(2, 3)` or `reshape((2, 3))`."""
    single = len(arguments) == 1 and isinstance(arguments[0], tuple | list | np.ndarray)
    return list(arguments[0] if single else arguments)


def resolve_shape(old: tuple[int, ...], wanted: Sequence[int]) -> tuple[int, ...]:
    """`wanted` with its -1 worked out. Raises ValueError unless it has as many elements as `old`."""
    if len(wanted) > host.MAX_ARRAY_RANK:
        raise LimitError(f"the new shape has {len(wanted)} axes, and the limit is {host.MAX_ARRAY_RANK}")
    size, known = math.prod(old), math.prod(extent for extent in wanted if extent != -1)
    new = tuple(size // known if extent == -1 and known else extent for extent in wanted)
    if wanted.count(-1) > 1 or any(extent < 0 for extent in new) or math.prod(new) != size:
        raise ValueError(f"cannot reshape an array of shape {old} into {tuple(wanted)}")
    return new
