"""The functions that a pickle of a kernel calls to rebuild it. Stored pickles name them.

All that they build is new: none of them changes a module or a class of the process that loads.
"""

from __future__ import annotations

import abc
import builtins
import importlib
import importlib.util
import marshal
import pickle
from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from types import CellType, FunctionType, MappingProxyType, MethodType, ModuleType
from typing import Any, NoReturn

from glkernel._compiler.frontend.source import TEXTS

#: On a loaded function: the copies of named tuples' classes by module and name, which its arguments take on.
RECORDS = "__glkernel_records__"


class LeftBehind:
    """In place of a class's attribute that could not be pickled, and that no code was seen to name."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type | None = None) -> NoReturn:
        raise pickle.UnpicklingError(f"{self.name} could not be pickled, so this copy is without it")


class Importer:
    """The `__import__` of a copied module, which finds the copies of the user's other modules first."""

    def __init__(self) -> None:
        self.modules: dict[str, ModuleType] = {}

    def __call__(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> ModuleType:
        full = absolute_name(name, globals, level)
        if full not in self.modules or isinstance(fromlist, list):  # A list is from C, which ignores this.
            return builtins.__import__(name, globals, locals, fromlist, level)
        return self.modules[full if fromlist else full.partition(".")[0]]


def absolute_name(name: str, namespace: dict[str, Any], level: int) -> str:
    return importlib.util.resolve_name("." * level + name, namespace.get("__package__")) if level else name


def same(obj: Any) -> Any:
    return obj


def read_only(mapping: dict[Any, Any]) -> Any:
    return MappingProxyType(mapping)


def new_method(function: Any, instance: object) -> MethodType:
    return MethodType(function, instance)


def new_object(cls: type) -> object:
    return object.__new__(cls)


def new_module(name: str, package: str | None) -> ModuleType:
    module = ModuleType(name)
    vars(module).update(__package__=package, __builtins__={**vars(builtins), "__import__": Importer()})
    return module


def fill_module(module: ModuleType, state: tuple[dict[str, Any], list[str]]) -> None:
    values, left = state
    vars(module).update(values)
    if left:
        fallback = vars(module).get("__getattr__")
        vars(module)["__getattr__"] = partial(_left_behind, module.__name__, left, fallback)


def _left_behind(module: str, left: list[str], fallback: Any, name: str) -> Any:
    if name in left:
        raise pickle.UnpicklingError(
            f"module {module!r} was pickled without {name!r}: no code names it, or it cannot be pickled"
        )
    if fallback is None:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return fallback(name)


def new_function(module: ModuleType, marshalled: bytes, text: str | None = None) -> FunctionType:
    code = marshal.loads(marshalled)
    function = FunctionType(code, vars(module), None, None, tuple(CellType() for _ in code.co_freevars))
    _keep_text(function, text)
    return function


def fill_function(function: FunctionType, state: tuple[Any, ...]) -> None:
    variables, imports, _, cells, attributes = state
    function.__globals__.update(variables)
    if imports:
        function.__globals__["__builtins__"]["__import__"].modules.update(imports)
    for position, value in cells.items():
        (function.__closure__ or ())[position].cell_contents = value
    for name, value in attributes.items():
        setattr(function, name, value)


def _keep_text(function: FunctionType, text: str | None) -> None:
    if text is not None:
        texts, file = function.__globals__.setdefault(TEXTS, {}), function.__code__.co_filename
        texts[file] = tuple(dict.fromkeys([*texts.get(file, ()), text]))


def new_class(metaclass: Any, name: str, bases: tuple[type, ...], namespace: dict[str, Any]) -> Any:
    """A user's metaclass has had its say, and its work is in the attributes."""
    make: Any = abc.ABCMeta if issubclass(metaclass, abc.ABCMeta) else type
    return make.__new__(metaclass, name, bases, namespace)


def new_enum(name: str, bases: tuple[Any, ...], members: dict[str, Any]) -> Any:
    return bases[-1](name, members, type=bases[0] if len(bases) > 1 else None)


def set_class_attribute(cls: type, name: str, value: Any) -> None:
    type.__setattr__(cls, name, value)


def fill_member(cls: Any, name: str, attributes: dict[str, Any]) -> None:
    vars(cls.__members__[name]).update(attributes)


def done(obj: object, steps: Iterable[None]) -> None:
    """The steps took effect as they were loaded."""


def format_1_module(name: str) -> ModuleType:
    module = ModuleType(name)
    vars(module)["__getattr__"] = partial(format_1_attribute, name)
    return module


def format_1_attribute(module: str, name: str) -> Any:
    """Format 1 has nothing of a module that is handed to a helper."""
    if not name.startswith("__") and module != "__main__":
        with suppress(ImportError):
            return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module {module!r} was pickled without {name!r}")


def format_1_function(function: FunctionType, state: tuple[Any, ...]) -> None:
    variables, submodules, cells, attributes, text = state
    for module, values in variables:
        vars(module).update(values)
    fill_function(function, ({}, {}, submodules, cells, attributes))
    _keep_text(function, text)


def format_1_attributes(target: Any, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        setattr(target, name, value)
