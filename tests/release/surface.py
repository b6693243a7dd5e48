"""Prints glkernel's public names, with the parameters of each one that can be called, as JSON."""

import importlib
import inspect
import json

MODULES = ("glkernel", "glkernel.cuda", "glkernel.geometry", "glkernel.ops", "glkernel.pytest_plugin")
#: Classes that users get from a call and never import.
RETURNED = {
    "Adapter": lambda gk: gk.adapters()[0],
    "Limits": lambda gk: gk.asarray([0]).device.limits,
    "Explanation": lambda gk: gk.kernel(_zero).explain(shape=1),
    "TuningReport": lambda gk: gk.kernel(_zero).tune(shape=1),
    "cuda.Dispatcher": lambda gk: gk.cuda.jit(_zero),
    "cuda.DeviceNDArray": lambda gk: gk.cuda.device_array(1),
    "cuda.Stream": lambda gk: gk.cuda.stream(),
}
_OF_EVERY_CLASS = {"__init__", "__new__", "__subclasshook__", "__init_subclass__", "__annotate_func__"}


def _zero():
    return 0


def _parameters(function):
    """Each as "name kind", then "=default" if it has one."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [f"{p.name} {p.kind.name.lower()}" + f"={p.default!r}" * (p.default is not p.empty) for p in found]


def _members(name, value):
    cls = value if isinstance(value, type) else type(value)
    ours = [base for base in cls.__mro__ if base.__module__.startswith("glkernel")]
    fields = [field for base in ours for field in getattr(base, "__dataclass_fields__", ())]
    yield from ((f"{name}.{field}", None) for field in fields if not field.startswith("_"))
    for base in reversed(ours):
        for member, item in vars(base).items():
            item = getattr(item, "__func__", item)
            special = member.startswith("__") and inspect.isfunction(item) and member not in _OF_EVERY_CLASS
            if special and not hasattr(base, "__dataclass_fields__"):
                yield f"{name}.{member}", None
            elif not member.startswith("_"):
                yield f"{name}.{member}", _parameters(item) if inspect.isfunction(item) else None


def surface():
    found = {}
    for module in map(importlib.import_module, MODULES):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            called = inspect.isfunction(value) or isinstance(value, type)
            found[path] = _parameters(value) if called else None
            if not inspect.isfunction(value):
                found.update(_members(path, value))
    for name, make in RETURNED.items():
        found.update(_members(name, make(importlib.import_module("glkernel"))))
    return dict(sorted(found.items()))


if __name__ == "__main__":
    lines = (f"  {json.dumps(name)}: {json.dumps(parameters)}" for name, parameters in surface().items())
    print("{\n" + ",\n".join(lines) + "\n}")
