"""Checking what a pickle carries only by name: libraries, and classes that cannot be copied.

The sender lists the values that its code can read through them, and the receiver must find the same.
"""

from __future__ import annotations

import enum
import hashlib
import pickle
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

import numpy as np

from glkernel._api.bytecode import uses
from glkernel._compiler.frontend.source import is_installed

_DEEPEST = 8


def is_fixed(name: str) -> bool:
    """Whether a module is Python's, numpy's or ours. What those hold is no setting of the user's."""
    package = name.partition(".")[0]
    return package in ("numpy", "glkernel") or (
        package in sys.stdlib_module_names and is_installed(getattr(sys.modules.get(package), "__dict__", {}))
    )


def values(roots: Iterable[Any], names: Iterable[str]) -> dict[str, str]:
    """The plain data that code which uses `names` can reach from `roots`, as text, by its path."""
    found: dict[str, str] = {}
    wanted = sorted(names)
    for root in roots:
        home = sys.modules.get(root.__name__ if isinstance(root, ModuleType) else root.__module__)
        if home is not None and not is_fixed(home.__name__):
            label = home.__name__ if root is home else f"{home.__name__}.{root.__qualname__}"
            _Walk(home, wanted, found).run(label, root)
    return found


def require(roots: Iterable[Any], names: Iterable[str], expected: Mapping[str, str]) -> None:
    found = values(roots, names) if expected else {}
    for path, text in expected.items():
        if found.get(path, text) != text:
            raise pickle.UnpicklingError(
                f"{path} was {text:.80} where this kernel was pickled, and is {found[path]:.80} here. "
                "It travels by name: set it on both sides, or copy it to a global of your own."
            )


class _Walk:
    """It stays in one package. Of a library it takes only public numbers: the rest differs by machine."""

    def __init__(self, home: ModuleType, names: list[str], found: dict[str, str]) -> None:
        self.package, self.library = home.__name__.partition(".")[0], is_installed(vars(home))
        self.names, self.found = dict.fromkeys(names), found
        self.pending: list[tuple[str, Any]] = []

    def run(self, label: str, root: object) -> None:
        seen = set()
        self.pending.append((label, root))
        value: Any
        for label, value in self.pending:  # which grows
            if type(value) in (classmethod, staticmethod, property):
                value = getattr(value, "fget" if type(value) is property else "__func__")
            if (text := self._text(value, _DEEPEST)) is not None:
                self.found[label] = text
            elif id(value) not in seen and self._is_inside(value):
                seen.add(id(value))
                self._enter(label, value)
            elif id(value) not in seen and type(value) in (tuple, list, dict):
                seen.add(id(value))
                items = value.items() if type(value) is dict else enumerate(value)
                self.pending += [(f"{label}[{key!r}]", item) for key, item in items]

    def _is_inside(self, value: Any) -> bool:
        if issubclass(type(value), ModuleType):
            name = vars(value).get("__name__")
        else:
            name = (value if issubclass(type(value), FunctionType | type) else type(value)).__module__
        module = sys.modules.get(str(name))
        return str(name).partition(".")[0] == self.package or (
            not self.library and module is not None and not is_installed(vars(module))
        )

    def _enter(self, label: str, value: Any) -> None:
        if type(value) is FunctionType:
            used = uses(value.__code__)
            if not self.library:
                self.names |= used.attributes
            for path in used.globals:
                self._follow(str(value.__globals__.get("__name__")), value.__globals__, path)
            if not self.library:
                own = {**vars(value), "__defaults__": value.__defaults__, **(value.__kwdefaults__ or {})}
                for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
                    with suppress(ValueError):
                        own[name] = cell.cell_contents
                self.pending += [(f"{label}.{name}", member) for name, member in own.items()]
            return
        cls = value if issubclass(type(value), type) else type(value)
        spaces = [vars(base) for base in reversed(cls.__mro__) if self._is_inside(base)]
        if value is not cls and cls.__dictoffset__:
            spaces.append(object.__getattribute__(value, "__dict__"))
        for name, member in {name: member for space in spaces for name, member in space.items()}.items():
            special = not self.library and type(member) is FunctionType and name.startswith("__")
            if special or (name in self.names and self._counts(name)):
                self.pending.append((f"{label}.{name}", member))

    def _follow(self, label: str, namespace: Mapping[str, Any], path: tuple[str, ...]) -> None:
        name, *rest = path
        if name in namespace and self._counts(name):
            value = namespace[name]
            if rest and rest[0] in getattr(value, "__dict__", ()) and self._is_inside(value):
                self._follow(f"{label}.{name}", vars(value), path[1:])
            else:
                self.pending.append((f"{label}.{name}", value))

    def _counts(self, name: str) -> bool:
        return not name.startswith("_" if self.library else "__")

    def _text(self, value: Any, depth: int) -> str | None:
        kind = type(value)
        if issubclass(kind, enum.Enum):
            return self._text(value.value, depth)
        if kind in (bool, int, float, complex) or issubclass(kind, np.number | np.bool_):
            return str(value)
        if kind in (str, bytes, type(None)):
            return None if self.library else repr(value)
        if kind is np.ndarray and not value.dtype.hasobject:
            return f"an array of shape {value.shape} with hash {hashlib.sha256(value.tobytes()).hexdigest()}"
        if depth and issubclass(kind, tuple | list | set | frozenset | dict):
            items = value.values() if isinstance(value, dict) else value
            texts = [text for item in items if (text := self._text(item, depth - 1)) is not None]
            if len(texts) == len(value) and (texts or not self.library):
                return f"[{', '.join(sorted(texts) if isinstance(value, set | frozenset) else texts)}]"
        return None
