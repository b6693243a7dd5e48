"""Writing the body of a pickle: deciding how each function, class and module travels, and how much of it."""

from __future__ import annotations

import abc
import dataclasses
import enum
import functools
import importlib
import importlib.util
import io
import marshal
import pickle
import sys
import typing
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from types import (
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MappingProxyType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

from glkernel._api.bytecode import Uses, uses
from glkernel._api.decorated import Decorated
from glkernel._common.errors import Error
from glkernel._common.subclasses import is_named
from glkernel._compiler.frontend.captures import builtins_of
from glkernel._compiler.frontend.source import is_installed, source_of

from . import by_name, unpickling

_FUNCTION_ATTRIBUTES = ("__name__", "__qualname__", "__module__", "__doc__", "__defaults__", "__kwdefaults__")
_IN_THE_SKELETON = ("__slots__", "__module__")
_NOT_CARRIED = (
    *_IN_THE_SKELETON, "__annotations__", "__annotate_func__", "__annotations_cache__", "__orig_bases__",
    "__parameters__", "__type_params__", "__init_subclass__", "__slotnames__", "_abc_impl",
)  # fmt: skip
#: Code that uses one of these may read a module's variables without naming them.
_REFLECTIVE = frozenset("getattr hasattr vars dir globals eval attrgetter __dict__ getmembers".split())
_IMPORTS_BY_TEXT = frozenset(["import_module", "__import__", "modules"])
_SENTINELS = {
    id(value): name for name, value in vars(dataclasses).items() if type(value).__module__ == "dataclasses"
}


def write(root: object, portable: type) -> bytes:
    """How much of a class or module is needed depends on all the code that travels, so this may repeat."""
    plan = _Plan(portable)
    for needed_only in (True, False):
        while True:
            before, file = plan.size(), io.BytesIO()
            pickler = _Pickler(file, plan, needed_only)
            pickler.dump_all(root)
            if not pickler.chose or plan.size() == before:
                break
        if not pickler.chose:
            break
    pickler.dump(pickler.records)
    names = sorted(plan.needed)
    roots = [*pickler.by_name.values(), *plan.imported_by_text()]
    checked = [(root, values) for root in roots if (values := by_name.values([root], names))]
    references = [_by_module(root) if isinstance(root, ModuleType) else root for root, _ in checked]
    pickler.dump((references, names, {path: text for _, values in checked for path, text in values.items()}))
    return file.getvalue()


@dataclass
class _Plan:
    """What the passes over one object have learnt."""

    portable: type
    #: The names in the code that has to travel. What they name must travel too, or the pickle is refused.
    needed: set[str] = field(default_factory=set)
    #: Those in the rest, such as methods that nothing calls. What they name travels if it can.
    wanted: set[str] = field(default_factory=set)
    strings: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)
    #: By id, with the value, so that the id stays its own.
    tried: dict[int, tuple[object, bool]] = field(default_factory=dict)

    def size(self) -> int:
        return len(self.needed) + len(self.wanted) + len(self.variables)

    def note(self, used: Uses, needed: bool) -> None:
        self.wanted.update(used.attributes, filter(str.isidentifier, used.strings))
        self.variables.update(path[0] for path in used.globals)
        if needed:
            self.needed.update(used.attributes)
            self.strings.update(used.strings)

    def uses_any(self, names: frozenset[str]) -> bool:
        return not (names.isdisjoint(self.variables) and names.isdisjoint(self.wanted))

    def can_carry(self, value: object) -> bool:
        if id(value) not in self.tried:
            self.tried[id(value)] = value, True  # for what refers back to it
            trial = dataclasses.replace(
                self, needed=set(self.needed), wanted=set(), strings=set(), variables=set()
            )
            try:
                _Pickler(io.BytesIO(), trial, needed_only=True).dump_all(value)
            except Exception:  # which is whatever the value's own __reduce__ likes
                self.tried[id(value)] = value, False
        return self.tried[id(value)][1]

    def imported_by_text(self) -> list[ModuleType]:
        """The modules that `importlib.import_module("settings")` and the like may find, by name."""
        names = sorted(self.strings) if self.uses_any(_IMPORTS_BY_TEXT) else []
        return [sys.modules[name] for name in names if sys.modules.get(name) and name != "__main__"]


class _Step:
    """A call that is made as soon as it is loaded."""

    def __init__(self, function: Callable[..., Any], *args: Any) -> None:
        self.function, self.args = function, args

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.args


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, plan: _Plan, needed_only: bool) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.plan, self.needed_only = plan, needed_only
        #: Whether the plan decided anything.
        self.chose = False
        self.records: list[type] = []
        self.by_name: dict[int, Any] = {}
        self._scopes: dict[int, _Step] = {}
        self._wrappers: list[Decorated] = []

    def dump_all(self, root: object) -> None:
        self.dump(root)
        while self._wrappers:
            wrapper = self._wrappers.pop()
            self.dump((wrapper, wrapper._source, wrapper._options()))
        self.dump(None)

    def reducer_override(self, obj: Any) -> Any:
        kind = type(obj)
        if kind is self.plan.portable:
            return unpickling.same, (obj.function,)
        if issubclass(kind, Decorated):
            self._wrappers.append(obj)
            return unpickling.new_object, (kind,)
        if kind is FunctionType:
            return self._named(obj) if self._travels_by_name(obj) else self._function(obj)
        if issubclass(kind, ModuleType):
            return self._module(obj)
        if issubclass(kind, type):
            return self._class(obj)
        if kind is MethodType:
            return unpickling.new_method, (obj.__func__, obj.__self__)
        if kind is property:
            return property, (obj.fget, obj.fset, obj.fdel)
        if kind in (staticmethod, classmethod):
            return kind, (obj.__func__,)
        if kind is functools.cached_property:
            return kind, (obj.func,), {"attrname": obj.attrname}
        if kind is MappingProxyType:
            return unpickling.read_only, (dict(obj),)
        if kind is dataclasses.Field:  # whose annotation may be anything
            state = {name: getattr(obj, name) for name in kind.__slots__} | {"type": None}
            return unpickling.new_object, (kind,), (None, state)
        if id(obj) in _SENTINELS:
            return getattr, (dataclasses, _SENTINELS[id(obj)])
        if hasattr(kind, "cache_info") and hasattr(obj, "__wrapped__"):
            return unpickling.same, (obj.__wrapped__,)
        return NotImplemented

    def _named(self, obj: Any) -> Any:
        self.by_name[id(obj)] = obj
        return NotImplemented

    def _travels_by_name(self, function: FunctionType) -> bool:
        if not (is_installed(function.__globals__) and _is_importable(function)):
            return False
        if _is_library(function):
            return True
        # A library's decorator has wrapped the user's function, and may keep what cannot be copied.
        return not all(map(self.plan.can_carry, [*_cells(function).values(), *vars(function).values()]))

    def _scope(self, namespace: dict[str, Any]) -> _Step:
        """Stands for a module's globals, which the copies of its functions share."""
        step = _Step(unpickling.new_module, str(namespace.get("__name__")), namespace.get("__package__"))
        return self._scopes.setdefault(id(namespace), step)

    def _function(self, function: FunctionType) -> tuple[Any, ...]:
        used, namespace = uses(function.__code__), function.__globals__
        self.plan.note(used, self.needed_only)
        names = sorted({path[0] for path in used.globals})
        variables = {name: namespace[name] for name in names if name in namespace}
        if {"globals", "eval"}.intersection(names):
            variables = _variables(namespace) | variables
        attributes = {name: getattr(function, name) for name in _FUNCTION_ATTRIBUTES} | vars(function)
        text = None
        with suppress(Error):  # A pipeline's helpers only run, so they need no source.
            text = source_of(function).text
        imports = _imports(function, used)
        self.by_name |= {id(module): module for module in imports.values() if is_installed(vars(module))}
        imports = {name: module for name, module in imports.items() if not is_installed(vars(module))}
        state = variables, imports, _submodules(variables, used), _cells(function), attributes
        # The state comes after the function itself, so that the two may refer to each other.
        made_from = self._scope(namespace), _marshal(function.__code__), text
        return unpickling.new_function, made_from, state, None, None, unpickling.fill_function

    def _choose(
        self, members: dict[str, Any], is_wanted: Callable[[str], bool]
    ) -> tuple[dict[str, Any], list[str]]:
        """The members that travel, and the names of those that do not."""
        self.chose = True
        chosen = {
            name: value
            for name, value in members.items()
            if name in self.plan.needed
            or (
                (_is_special(name) or not self.needed_only) and is_wanted(name) and self.plan.can_carry(value)
            )
        }
        return chosen, [name for name in members if name not in chosen]

    def _module(self, module: ModuleType) -> tuple[Any, ...]:
        if is_installed(vars(module)):
            self._named(module)
            return importlib.import_module, (module.__name__,)
        everything = self.plan.uses_any(_REFLECTIVE)
        state = self._choose(
            _variables(vars(module)), lambda name: everything or name in self.plan.wanted or _is_special(name)
        )
        return unpickling.same, (self._scope(vars(module)),), state, None, None, unpickling.fill_module

    def _class(self, cls: type) -> Any:
        if cls.__module__ == "builtins":
            return NotImplemented
        if _is_importable(cls) and (_is_library(cls) or not _can_copy(cls)):
            return self._named(cls)
        members = {
            name: value
            for name, value in vars(cls).items()
            if name not in _NOT_CARRIED and not isinstance(value, MemberDescriptorType | GetSetDescriptorType)
        }
        steps = []
        if isinstance(cls, enum.EnumMeta):
            named: dict[str, Any] = dict(cls.__members__)
            members = {
                name: v for name, v in members.items() if _is_users_in_enum(name, v) and name not in named
            }
            values = {name: member._value_ for name, member in named.items()}
            made: tuple[Any, ...] = unpickling.new_enum, (cls.__name__, cls.__bases__, values)
            for name, member in named.items():
                own = {key: value for key, value in vars(member).items() if _is_users_in_enum(key, value)}
                steps.append(_Step(unpickling.fill_member, cls, name, own))
        elif _is_copyable_metaclass(type(cls)):
            skeleton = {name: vars(cls)[name] for name in _IN_THE_SKELETON if name in vars(cls)}
            skeleton["__qualname__"] = cls.__qualname__
            bases = tuple(base for base in cls.__bases__ if base is not typing.Generic)
            made = unpickling.new_class, (type(cls), cls.__name__, bases, skeleton)
            if bases != cls.__bases__:  # whose subscripts mean nothing when the code runs
                members.setdefault("__class_getitem__", classmethod(_unsubscripted))
        else:
            return NotImplemented
        if is_named(cls):
            self.records.append(cls)
        chosen, left = self._choose(members, lambda _: True)
        chosen |= {name: unpickling.LeftBehind(f"{cls.__qualname__}.{name}") for name in left}
        # Methods first, since the other attributes may hold instances, which need them to be loaded.
        order = sorted(chosen, key=lambda name: not hasattr(type(chosen[name]), "__get__"))
        steps += [_Step(unpickling.set_class_attribute, cls, name, chosen[name]) for name in order]
        return *made, steps, None, None, unpickling.done


def _unsubscripted(cls: type, _: object) -> type:
    return cls


def _marshal(code: CodeType) -> bytes:
    """Version 2 gives the same bytes for the same code, but has no form for Python 3.14's constant slices."""
    try:
        return marshal.dumps(code, 2)
    except ValueError:
        return marshal.dumps(code)


def _cells(function: FunctionType) -> dict[int, Any]:
    cells = {}
    for position, cell in enumerate(function.__closure__ or ()):
        with suppress(ValueError):
            cells[position] = cell.cell_contents
    return cells


def _variables(namespace: dict[str, Any]) -> dict[str, Any]:
    """Those of a module that the user made."""
    return {
        name: value
        for name, value in namespace.items()
        if name.isidentifier() and (not _is_special(name) or name in ("__getattr__", "__version__"))
    }


def _imports(function: FunctionType, used: Uses) -> dict[str, ModuleType]:
    """The modules that its import statements give, and their packages. A library is not loaded for this."""
    found: dict[str, ModuleType] = {}
    importer = builtins_of(function).get("__import__")
    for name, names, level in used.imports:
        with suppress(ImportError):  # which the worker will meet too
            full = unpickling.absolute_name(name, function.__globals__, level)
            known = getattr(importer, "modules", {})
            if full not in known:
                if full not in sys.modules and _would_be_library(full.partition(".")[0]):
                    continue
                __import__(full, fromlist=names or ())
                known = sys.modules
            found |= {key: known[key] for key in (full, full.partition(".")[0])}
    return found


def _would_be_library(package: str) -> bool:
    if package in sys.modules:
        return is_installed(vars(sys.modules[package]))
    spec = importlib.util.find_spec(package)
    return spec is None or is_installed(
        {"__name__": package, "__file__": spec.origin if spec.has_location else None}
    )


def _submodules(variables: dict[str, Any], used: Uses) -> list[ModuleType]:
    """Those that the function may name, as in `xml.dom`, which importing `xml` alone does not load."""
    packages = [value for value in variables.values() if isinstance(value, ModuleType)]
    found = (
        sys.modules.get(f"{package.__name__}.{name}") for package in packages for name in used.attributes
    )
    return [module for module in found if module and is_installed(vars(module))]


def _by_module(module: ModuleType) -> _Step:
    return _Step(importlib.import_module, module.__name__)


def _is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def _is_users_in_enum(name: str, value: object) -> bool:
    if _is_special(name):
        return name != "__new__" and type(value) is FunctionType and not is_installed(value.__globals__)
    return not (name.startswith("_") and name.endswith("_"))


def _is_importable(obj: Any) -> bool:
    found: Any = None if obj.__module__ == "__main__" else sys.modules.get(obj.__module__)
    for name in obj.__qualname__.split("."):
        found = getattr(found, name, None)
    return found is obj


def _is_library(importable: Any) -> bool:
    return is_installed(vars(sys.modules[importable.__module__]))


def _is_copyable_metaclass(metaclass: type) -> bool:
    libraries = [base for base in metaclass.__mro__ if _is_importable(base) and _is_library(base)]
    return set(libraries) <= {object, type, abc.ABCMeta}


def _can_copy(cls: type) -> bool:
    """Not if making it would run a library's hook. An exception stays itself, for the worker to catch."""
    if not _is_copyable_metaclass(type(cls)) or issubclass(cls, BaseException):
        return False
    if not cls.__flags__ & 1 << 9 or isinstance(vars(cls).get("__new__"), type(len)):  # written in C
        return False
    libraries = [base for base in cls.__mro__ if _is_importable(base) and _is_library(base)]
    return all(
        base in (object, typing.Generic) or "__init_subclass__" not in vars(base) for base in libraries
    )
