"""The exceptions that glkernel raises."""

from __future__ import annotations


class Error(Exception):
    """Base of every glkernel error."""

    def __copy__(self) -> Error:
        # Dask installs a reducer for all exceptions, with which a copy would share its attributes.
        copy = BaseException.__new__(type(self), *self.args)
        vars(copy).update(vars(self))
        return copy


class CompileError(Error):
    """The kernel uses code that cannot be compiled."""


class ConstantOverflowError(CompileError, OverflowError):
    """A constant does not fit in the type of the number beside it."""


class LimitError(Error):
    """The job exceeds a stated limit, or what the device's profile allows."""


class DeviceError(Error):
    """The device is missing, closed, lost or out of memory."""


class DriverError(DeviceError):
    """The driver computes a shader wrongly, in its plainest form too."""


class MismatchError(Error, AssertionError):
    """`check` found a difference between the device and the reference."""


class PrecisionWarning(RuntimeWarning):
    """Single precision has changed an input or an answer beyond rounding."""


class KernelError(Error):
    """A thread failed. It is also the built-in exception that Python would raise.

    `filename` and `lineno` say where, and `thread` is its index. In a CUDA kernel, `thread` and
    `block` are (x, y, z); otherwise `block` is empty.
    """

    block: tuple[int, ...] = ()

    def __init__(self, message: str, filename: str = "", lineno: int = 0, thread: tuple[int, ...] = ()):
        super().__init__(message)
        self.filename = filename
        self.lineno = lineno
        self.thread = thread


class LoopLimitError(KernelError):
    """A loop could not finish."""


class KernelIndexError(KernelError, IndexError):
    pass


class KernelZeroDivisionError(KernelError, ZeroDivisionError):
    pass


class KernelOverflowError(KernelError, OverflowError):
    pass


class KernelAssertionError(KernelError, AssertionError):
    pass


class KernelValueError(KernelError, ValueError):
    pass


# Tracebacks and pickles then give the names that users know.
for _public in (Error, *Error.__subclasses__(), DriverError, LoopLimitError, PrecisionWarning):
    _public.__module__ = "glkernel"

_FAULTS: dict[str, type[KernelError]] = {
    "index": KernelIndexError,
    "zero_division": KernelZeroDivisionError,
    "overflow": KernelOverflowError,
    "assertion": KernelAssertionError,
    "value": KernelValueError,
    "loop": LoopLimitError,
    "other": KernelError,
}


def kernel_error(
    kind: str, message: str, filename: str, lineno: int, source: str, thread: tuple[int, ...]
) -> KernelError:
    """The error for a fault of `kind` in `thread`, worded alike for devices and the reference."""
    text = f'{message}\n  File "{filename}", line {lineno}, thread {thread}\n    {source.strip()}'
    if kind == "overflow" and message.endswith("a 32-bit int"):  # A check's own text is part of stored keys.
        text = f'{text.rstrip()}\nWith precision="full", ints have 64 bits.'
    return _FAULTS[kind](text.rstrip(), filename, lineno, thread)
