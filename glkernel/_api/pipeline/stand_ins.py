"""What a pipeline's function gets in place of arrays while it is recorded."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from glkernel._api.array import Array, recorder
from glkernel._api.methods import Dispatch, implementation
from glkernel._common.errors import CompileError
from glkernel._ir import DType
from glkernel._runtime import host


class StandIn(Dispatch, Array):
    """An array of the recorder `owner`: it has a shape and a dtype, but no contents yet."""

    __slots__ = ("_dtype", "_reshapes", "_shape", "is_written", "owner")

    def __init__(self, owner: Any, shape: tuple[Any, ...], dtype: np.dtype[Any]) -> None:
        self.owner, self._shape, self._dtype = owner, shape, dtype
        self.is_written = False
        self._reshapes: list[weakref.ref[Array]] = []

    @property
    def shape(self) -> tuple[Any, ...]:
        return self._shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._dtype

    @property
    def _passed_dtype(self) -> np.dtype[Any]:
        return self._dtype

    def reshape(self, *shape: Any) -> Array:
        reshaped = super().reshape(*shape)
        if isinstance(origin := reshaped._origin(), StandIn):
            living = [one for one in origin._reshapes if one() is not None]
            origin._reshapes = [*living, weakref.ref(reshaped)]
        return reshaped

    def _require_no_reshapes(self) -> None:
        """Before a write, which the function's author may well expect to see in them, as in numpy."""
        if any(one() is not None for one in self._reshapes):
            raise ValueError(
                "this write would not show in an earlier reshape() of the array, which in a pipeline is no "
                "view. Make a view with glkernel.numpy.reshape(array, shape), or reshape a .copy()."
            )

    def __iter__(self) -> Iterator[Any]:
        rows: Iterator[Any] = iter(implementation("alias")(self))
        return rows

    def __getattr__(self, name: str) -> Any:
        if name not in ("_resident", "_device"):
            raise AttributeError(f"'Array' object has no attribute {name!r}")
        if name == "_device" and recorder.get() is self.owner:
            return self.owner.device
        raise CompileError(
            f"this array was kept from the recording of pipeline {self.owner.name!r}, and has no contents. "
            "Return it from the pipeline instead."
        )


class Placeholder(StandIn):
    """An array on the device, which the recording knows by its `number`."""

    __slots__ = ("held", "number")

    def __init__(self, owner: Any, number: int, shape: tuple[Any, ...], dtype: DType) -> None:
        super().__init__(owner, shape, host.NUMPY_DTYPES[dtype])
        self.number, self.held = number, dtype

    def _contents(self) -> Placeholder:
        self._device  # noqa: B018 (it raises outside the recording)
        return Placeholder(self.owner, self.number, self._shape, self.held)

    def _assign(self, contents: Array) -> None:
        if self.owner.is_constant(self):
            super()._assign(contents)
        self._require_no_reshapes()
        self.number, self.is_written = self.owner.array(contents).number, True


class HostArray(StandIn):
    """A numpy array that single precision would convert. Each kernel takes it in a dtype of its own choice.

    `upload(dtype, named)` gives it in that dtype, which is `named` if the user asked for it.
    """

    __slots__ = ("upload", "uploads")
    _is_uploaded = False

    def __init__(
        self,
        owner: Any,
        shape: tuple[Any, ...],
        dtype: np.dtype[Any],
        upload: Callable[[DType, bool], Placeholder],
    ) -> None:
        super().__init__(owner, shape, dtype)
        self.upload = upload
        self.uploads: dict[tuple[DType, bool], Placeholder] = {}

    @property
    def dtype(self) -> np.dtype[Any]:
        shown: np.dtype[Any] = self.owner.dtype(self._dtype)
        return shown

    def _contents(self) -> Placeholder:
        self._device  # noqa: B018 (it raises outside the recording)
        self.owner.names_width = True
        return self.on_device(host.exact_dtype(self._dtype, "an argument"), False)._contents()

    def _assign(self, contents: Array) -> None:
        self._require_no_reshapes()
        self.upload = lambda dtype, _: self.owner.convert(contents, dtype)
        held: Placeholder = self.owner.array(contents)
        self.uploads, self.is_written = {(held.held, False): held}, True

    def on_device(self, dtype: DType | None, named: bool) -> Placeholder:
        dtype = dtype or host.device_dtype(self._dtype)
        key = dtype, named and dtype != self._dtype.name
        if key not in self.uploads:
            self.uploads[key] = self.upload(*key)
        return self.uploads[key]

    def as_result(self) -> Placeholder:
        """Returned as it came, it keeps its dtype if the pipeline names a width and uploads it so."""
        whole = (dtype for dtype, _ in self.uploads if dtype == self._dtype.name and self.owner.names_width)
        return self.on_device(next(whole, None), False)
