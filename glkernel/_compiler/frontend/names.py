"""Looking up names, and bringing captured Python objects into the kernel."""

from __future__ import annotations

import builtins
import math
from types import FunctionType, MethodType
from typing import Any, NoReturn

import numpy as np

from glkernel import _ir as ir
from glkernel._common.subclasses import loss

from . import conversions, tables
from .captures import MISSING
from .context import Context, StartOver
from .diagnostics import closest
from .frames import Frame
from .values import Foreign, Guarded, ListValue, Maybe, Method, RangeValue, Unusable, Value, View, like

_IMPORTS = {
    "thread": "from glkernel import thread",
    "gk": "import glkernel as gk",
    "np": "import numpy as np",
    "numpy": "import numpy",
    "math": "import math",
    "cmath": "import cmath",
    "cuda": "from glkernel import cuda",
}
_PLAIN: tuple[tuple[Any, type], ...] = (
    (bool | np.bool_, bool),
    (int | np.integer, int),
    (float | np.floating, float),
    (complex | np.complexfloating, complex),
)
_TUPLE_PROTOCOL = ("__getitem__", "__len__", "__iter__", "__bool__", "__contains__", "__getattribute__")


def variable(t: Context, name: str) -> Value:
    frame: Frame | None = t.frame
    while frame:
        if name in frame.local_names:
            if name not in frame.variables:
                t.fail(f"'{name}' is read before it is given a value", f"assign '{name}' above this line.")
            return usable(t, frame.variables[name], f"'{name}'")
        frame = frame.parent
    function = t.frame.function
    if name in function.__code__.co_freevars and function.__closure__:
        obj = t.captures.cell(function.__closure__[function.__code__.co_freevars.index(name)])
    elif t.frame.hidden:
        obj = function.__globals__.get(name, MISSING)
    else:
        obj = t.captures.variable(function.__globals__, name)
    if obj is MISSING and name not in function.__code__.co_freevars:
        obj = vars(builtins).get(name, MISSING)
    if obj is MISSING:
        _refuse_name(t, name)
    return lift(t, obj)


def _refuse_name(t: Context, name: str) -> NoReturn:
    function = t.frame.function
    guess = closest(name, t.frame.local_names) or closest(name, [*function.__globals__, *vars(builtins)])
    if name in _IMPORTS:
        fix = f"add '{_IMPORTS[name]}' at the top of the file."
    elif hasattr(math, name) and not name.startswith("_"):
        fix = f"write math.{name}, after 'import math'."
    else:
        fix = f"did you mean '{guess}'?" if guess else "make it a parameter, or define it before the call."
    t.fail(f"name '{name}' is not defined", fix)


def usable(t: Context, value: Value, subject: str) -> Value:
    """`value`, checked to have been assigned. `subject` names it in errors."""
    if isinstance(value, Unusable):
        if value.demand is not None:
            t.facts.demanded.add(value.demand)
            t.facts.conflicts.clear()  # Any may have come of this one.
            raise StartOver
        t.fail(value.message.replace("{}", subject, 1), value.fix.replace("{}", subject))
    if type(value) is Guarded:
        t.check(value.present, "other", f"{subject} is read before it is given a value")
        return value.value
    return value


def definite(t: Context, value: Value) -> Value:
    """`value`, checked not to be None where that depends on the thread."""
    if type(value) is Maybe:
        t.check(value.present, "other", "a value is None where it is used")
        return value.value
    return value


def lift(t: Context, obj: Any) -> Value:
    """The value that a captured Python object stands for."""
    obj = t.dialect.lift(t, obj)
    if obj is None or obj is Ellipsis or isinstance(obj, View | ir.Var | ir.Const):
        return obj
    if tables.is_readable(obj):
        return tables.captured(t, obj) if obj.ndim else lift(t, t.captures.watch(lambda: obj[()]))
    if isinstance(obj, int | float | complex | np.generic | tuple) and type(obj) not in (
        int,
        float,
        complex,
        tuple,
    ):
        if (not isinstance(obj, tuple) or is_record(type(obj))) and (lost := loss(obj)):
            t.fail(f"a captured value {lost[0]}", lost[1])
    if isinstance(obj, np.generic) and obj.dtype.kind in "biufc":
        if isinstance(obj, np.uint8) or t.promotion.keeps_scalars:
            return conversions.cast(t, obj.item() if obj.dtype.name in ir.ELEMENTS else 0, obj.dtype.name)
        if isinstance(obj, np.float32 | np.float16):
            return t.operand(float(obj))
    for types, plain in _PLAIN:
        if isinstance(obj, types):
            return plain(obj)
    if isinstance(obj, str):
        return str.__str__(obj)
    if isinstance(obj, range):
        return RangeValue(obj.start, obj.stop, obj.step)
    if isinstance(obj, slice):
        return slice(*lift(t, (obj.start, obj.stop, obj.step)))
    if isinstance(obj, MethodType) and isinstance(obj.__func__, FunctionType):
        return Method(lift(t, obj.__self__), Foreign(obj.__func__))
    if type(obj) in (tuple, list, set, frozenset) or (isinstance(obj, tuple) and is_record(type(obj))):
        if ("lifted", id(obj)) not in t.cache:
            t.cache["lifted", id(obj)] = obj, _lift_container(t, obj)
        return t.cache["lifted", id(obj)][1]
    return Foreign(obj)


def _lift_container(t: Context, obj: Any) -> Value:
    t.spend(len(obj))
    if is_record(type(obj)):
        t.captures.members(type(obj))
    items = [lift(t, item) for item in (obj if isinstance(obj, tuple) else t.captures.items(obj))]
    if isinstance(obj, list):
        return ListValue(id(obj), items, None, 0, captured=True)
    return like(obj, items) if isinstance(obj, tuple) else tuple(items)


def is_record(cls: type) -> bool:
    """Whether `cls` is a named tuple that holds its items as a plain one does."""
    if not (issubclass(cls, tuple) and hasattr(cls, "_fields")):
        return False
    return all(getattr(cls, name, None) is getattr(tuple, name, None) for name in _TUPLE_PROTOCOL)
