"""What to tell a user who calls something that a kernel cannot."""

from __future__ import annotations

from typing import Any, NoReturn

import numpy as np

from . import arithmetic, attributes
from .context import Context
from .values import Foreign, describe


def refuse_known(t: Context, obj: Any) -> None:
    """Refuse the callables that there is something particular to say about."""
    owner = getattr(obj, "__self__", None)
    module = getattr(obj, "__module__", None) or type(obj if owner is None else owner).__module__
    package, name = str(module).partition(".")[0], getattr(obj, "__name__", "")
    if package in ("random", "_random", "secrets") or str(module).startswith("numpy.random"):
        t.fail(
            "a random generator has state, which threads cannot share",
            "use gk.random(seed, counter), with a different counter for each thread and draw.",
        )
    if package == "numpy" and not isinstance(obj, np.ufunc | type) and not t.dialect.writes_arrays:
        t.fail(f"a kernel has no {module}.{name}".replace("numpy", "np", 1), attributes.whole_array_fix(name))
    if package == "numpy" and name in (
        "array",
        "asarray",
        "zeros",
        "ones",
        "empty",
        "full",
        "zeros_like",
        "arange",
    ):
        t.fail(
            "a kernel cannot make a numpy array",
            "use a list, as in [0.0] * 3, or make the array outside and pass it as an argument.",
        )
    if package == "numpy" and not isinstance(obj, np.ufunc | type):
        t.fail(
            f"np.{name} works on whole arrays, but a thread works on single numbers",
            attributes.whole_array_fix(name),
        )
    if module.startswith("glkernel.ops") and hasattr(obj, "__wrapped__"):
        t.fail(f"ops.{name} works on whole arrays, outside kernels", "call it first, and pass its result.")
    if any(type(it).__module__.startswith("glkernel.") and hasattr(it, "launch") for it in (obj, owner)):
        t.fail(
            "a kernel cannot launch another kernel",
            "remove the decorator to call it as a helper, or launch it first and pass its result.",
        )


def refuse(t: Context, obj: Any) -> NoReturn:
    if arithmetic.is_array(obj) and not isinstance(obj, type):
        arithmetic.refuse_captured_array(t)
    if not callable(obj):
        t.fail(f"cannot call {describe(Foreign(obj))}", "name a function.")
    name = getattr(obj, "__name__", type(obj).__name__)
    if isinstance(obj, type) and obj.__module__ not in ("builtins", "itertools"):
        t.fail(f"a kernel cannot make an instance of {name}", "use a tuple or a NamedTuple.")
    t.fail(
        f"{name}() cannot be used in a kernel",
        "call it before the launch and pass the result, or write it as a plain Python function.",
    )
