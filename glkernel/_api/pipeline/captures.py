"""Proving that a pipeline's Python would do again what it did.

The proof is a walk over all that the function can reach. It holds if every step is to something whose
state can be compared: plain data, an object or class written in Python, or a function that is either
known to be pure or reads only what its bytecode names. Anything else leaves the pipeline unproved.
"""

from __future__ import annotations

import enum
import functools
import operator
from argparse import Namespace
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from types import (
    BuiltinMethodType,
    DynamicClassAttribute,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from glkernel._api.bytecode import Path, uses
from glkernel._api.decorated import Launchable
from glkernel._compiler.frontend.captures import MISSING, Captures, builtins_of, same
from glkernel._compiler.frontend.source import is_installed

from . import purity

#: What Python reads with no code naming it, besides special methods: for `**` and for an enum's members.
_IMPLICIT = ("keys", "_value_", "_name_", "_missing_")
_CONSTRUCTORS = ("__init__", "__new__")
#: Special names that count only if some code names them, or does what calls them.
_ON_DEMAND = frozenset([*_CONSTRUCTORS, "__setattr__", "__delattr__", "__post_init__"])
#: Special names that only reflection, copying and the making of classes use.
_METADATA = frozenset(
    f"__{name}__"
    for name in """
    abstractmethods annotate annotate_func annotations annotations_cache classcell classdictcell copy
    dataclass_fields dataclass_params deepcopy del dict doc firstlineno getnewargs getstate glkernel_methods
    glkernel_records init_subclass match_args module objclass orig_bases orig_class parameters reduce
    reduce_ex replace setstate signature slotnames slots static_attributes type_params weakref
    """.split()
)
#: Attributes that lead to state which no code names. So do special names, other than the harmless.
_REFLECTIVE = frozenset(["format", "format_map", "mro", "gi_frame", "cr_frame", "ag_frame", "base", "ctypes"])
_HARMLESS = _ON_DEMAND | {"__class__", "__name__", "__qualname__"}
_HEAP_TYPE = 1 << 9


class Watch:
    """All that `roots` can reach, as it is now."""

    def __init__(self, *roots: object) -> None:
        walk = _Walk(roots)
        #: Whether what was compared is all that could be read.
        self.complete = walk.complete
        #: Whether the code could tell a stand-in from a number, by `is True` or by `type()`.
        self.singles_out_bools, self.asks_types = walk.singles_out_bools, walk.asks_types
        self.unchanged = walk.captures.unchanged


class _Walk:
    def __init__(self, roots: Iterable[object]) -> None:
        self.captures = Captures(_identical)
        self.complete, self.singles_out_bools, self.asks_types = True, False, False
        self._names: dict[str, None] = dict.fromkeys(_IMPLICIT)
        #: Whether `getattr` may ask for any name, and the strings that it may be given.
        self._any_name, self._strings = False, set[str]()
        self._seen: dict[int, object] = {}
        self._classes: set[int] = set()
        #: The attributes of each object and class, and those of them that nothing has named so far.
        self._owners: list[tuple[Mapping[str, Any], list[str]]] = []
        self._pending = list(roots)
        self._package = _package(self._pending[0])  # which is followed even if it is installed
        while self._pending:
            while self._pending:
                try:
                    self._visit(self._pending.pop())
                except Exception:  # An object may answer any question with an error.
                    self.complete = False
            for owner in list(self._owners):
                self._attributes(*owner)
        if self._any_name:
            self.complete &= all(map(_is_plain_name, self._strings))
        for namespace, _ in self._owners:
            absent = frozenset(self._names).difference(namespace)
            if isinstance(namespace, dict) and not self._any_name:
                self.captures.watch(partial(_lacks, namespace, absent))
            else:  # A class may also gain a special method.
                self.captures.items(namespace)

    def _name(self, names: Iterable[str]) -> None:
        self._names |= dict.fromkeys(names)

    def _visit(self, value: Any) -> None:
        if purity.is_constant(value) or value is MISSING or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        kind = type(value)
        if value is getattr or value is hasattr:
            self._any_name = True
            self._name(_ON_DEMAND)
        elif purity.is_pure(value):
            self._pure(value)
        elif kind is FunctionType:
            self._function(value)
        elif kind is MethodType or (kind is BuiltinMethodType and _is_data(value.__self__)):
            self._pending += getattr(value, "__func__", None), value.__self__
            self.complete &= kind is MethodType or _is_plain_name(value.__name__)
        elif kind is partial:
            self._pending += value.func, value.args, value.keywords
            self._namespace(value)
        elif kind is property or kind.__module__ == "enum" and issubclass(kind, DynamicClassAttribute):
            self._pending += value.fget, value.fset, value.fdel
        elif kind in (classmethod, staticmethod):
            self._pending.append(value.__func__)
            self._name(_CONSTRUCTORS if kind is classmethod else ())
        elif kind is functools.cached_property:
            self._pending.append(value.func)
        elif kind is slice:
            self._pending += value.start, value.stop, value.step
        elif kind is np.ndarray:
            self.complete &= not value.dtype.hasobject
            self.captures.watch(lambda: (value.shape, value.dtype, value.tobytes()))
        elif kind is ModuleType and value.__name__.startswith("glkernel."):
            self._namespace(value, getattr(value, "__all__", ()).__contains__)
        elif kind is ModuleType:
            self._namespace(value, lambda name: name == "__getattr__" or not _is_special(name))
        elif issubclass(kind, Launchable):
            self._pending.append(value._host_code)
            self._namespace(value, lambda name: not name.startswith("_"))
        elif issubclass(kind, type):
            self._name(_CONSTRUCTORS)
            self._class(value)
        elif kind is not MemberDescriptorType:  # A slot is read from each instance.
            self._instance(value)

    def _pure(self, function: Any) -> None:
        if function is type:
            self._name(_CONSTRUCTORS)
        elif isinstance(function, np.ufunc):
            self._name([function.__name__])
        elif _package(function) == "numpy":
            self._name(purity.ARRAY_PROTOCOL)

    def _function(self, function: FunctionType) -> None:
        if is_installed(function.__globals__) and _package(function) != self._package:
            # The repr of a dataclass is wrapped in a guard against recursion.
            self.complete &= function.__globals__["__name__"] in ("dataclasses", "reprlib")
            self.complete &= function.__name__ == "__repr__"
            self._pending.append(vars(function).get("__wrapped__"))
            return
        captures, code = self.captures, function.__code__
        captures.function(function)
        self._pending += [captures.attribute(function, name) for name in ("__defaults__", "__kwdefaults__")]
        self._namespace(function)
        used = uses(code)
        self.complete &= used.complete and all(map(_is_plain_name, used.attributes))
        self.singles_out_bools |= used.singles_out_bools
        self.asks_types |= used.asks_types
        self._name(used.attributes)
        self._strings.update(used.strings)
        if "__class__" in used.attributes and (used.calls or not _is_special(code.co_name)):
            self._name(_CONSTRUCTORS)
        for path in used.globals:
            value = captures.variable(function.__globals__, path[0])
            if value is MISSING:
                value = captures.variable(builtins_of(function), path[0])
            self._follow(value, path[1:])
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        # Every cell that is there is used, or Python has a way to use one that is not known here.
        self.complete &= cells.keys() - {"__class__"} <= {path[0] for path in used.cells}
        paths = [*used.cells, *[("__class__",)] * ("__class__" in cells)]  # which `super()` reads
        for path in paths:
            value = captures.cell(cells[path[0]])
            self.complete &= value is not MISSING
            self._follow(value, path[1:])

    def _follow(self, value: Any, path: Path) -> None:
        """A module that is not passed around is asked for nothing but its path."""
        while type(value) is ModuleType and path:
            if value.__name__ == "glkernel":  # which loads its names on first use
                getattr(value, path[0], None)
            value, path = self.captures.variable(vars(value), path[0]), path[1:]
            self.complete &= value is not MISSING
        if not (type(value) is list and path == ("append",)):  # which reads nothing
            self._pending.append(value)

    def _instance(self, value: Any) -> None:
        kind = type(value)
        self.complete &= not issubclass(kind, BaseException)
        # Our own methods are not walked, so what they read of a CUDA array or the like is unknown.
        self.complete &= all(_package(base) != "glkernel" for base in kind.__mro__)
        if not self._class(kind):
            return
        captures = self.captures
        if kind not in purity.BASES:
            captures.watch(partial(type, value))
        if issubclass(kind, dict):
            mapping: Any = OrderedDict if issubclass(kind, OrderedDict) else dict
            self._pending += captures.watch(lambda: (*mapping.keys(value), *mapping.values(value)))
        for base in purity.SEQUENCES:
            if issubclass(kind, base):
                read = partial(_items, base, value)
                self._pending += read() if base in (tuple, frozenset) else captures.watch(read)
        if issubclass(kind, SimpleNamespace | Namespace):  # whose == and repr read every attribute
            self._pending.append(vars(value))
        elif kind.__dictoffset__:
            self._namespace(value)
        for cls in kind.__mro__:
            for slot in vars(cls).values() if cls not in purity.BASES else ():
                if type(slot) is MemberDescriptorType:
                    self._pending.append(captures.watch(partial(_slot, slot, value)))

    def _class(self, cls: type) -> bool:
        """Whether it is written in Python, so that its instances have no state but what can be read."""
        bases = [base for base in cls.__mro__ if base not in purity.BASES and not purity.is_exception(base)]
        if not all(base.__flags__ & _HEAP_TYPE and not _has_native_constructor(base) for base in bases):
            self.complete = False
            return False
        for base in bases:
            if id(base) not in self._classes:
                self._classes.add(id(base))
                self.captures.attribute(base, "__mro__")
                trusted = _package(base) in purity.VALUE_MODULES
                self._owners.append((vars(base), [n for n in vars(base) if not (trusted and _is_special(n))]))
                self._class(type(base))
                if isinstance(base, enum.EnumMeta):
                    self._pending += base.__members__.values()
        return True

    def _namespace(self, owner: object, counts: Callable[[str], bool] = bool) -> None:
        namespace = self.captures.watch(partial(object.__getattribute__, owner, "__dict__"))
        names = [name for name in namespace if isinstance(name, str) and counts(name)]
        self._owners.append((namespace, names))

    def _attributes(self, namespace: Mapping[str, Any], unnamed: list[str]) -> None:
        for name in list(unnamed):
            implicit = (
                name not in _ON_DEMAND and name not in _METADATA if _is_special(name) else self._any_name
            )
            if implicit or name in self._names:
                unnamed.remove(name)
                self._pending.append(self.captures.watch(partial(namespace.get, name, MISSING)))


def _identical(a: Any, b: Any) -> bool:
    """Stricter than for a kernel: Python can tell a list from an equal one."""
    if type(a) is tuple is type(b):
        return len(a) == len(b) and (all(map(operator.is_, a, b)) or all(map(_identical, a, b)))
    return a is b or (type(a) in purity.SCALARS and same(a, b))


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _is_plain_name(name: str) -> bool:
    return name in _HARMLESS if _is_special(name) else name not in _REFLECTIVE


def _is_data(value: object) -> bool:
    return type(value) in purity.BASES or type(value) is np.ndarray


def _has_native_constructor(cls: type) -> bool:
    return type(vars(cls).get("__new__")) is BuiltinMethodType


def _package(function: Any) -> str:
    module = getattr(function, "__globals__", {}).get("__name__") or getattr(function, "__module__", "")
    return str(module).partition(".")[0]


def _lacks(namespace: dict[str, Any], names: frozenset[str]) -> bool:
    return namespace.keys().isdisjoint(names)


def _items(base: Any, container: object) -> tuple[Any, ...]:
    return tuple(base.__iter__(container))


def _slot(slot: MemberDescriptorType, instance: object) -> Any:
    try:
        return slot.__get__(instance)
    except AttributeError:
        return MISSING
