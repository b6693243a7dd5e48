"""`print` in a kernel, with the formats that numba uses on a GPU."""

from __future__ import annotations

import ast
from collections.abc import Callable
from enum import Enum
from typing import Any

from glkernel import _ir as ir
from glkernel._common.errors import CompileError
from glkernel._compiler.frontend import attributes, expressions
from glkernel._compiler.frontend.context import Context
from glkernel._compiler.frontend.values import Foreign, Value, describe, is_constant, is_number, type_of
from glkernel.cuda import _names
from glkernel.cuda._statements import Print

Format = Callable[[Any], str]


def emit(t: Context, call: ast.Call) -> None:
    options = {"sep": " ", "end": "\n"}
    for keyword in call.keywords:
        if keyword.arg in options and isinstance(text := t.evaluate_optional(keyword.value), str):
            options[keyword.arg] = text
    line = _Line(t)
    for number, node in enumerate(call.args):
        line.parts += [options["sep"]] * (number > 0)
        line.add_argument(node, options["sep"])
    t.emit(Print(t.span, args=tuple(line.numbers), parts=(*line.parts, options["end"])))


class _Line:
    """numba refuses to print anything but numbers, strings and tuples. Here the rest is described."""

    def __init__(self, t: Context) -> None:
        self.t, self.parts, self.numbers = t, list[str | Format](), list[ir.Value]()

    def add_argument(self, node: ast.expr, separator: str) -> None:
        if isinstance(node, ast.JoinedStr):
            for part in node.values:
                if isinstance(part, ast.FormattedValue):
                    (specification,) = self._values(part.format_spec) if part.format_spec else [""]
                    self._add_formatted(self._values(part.value)[0], specification)
                else:
                    self.add_argument(part, "")
        else:
            self._add_each(self._values(node), separator)

    def _values(self, node: ast.expr) -> list[Value]:
        try:
            return expressions.elements(self.t, [node])
        except CompileError:  # Such as str() or '%', which should not stop the kernel from compiling.
            return [f"<{ast.unparse(node)}>"]

    def _add_each(self, values: list[Value], separator: str) -> None:
        for number, value in enumerate(values):
            self.parts += [separator] * (number > 0)
            self._add(value)

    def _add(self, value: Value) -> None:
        if isinstance(value, Foreign) and isinstance(value.obj, _names.Dim3):
            value = tuple(attributes.attribute(self.t, value, name) for name in "xyz")
        if is_number(value):
            self._add_number(value, "{:f}".format if type_of(value).kind == "f" else str)
        elif isinstance(value, tuple):
            self.parts.append("(")
            self._add_each([*value], ", ")
            self.parts.append(",)" if len(value) == 1 else ")")
        elif isinstance(value, Foreign) and isinstance(value.obj, Enum):
            self.parts.append(str(value.obj))
        else:
            self.parts.append(str(value) if isinstance(value, str | None) else f"<{describe(value)}>")

    def _add_formatted(self, value: Value, specification: Value) -> None:
        if not isinstance(specification, str) or not (is_number(value) or isinstance(value, str)):
            return self._add(value)
        try:
            text = format(value if isinstance(value, str) else type_of(value).python(0), specification)
        except ValueError as error:
            self.t.fail(f"cannot format this value: {error}", "correct the format.")
        if isinstance(value, str):
            return self.parts.append(text)
        return self._add_number(value, lambda number: format(number, specification))

    def _add_number(self, number: Value, as_text: Format) -> None:
        self.parts.append(as_text(number) if is_constant(number) else as_text)
        self.numbers += [] if is_constant(number) else [number]
