"""What a call of the exported function looks like: for the plan, and as TypeScript declarations."""

from __future__ import annotations

import inspect
import json
import math
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common.static import Static
from glkernel._compiler.frontend import ArrayType, ScalarType
from glkernel._ir.types import EXACT_TYPES, NARROW
from glkernel._runtime.host import SINGLE_DTYPES

from .formulas import number_text
from .plan import array_json

_PAINTABLE = ("float16", "float32", "float64", "uint8")
_TEXTURE_DTYPES = ("float32", "uint8")
RESERVED_WORDS = frozenset(
    "arguments await case catch const debugger default delete do enum eval export extends false function "
    "implements instanceof interface let new null options package private protected public static super "
    "switch this throw true typeof var void break class continue else finally for if import in return try "
    "while with yield".split()
)


@dataclass(frozen=True)
class CallSignature:
    """`types` are the frontend's, one for each parameter. A pipeline has no `rank`.

    `images` has an `image_form` for each array among the arguments. At full `precision`, none is rounded.
    `default_shape` is the formula of the launch shape, for calls that give none. `tables` are the captured
    arrays that a kernel reads as textures, after its arguments.
    """

    function: Callable[..., Any]
    types: tuple[Any, ...]
    results: tuple[ArrayType, ...]
    returns_tuple: bool
    rank: int | None
    result_shapes: tuple[tuple[int, ...], ...]
    images: tuple[dict[str, Any], ...]
    precision: ir.Precision
    default_shape: dict[str, Any] | None = None
    tables: tuple[NDArray[Any], ...] = ()

    @property
    def is_wide(self) -> bool:
        """Whether taking its arguments or giving its results needs _js/wide.js."""
        return self.precision == "full" or _is_wide(_as_passed((*self.types, *self.results)))

    @property
    def colour(self) -> bool:
        """Whether `draw` can paint the result."""
        first, shape = self.results[0], self.result_shapes[0]
        paintable = first.dtype in _PAINTABLE and first.rank == 3 and not self.returns_tuple
        # Where the channels are an axis of the launch, only a call fixes their number.
        return paintable and (self.rank == 3 or (self.rank in (2, None) and shape[-1] in (3, 4)))

    @property
    def takes_images(self) -> bool:
        return any(map(_holds_image, self.types))

    @property
    def takes_textures(self) -> bool:
        return any(kind.rank == 3 and kind.dtype in _TEXTURE_DTYPES for kind in _arrays(self.types))

    @property
    def gives_textures(self) -> bool:
        return any(kind.rank in (2, 3) and kind.dtype in _TEXTURE_DTYPES for kind in self.results)

    def _parameters(self) -> list[tuple[str, Any, Any]]:
        parameters = inspect.signature(self.function, follow_wrapped=False).parameters.values()
        return [
            (parameter.name, kind, _preset(parameter.default, kind))
            for parameter, kind in zip(parameters, _as_passed(self.types), strict=True)
        ]

    def to_json(self) -> dict[str, Any]:
        images = iter(self.images)
        optional: dict[str, Any] = {
            "default_shape": self.default_shape,
            "tables": list(map(array_json, self.tables)),
        }
        optional |= {"returns_tuple": self.returns_tuple, "colour": self.colour}
        return {
            "parameters": [
                {"name": name, "type": _json_type(kind, images, self.precision)}
                | ({"preset": preset} if preset else {})
                for name, kind, preset in self._parameters()
            ],
            "rank": self.rank,
        } | {name: value for name, value in optional.items() if value}

    def declarations(self, indent: str) -> str:
        """The members of its TypeScript type."""

        def results(generic: str) -> str:
            types = [f'{generic}<"{result.dtype}">' for result in self.results]
            return f"[{', '.join(types)}]" if self.returns_tuple else types[0]

        shape = "Shape" + " | number" * (self.rank == 1)
        name = "options?" if self.default_shape else "options"
        options = [] if self.rank is None else [f"{name}: {{ shape: {shape} }}"]
        methods = [
            (
                "",
                inspect.getdoc(self.function) or "Runs it and reads the result.",
                options,
                results("Result"),
            ),
            ("run", "The same, but never blocks the page.", options, f"Promise<{results('Result')}>"),
            ("launch", "Runs it and keeps the result on the device.", options, results("Handle")),
            (
                "launchAsync",
                "The same, but never blocks the page, and rejects if a thread failed.",
                options,
                f"Promise<{results('Handle')}>",
            ),
        ]
        if self.colour:
            optional = (
                [option.replace("options:", "options?:") for option in options] if self.rank == 2 else options
            )
            methods.append(("draw", "Runs it and paints the result on the canvas.", optional, "void"))
        lines = [
            f"{_comment(doc)}\n{name}({', '.join([*parameters, *last])}): {returned};"
            for name, doc, last, returned in methods
            for parameters in self._overloads()
        ]
        return textwrap.indent("\n".join(lines), indent)

    def _overloads(self) -> list[list[str]]:
        """All the parameters, then the list again without each default at its end."""
        parameters = self._parameters()
        names = _identifiers([name for name, _, _ in parameters])
        declared = [
            f"{name}: {_script_type(kind)}{'' if preset is None else ' | undefined'}"
            for name, (_, kind, preset) in zip(names, parameters, strict=True)
        ]
        overloads = [declared]
        while overloads[-1] and parameters[len(overloads[-1]) - 1][2] is not None:
            overloads.append(overloads[-1][:-1])
        return overloads


def _identifiers(names: Sequence[str]) -> list[str]:
    """No Python name has a dollar sign, so adding one clashes with nothing."""
    return [name + "$" * (name in RESERVED_WORDS) for name in names]


def _comment(text: str) -> str:
    lines = re.sub(r"\*/", r"*\\/", text).splitlines()
    if len(lines) == 1:
        return f"/** {lines[0]} */"
    return "\n".join(["/**", *(f" * {line}".rstrip() for line in lines), " */"])


def _arrays(kind: Any) -> Iterator[ArrayType]:
    if isinstance(kind, ArrayType):
        yield kind
    elif isinstance(kind, tuple):
        for item in kind:
            yield from _arrays(item)


def _holds_image(kind: Any) -> bool:
    return any((array.dtype, array.rank) == ("uint8", 3) for array in _arrays(kind))


def _as_passed(kind: Any) -> Any:
    """Each scalar as an `ir.Type`. A caller's float is a double anyway, and an int is checked as an int32."""
    if isinstance(kind, ScalarType):
        kind = EXACT_TYPES[kind.dtype]
    if isinstance(kind, Static):
        return kind
    if isinstance(kind, ArrayType | ir.Type):
        return {ir.FLOAT64: ir.FLOAT, ir.Type.INT32: ir.INT}.get(kind, kind)  # type: ignore[arg-type]
    return tuple(map(_as_passed, kind))


def _is_wide(kind: Any) -> bool:
    if isinstance(kind, Static):
        return False
    if isinstance(kind, ArrayType):
        return kind.dtype not in SINGLE_DTYPES
    return kind not in NARROW if isinstance(kind, ir.Type) else any(map(_is_wide, kind))


def _json_type(kind: Any, images: Iterator[dict[str, Any]], precision: ir.Precision) -> Any:
    if isinstance(kind, Static):
        return {"static": _static_json(kind.value)}
    if isinstance(kind, ir.Type):
        return kind.value
    if not isinstance(kind, ArrayType):
        return [_json_type(item, images, precision) for item in kind]
    form = next(images)
    described = {"dtype": kind.dtype, "rank": kind.rank} | (form if _holds_image(kind) else {})
    if ir.ELEMENTS[kind.dtype].kind == "c":
        described["parts"] = 2
    if (kind.dtype, precision) in (("float32", "full"), ("complex64", "single")):
        described["exact" if precision == "full" else "rounds"] = True
    return described


def _static_json(value: Any) -> Any:
    """What has the same text in JavaScript as a caller's own copy of `value`. A function is its name."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return list(map(_static_json, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else number_text(value)
    if isinstance(value, int) and abs(value) > 2**53:
        return str(int(value))
    if value is None or isinstance(value, int | str):
        return value
    return getattr(value, "__name__", type(value).__name__)


def _script_type(kind: Any) -> str:
    if isinstance(kind, Static):
        return json.dumps(_static_json(kind.value))
    if isinstance(kind, ArrayType):
        extra = " | Pixels" if _holds_image(kind) else f' | Data<"{kind.dtype}">' * (kind.rank == 1)
        extra += " | Texture" * ((kind.dtype, kind.rank) == ("float32", 3))
        return f'Input<"{kind.dtype}">{extra}'
    if isinstance(kind, ir.Type):
        whole = "number | bigint" if kind.bits == 64 else "number"
        return {"b": "boolean", "c": "Complex", "f": "number"}.get(kind.kind, whole)
    return f"readonly [{', '.join(map(_script_type, kind))}]"


def _preset(default: Any, kind: Any) -> Any:
    """A default of scalars as text. Any other default is None. A static argument may always be left out."""
    if isinstance(kind, Static):
        return True
    if isinstance(kind, ir.Type) and isinstance(default, int | float | complex | np.number | np.bool_):
        if isinstance(default, complex | np.complexfloating):
            return [number_text(default.real), number_text(default.imag)] if kind.kind == "c" else None
        return str(int(default)) if isinstance(default, int | np.integer) else number_text(default)
    if isinstance(kind, ArrayType | ir.Type) or not isinstance(default, tuple) or len(default) != len(kind):
        return None
    items = list(map(_preset, default, kind))
    return None if None in items else items
