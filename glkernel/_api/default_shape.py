"""The launch shape of a call that gives none."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from types import MethodType
from typing import Any

from glkernel._common.static import Static

from .arguments import Arguments, Parameters, launch_shape
from .array import recorder

ShapeFunction = Callable[..., Any]


def shape_function(option: object, source: object) -> ShapeFunction | None:
    """What a kernel calls for its option `shape`. It gets a method's instance only if it names `self`."""
    if option is None:
        return None
    if not callable(option):
        raise TypeError(
            "a kernel's shape option is a function of the kernel's arguments, such as "
            f"shape=lambda a, b: a.shape, not {option!r:.80}"
        )
    if isinstance(source, MethodType) and inspect.isfunction(option):
        if [*inspect.signature(option).parameters][:1] == ["self"]:
            return MethodType(option, source.__self__)
    return option


def default_shape(
    name: str, function: ShapeFunction | None, parameters: Parameters, arguments: Arguments
) -> tuple[int, ...]:
    if function is None:
        return launch_shape(_shared_shape(name, parameters, arguments))
    given = arguments.nested(arguments.arrays, arguments.scalars)
    values = [value.value if type(value) is Static else value for value in given]
    if (recording := recorder.get()) is not None:
        function = recording.adapted(function)
    try:
        return launch_shape(parameters.call(function, values))
    except TypeError as error:
        error.args = (f"in the shape option of {name}({', '.join(parameters.names)}): {error}",)
        raise


def _shared_shape(name: str, parameters: Parameters, arguments: Arguments) -> tuple[int, ...]:
    shapes = [array.shape for array in arguments.arrays]
    sized = [shape for shape in shapes if shape] or shapes  # A 0-d array, such as `a.max()`, is a number.
    if sized and all(shape == sized[0] for shape in sized[1:]):
        return sized[0]
    pairs = zip(arguments.array_labels(parameters), shapes, strict=True)
    found = ", ".join(f"{label} is {shape}" for label, shape in pairs)
    reason = f"its arrays differ in shape: {found}" if shapes else "it has no array to take a shape from"
    raise TypeError(
        f"{name} needs shape=, because {reason}. Pass shape= in the call, "
        f"or declare it: @gk.kernel(shape=lambda {', '.join(parameters.names)}: ...)"
    )
