"""`ndarray`: a view of a storage, which holds one node after another as it is written to."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from glkernel._api.array import Array, assign, contents, extents, recorder, unwrap, wrap
from glkernel._api.device import Device
from glkernel._api.methods import Dispatch, namespace
from glkernel._common.errors import CompileError

from . import _graph as graph
from ._fusion import evaluate
from ._nodes import SCALAR, DType, LazyNode, Shape, load, size_of
from ._steps import ComplexPart, Reshape, ViewStep, strides_after, through, written
from ._views import IndexMap

_DLPACK_CPU = (1, 0)


class SharedStorage:
    """The elements that an array and its views share. `owner` is the recorder under which it was made."""

    __slots__ = ("node", "owner")

    def __init__(self, node: LazyNode) -> None:
        self.node, self.owner = node, recorder.get()

    def read(self) -> LazyNode:
        recording = recorder.get()
        if recording is self.owner:
            return self.node
        if self.owner is not None:
            raise CompileError(
                f"this array was kept from the recording of pipeline {self.owner.name!r}, and has no "
                "contents. Return it from the pipeline instead."
            )
        return load(contents(recording.capture(_make(self, (), self.node.shape, self.node.dtype), self)))

    def write(self, node: LazyNode) -> None:
        if (recording := recorder.get()) is not self.owner:
            recording.refuse(
                "write to an array from outside", "Pass it as an argument, or write to a .copy()."
            )
        self.node = node

    @property
    def identity(self) -> object:
        return self

    @property
    def device(self) -> Any:
        return self.node.device


class _PlainStorage(SharedStorage):
    """That of a plain `gk.Array`, which has nothing pending and so is drawn again at every write."""

    __slots__ = ("_array",)

    def __init__(self, array: Array) -> None:
        self._array = array

    def read(self) -> LazyNode:
        return load(contents(self._array))

    def write(self, node: LazyNode) -> None:
        assign(self._array, evaluate(node))

    @property
    def identity(self) -> object:
        return self._array

    @property
    def device(self) -> Any:
        return self._array.device


class ndarray(Dispatch, Array):
    """An array of `glkernel.numpy`. Its elements are computed when something first needs them.

    Slices, transposes and reshapes are views, as in numpy. numpy's own functions keep it on the device, or
    raise. `np.asarray(x)` downloads it.
    """

    __slots__ = ("_dtype", "_is_scalar", "_is_writable", "_number", "_seen", "_shape", "_steps", "_storage")
    _dtype: DType
    _shape: Shape
    _storage: SharedStorage
    _steps: tuple[ViewStep, ...]
    #: The storage's node when it was last read, and this view of that.
    _seen: tuple[LazyNode, LazyNode] | None
    #: Whether numpy would have made a scalar, which `+=` replaces and does not change.
    _is_scalar: bool
    _is_writable: bool
    #: If it was computed from Python's numbers alone: its node then, and the number that this stands for.
    _number: tuple[LazyNode, complex] | None
    _is_lazy = True

    def __init__(self, shape: Any, dtype: Any = None) -> None:
        """As `empty`."""
        self._become(namespace().empty(shape, dtype))

    def _become(self, other: ndarray) -> None:
        for name in ndarray.__slots__:
            setattr(self, name, getattr(other, name))

    @property
    def shape(self) -> Shape:
        """The length of each axis."""
        return self._shape

    @shape.setter
    def shape(self, shape: Any) -> None:
        self._become(namespace().reshape(self, shape, copy=False))

    @property
    def dtype(self) -> DType:
        """The type of its elements."""
        return self._dtype

    @property
    def _device(self) -> Device:  # type: ignore[override]
        device: Device = self._storage.device
        return device

    @property
    def _resident(self) -> Any:
        return unwrap(self._contents())

    @_resident.setter
    def _resident(self, data: Any) -> None:
        self._assign(wrap(data))

    def _contents(self) -> Array:
        return evaluate(read(self))

    def _assign(self, contents: Array) -> None:
        write(self, load(contents))

    def reshape(self, *shape: Any, **options: Any) -> ndarray:
        """The same elements in another shape: a view wherever numpy's is."""
        reshaped: ndarray = namespace().reshape(self, tuple(extents(shape)), **options)
        return reshaped

    def __iter__(self) -> Iterator[Any]:
        if not self._shape:
            raise TypeError("iteration over a 0-d array")
        if len(self._shape) > 1 or recorder.get() is not None:
            return (self[row] for row in range(self._shape[0]))
        return self._elements()

    def _elements(self) -> Iterator[ndarray]:
        """One download serves them all, where each would otherwise take a draw and a download."""
        data, values = None, []
        for position in range(self._shape[0]):
            if data is not (data := self._resident):
                values = data.numpy().tolist()
            yield result(graph.scalar(values[position], self._dtype, (), self._device))

    def numpy(self, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """Download it, computing whatever is pending.

        Returns a new numpy array, or else `out`, which must have this shape and dtype.
        """
        if out is None and not self._shape and recorder.get() is None:
            if (form := read(self).form)[0] == SCALAR:
                return np.array(form[3][0], self._dtype)
        return super().numpy(out)

    def __contains__(self, value: object) -> bool:
        return bool((self == value).any())

    def __hash__(self) -> int:
        """A scalar is a key by its value, as numpy's are: `set(labels)`, `names[x.argmax()]`."""
        if self._is_scalar and (value := self.item()) == value:
            return hash(value)
        return object.__hash__(self)

    def __round__(self, digits: int | None = None) -> Any:
        if self._shape:
            raise TypeError("round() takes a scalar; use .round() for an array")
        return round(self.item()) if digits is None else self.round(digits)

    def __copy__(self, memo: object = None) -> ndarray:
        return array_of(read(self))

    __deepcopy__ = __copy__

    def __reduce__(self) -> tuple[Any, ...]:
        return namespace().asarray, (self.numpy(),)

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: Any = None,
        dl_device: Any = None,
        copy: bool | None = None,
    ) -> Any:
        if copy is False:
            raise BufferError("a texture cannot be shared through DLPack, only copied to the host")
        options = {"stream": stream, "max_version": max_version, "dl_device": dl_device, "copy": copy}
        # Before numpy 2.1 there is only `stream`.
        return self.numpy().__dlpack__(**{name: x for name, x in options.items() if x is not None})

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU

    def __repr__(self) -> str:
        return f"glkernel.numpy.ndarray(shape={self._shape}, dtype={self._dtype})"

    def __str__(self) -> str:
        return str(self.numpy()) if self._is_shown() else repr(self)

    def __format__(self, specification: str) -> str:
        return format(self.numpy(), specification) if specification else str(self)

    _repr_pretty_ = Array._repr_pretty_  # IPython looks no further than the class that has `__repr__`.

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name) or hasattr(ndarray, name):
            raise AttributeError(f"'glkernel.numpy.ndarray' object has no attribute {name!r}")
        lacking(f"ndarray.{name}", AttributeError)


def lacking(what: str, error: type[Exception] = TypeError) -> NoReturn:
    raise error(
        f"glkernel.numpy has no {what}. To use numpy's on the CPU, download the array with np.asarray(x)."
    )


def absent(module: ModuleType, prefix: str = "") -> Callable[[str], Any]:
    """The `__getattr__` for our counterpart of one of numpy's modules."""

    def refuse(name: str) -> NoReturn:
        if name.startswith("_") or name not in vars(module):
            raise AttributeError(f"module 'glkernel.{module.__name__}' has no attribute {name!r}")
        lacking(prefix + name, AttributeError)

    return refuse


def _make(storage: SharedStorage, steps: tuple[ViewStep, ...], shape: Shape, dtype: DType) -> ndarray:
    array = ndarray.__new__(ndarray)
    array._storage, array._steps, array._shape, array._dtype = storage, steps, shape, dtype
    array._seen, array._is_scalar, array._is_writable, array._number = None, False, True, None
    return array


def array_of(node: LazyNode) -> ndarray:
    """A new array with this value."""
    if node.device is None:
        node = graph.moved(node, graph.device_for())
    return _make(SharedStorage(node), (), node.shape, node.dtype)


def result(node: LazyNode) -> ndarray:
    """As `array_of`, where numpy gives a scalar for a 0-d result."""
    array = array_of(node)
    array._is_scalar = not node.shape
    return array


def weak(number: complex, dtype: DType) -> ndarray:
    """A scalar of a default dtype that still yields to other arrays, with all its digits, as Python's do."""
    array = result(graph.scalar(dtype.type(number).item(), dtype))
    array._number = array._storage.node, number
    return array


def plain_number(value: Any) -> Any:
    """The number that a `weak` scalar stands for. Any other value is itself."""
    if type(value) is ndarray and value._number and value._number[0] is value._storage.node:
        return value._number[1] if recorder.get() is value._storage.owner else value
    return value


def adopt(array: Array) -> ndarray:
    """A new array with the present contents of another, such as a launch's result."""
    return result(read(array))


def alias(array: Array) -> ndarray:
    """Any kind of array as an `ndarray` that shares its elements."""
    if type(array) is ndarray:
        return array
    storage = _PlainStorage(array)
    made = _make(storage, (), array.shape, storage.read().dtype)
    made._is_scalar = not array.shape
    return made


def alias_like(array: Array, model: Array) -> ndarray:
    """An `alias` that is a scalar only if `model` is, for a pipeline's stand-in for that."""
    made = alias(array)
    made._is_scalar = is_scalar(model)
    return made


def view_of(array: Array, step: ViewStep, is_writable: bool = True) -> ndarray:
    base = alias(array)
    steps, dtype = base._steps, base._dtype
    if isinstance(step, ComplexPart):
        shape, dtype = base._shape, np.finfo(dtype).dtype
    else:
        shape = step.shape
    if steps and type(steps[-1]) is type(step):
        *earlier, last = steps
        steps, step = tuple(earlier), step.after(last) if isinstance(step, IndexMap) else step  # type: ignore[arg-type]
    made = _make(base._storage, (*steps, step), shape, dtype)
    made._is_writable = is_writable and base._is_writable
    return made


def read(array: Array) -> LazyNode:
    """Its present value."""
    if type(array) is not ndarray:
        return load(contents(array))
    node = base = array._storage.read()
    if array._steps:
        if (seen := array._seen) and seen[0] is base:
            return seen[1]
        for step in array._steps:
            node = through(node, step)
        array._seen = base, node
    return node


def write(array: Array, node: LazyNode) -> None:
    """Replace all of its elements. `node` has its shape and dtype."""
    target = alias(array)
    if not target._is_writable:
        raise ValueError("assignment destination is read-only")
    old = target._storage.read()
    target._seen = None
    target._storage.write(graph.moved(written(old, target._steps, node), old.device))


def is_scalar(array: Array) -> bool:
    return array._is_scalar if type(array) is ndarray else not array.shape


def share_storage(a: object, b: object) -> bool:
    """Whether a write to one might change the other."""
    return _identity(a) is _identity(b)


def _identity(array: object) -> object:
    return array._storage.identity if type(array) is ndarray else array


def taken_apart(array: Array) -> tuple[ndarray, object, bool, tuple[ViewStep, ...]]:
    """The whole array that it shows, the identity of that, whether it is writable, and its steps."""
    view = alias(array)
    node = view._storage.read()
    return _make(view._storage, (), node.shape, node.dtype), _identity(view), view._is_writable, view._steps


def is_same_view(a: ndarray, b: object) -> bool:
    return type(b) is ndarray and share_storage(a, b) and a._steps == b._steps


def reshapes_in_place(array: Array, shape: Shape) -> bool:
    """Whether numpy could give this view that shape without a copy."""
    base = alias(array)
    return not base._steps or _strides_as(base, shape) is not None


def is_contiguous(array: ndarray) -> bool:
    """Whether numpy would have its elements next to each other, and in order."""
    size = size_of(array.shape)
    if not array._steps or size < 2:
        return True
    return ComplexPart not in map(type, array._steps) and _strides_as(array, (size,)) == [1]


def _strides_as(array: ndarray, shape: Shape) -> Sequence[int] | None:
    return strides_after(array._storage.read().shape, (*array._steps, Reshape(shape)))
