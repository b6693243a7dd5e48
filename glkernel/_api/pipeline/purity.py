"""The library code and values that a pipeline may use without its recording going stale.

Whatever is not listed here is examined like the user's own code, or else counts as changed.
"""

from __future__ import annotations

import abc
import builtins
import cmath
import collections
import enum
import functools
import itertools
import math
import operator
import types
import typing
from typing import Any

import numpy as np

from glkernel._api.array import Array
from glkernel._api.device import Device
from glkernel._api.methods import Stateless
from glkernel._common.intrinsics import thread

SCALARS = (bool, int, float, complex, str, bytes)
SEQUENCES = (tuple, list, set, frozenset, collections.deque)
#: Classes whose methods read only the instance's items, or its attributes.
BASES = frozenset([
    object, type, *SCALARS, *SEQUENCES, dict, collections.OrderedDict, types.SimpleNamespace, abc.ABC,
    abc.ABCMeta, typing.Generic, *(value for value in vars(enum).values() if isinstance(value, type)),
])  # fmt: skip
#: Modules whose classes' special methods read only the instance. Their other methods may read files.
VALUE_MODULES = frozenset(["argparse", "fractions", "numbers", "pathlib"])
#: What numpy asks of an object that it is given in place of an array.
ARRAY_PROTOCOL = """
    shape ndim size dtype real imag all any argmax argmin argpartition argsort astype choose clip compress
    cumprod cumsum diagonal max mean min nonzero prod ptp put ravel repeat reshape round searchsorted squeeze
    std sum swapaxes take trace transpose var
""".split()

_FIELD = type(vars(collections.namedtuple("Record", "field"))["field"])
_IMMUTABLE = frozenset([
    *SCALARS, range, type(None), type(...), type(NotImplemented), type(thread), type(np.s_), _FIELD,
    *(set(np.sctypeDict.values()) - {np.void}),
])  # fmt: skip
_BUILTINS = """
    abs all any bin bool bytes callable chr complex dict divmod enumerate filter float format frozenset hash
    hex int isinstance issubclass iter len list map max min next object oct ord pow print range repr
    reversed round set slice sorted str sum super tuple type zip
""".split()
#: These read files, settings, or attributes that no code names.
_IMPURE = frozenset(
    """
    attrgetter methodcaller load loadtxt genfromtxt fromfile fromregex memmap DataSource geterr geterrcall
    getbufsize get_printoptions seterr seterrcall setbufsize array2string array_repr array_str bmat
    """.split()
)
_FUNCTIONS = (
    *(getattr(builtins, name) for name in _BUILTINS), functools.reduce, functools.partial, tuple.__new__,
    types.SimpleNamespace, collections.deque, collections.OrderedDict, collections.defaultdict,
)  # fmt: skip
_IDS = frozenset(map(id, _FUNCTIONS))
_MODULES = (math, cmath, operator, itertools, np, np.fft, np.linalg)


def is_constant(value: object) -> bool:
    """Whether a recording can see no change in it. A device array's contents are read by each replay."""
    return type(value) in _IMMUTABLE or issubclass(type(value), Array | Device | Stateless | np.dtype)


def is_exception(cls: type) -> bool:
    """Whether it is one of Python's own."""
    return issubclass(cls, BaseException) and cls.__module__ == "builtins"


def is_pure(value: Any) -> bool:
    """Whether it is a function or a class whose results follow from its arguments."""
    kind = type(value)
    if id(value) in _IDS:
        return True
    if kind in (types.WrapperDescriptorType, types.MethodDescriptorType):
        return value.__objclass__ in BASES and value.__name__ not in ("__getattribute__", "format")
    if kind is types.FunctionType:
        home = str(value.__globals__.get("__name__"))
        if home in ("collections", "enum") or home.partition(".")[0] == "glkernel":
            return True
    elif issubclass(kind, type):
        if str(value.__module__).partition(".")[0] == "glkernel":
            return True
        if is_exception(value):
            return True
    elif kind not in (types.BuiltinFunctionType, np.ufunc, type(np.sum)):
        return False
    return id(value) in _library()


@functools.cache
def _library() -> dict[int, object]:
    return {
        id(value): value
        for module in _MODULES
        for name, value in vars(module).items()
        if callable(value) and not name.startswith("_") and name not in _IMPURE and _is_from(value, module)
    }


def _is_from(value: Any, module: types.ModuleType) -> bool:
    """As opposed to a replacement that the user has patched in."""
    home = value.__globals__.get("__name__") if isinstance(value, types.FunctionType) else module.__name__
    return str(home).partition(".")[0] == module.__name__.partition(".")[0]
