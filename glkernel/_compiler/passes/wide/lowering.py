"""The walk over a kernel, in which each wide value becomes one or two that shaders have."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from glkernel import _ir as ir
from glkernel._compiler.passes.host import Host
from glkernel._ir import walk
from glkernel._ir.ops import OPS
from glkernel._ir.types import NARROW

from .complexes import expand_complex
from .float16 import to_float16
from .sized import Sized
from .uniforms import Uniforms
from .writer import Writer

#: A real number's one value, or a complex number's two.
Parts = list[ir.Value]


def lower(kernel: ir.Kernel, host: Host) -> ir.Kernel:
    kernel = expand_complex(kernel)
    values = [*kernel.scalars, *(value for result in kernel.results for value in result.values)]
    for statement in walk.statements(kernel.body):
        values += filter(None, (*walk.operands(statement), walk.target(statement)))
    return kernel if all(value.type in NARROW for value in values) else _Lowering(kernel, host).run()


class _Lowering:
    def __init__(self, kernel: ir.Kernel, host: Host) -> None:
        self._kernel, self._host = kernel, host
        self._out = Writer(kernel.span)
        self._sized = Sized(self._out, host.target.integers == "int")
        self._uniforms = Uniforms(kernel, host)
        self._parts: dict[Any, list[Any]] = {}

    def run(self) -> ir.Kernel:
        kernel, out = self._kernel, self._out
        for scalar in kernel.scalars:
            self._parts[scalar] = self._argument(scalar.type, self._host.parts[scalar])
        out.add(*self._body(kernel.body))
        out.span = kernel.span
        results = tuple(
            replace(result, values=tuple(piece for value in result.values for piece in self._stored(value)))
            for result in kernel.results
        )
        scalars = tuple(part for parts in self._host.parts.values() for part in parts)
        scalars += tuple(self._uniforms.added.values())
        return replace(kernel, scalars=scalars, body=out.body, results=results)

    # Values

    def _carrier(self, type: ir.Type) -> ir.Type:
        if type.kind in "iu":
            return self._sized.carrier(type)
        return ir.FLOAT if type is ir.Type.FLOAT16 else type.part

    def _read(self, value: Any) -> list[Any]:
        """The parts of a value or of a list."""
        type, carrier = value.type, self._carrier(value.type)
        if value in self._parts:
            return self._parts[value]
        if type is carrier:
            return [value]
        if isinstance(value, ir.Const):
            if type.kind in "iu":
                return [self._sized.const(value.value, type)]
            return [
                ir.Const(x, carrier) for x in (value.value.real, value.value.imag)[: 1 + (type.kind == "c")]
            ]
        suffixes = ("_real", "_imag") if type.kind == "c" else ("",)
        parts = [replace(value, name=value.name and value.name + s, type=carrier) for s in suffixes]
        return self._parts.setdefault(value, parts)

    def _argument(self, type: ir.Type, given: list[ir.Scalar]) -> Parts:
        out = self._out
        if type.kind == "c":
            half = len(given) // 2
            return self._argument(type.part, given[:half]) + self._argument(type.part, given[half:])
        first, *digits = given
        if not digits:
            return [first]
        if type.kind != "f" and self._host.assume_fits(first):
            return [out.convert(first, self._carrier(type))]
        bits = out("from_digits", *(out("as_digit", digit) for digit in digits))
        return [out("from_bits", bits) if type.kind == "f" else self._sized.wrap(bits, type)]

    def _stored(self, value: ir.Value) -> Parts:
        """The pieces of a result's element, as `ir.Result` describes them."""
        out, pieces = self._out, []
        for part in self._read(value):
            if part.type in NARROW:
                as_float = ir.ELEMENTS[value.type.dtype].stored == "float32"
                pieces.append(out.convert(part, ir.FLOAT) if as_float else part)
            else:
                bits = out("to_bits", part) if part.type is ir.FLOAT64 else part
                pieces += [out(f"digit{place}", bits) for place in range(value.type.part.bits // 16)]
        return pieces

    # Statements

    def _body(self, body: ir.Body) -> ir.Body:
        out = self._out
        outer, out.statements = out.statements, []
        for statement in body:
            out.span = getattr(statement, "span", out.span)
            self._statement(statement)
            self._uniforms.note(statement)
        inner, out.statements = out.body, outer
        return inner

    def _statement(self, s: ir.Statement) -> None:
        out = self._out
        if all(value.type in NARROW for value in (*walk.operands(s), walk.target(s)) if value):
            lowered = walk.map_children(s, self._body)
            return out.add(lowered)
        match s:
            case ir.Assign():
                before, parts = len(out.statements), self._apply(s)
                last = out.statements[-1] if len(out.statements) > before else None
                if isinstance(last, ir.Assign) and parts == [last.target]:  # which spares a copy
                    out.statements[-1] = replace(last, target=self._read(s.target)[0])
                else:
                    self._set(s.target, parts)
            case ir.Load(source=ir.Buffer()):
                self._set(s.target, self._load(s))
            case ir.Load():
                self._set(s.target, [out.load(items, *s.indices) for items in self._read(s.source)])
            case ir.Store():
                for items, part in zip(self._read(s.destination), self._read(s.value), strict=True):
                    out.add(ir.Store(items, s.indices, part, s.span))
            case ir.Check():
                self._check(s)
            case _:
                raise AssertionError(f"{type(s).__name__} must be rewritten before code generation")

    def _set(self, target: ir.Var, parts: Parts) -> None:
        out = self._out
        if len(parts) > 1:  # The second may be what the first is about to replace.
            parts = [out("copy", part) for part in parts]
        for holder, part in zip(self._read(target), parts, strict=True):
            out.assign(holder, "copy", part)

    def _load(self, load: ir.Load) -> Parts:
        out, type, carrier = self._out, load.target.type, self._carrier(load.target.type)

        def piece(held: ir.Type, part: ir.Part) -> ir.Value:
            out.add(replace(load, target=(target := ir.Var("", held)), part=part))
            return target

        def halves(word: int) -> Parts:
            return [piece(ir.INT, ir.Part(word, "_low")), piece(ir.INT, ir.Part(word, "_upper"))]

        if carrier in NARROW:
            return [piece(carrier, ir.Part(word)) for word in range(1 + (type.kind == "c"))]
        if type.bits == 32:
            return [self._sized.wrap(out("from_digits", *halves(0), 0, 0), type)]
        bits = [out("from_digits", *halves(word), *halves(word + 1)) for word in range(0, type.bits // 32, 2)]
        return [out("from_bits", part) for part in bits] if carrier is ir.FLOAT64 else bits

    def _check(self, check: ir.Check) -> None:
        """A fault reports only narrow numbers. An int that fits none is shown as a float, if one is free."""
        out, (least, most) = self._out, self._host.target.integer_range
        floats = any(value.type.kind == "f" for value in check.values)
        shown: Parts = []
        exact: list[ir.Value | None] = []
        for value in check.values:
            [part] = self._read(value)
            clamped = None
            if value.type.kind == "f":
                part = out.convert(part, ir.FLOAT)
            elif value.type.bits >= 32 and value.type is not ir.INT:
                whole = out.convert(self._sized.widened(part, value.type), ir.INT64)
                clamped = out("min", out("max", whole, 0 if value.type.kind == "u" else least), most)
                part, clamped = out("to_int", clamped), out("eq", clamped, whole)
            shown.append(part)
            exact.append(clamped)
        for position, (value, fits) in enumerate(zip(check.values, exact, strict=True)):
            if fits and not floats:
                real = self._convert(self._read(value)[0], value.type, ir.FLOAT)
                values = (*shown[:position], real, *shown[position + 1 :])
                out.add(replace(check, ok=out("or", fits, check.ok), values=values))
        out.add(replace(check, values=tuple(shown)))

    # Operations

    def _apply(self, s: ir.Assign) -> Parts:
        out, op, type = self._out, s.op, s.args[-1].type
        parts = [self._read(arg) for arg in s.args]
        args = [part[0] for part in parts]
        match op:
            case "copy":
                return parts[0]
            case "select":
                return [out(op, args[0], yes, no) for yes, no in zip(*parts[1:], strict=True)]
            case "real" | "imag":
                return [parts[0][op == "imag"]]
            case "complex":
                return args
        if wanted := OPS[op].converts_to:
            if (type, wanted) == (ir.FLOAT64, ir.FLOAT) and (uniform := self._uniforms.rounded(s.args[0])):
                return [uniform]
            converted = [self._convert(part, type.part, wanted.part) for part in parts[0]]
            return converted + [ir.Const(0.0, wanted.part)] * (wanted.kind == "c" and type.kind != "c")
        if type.kind in "iu":
            return [self._sized.apply(op, type, args)]
        result = out(op, *args)
        rounds = s.target.type is ir.Type.FLOAT16 and OPS[op].accuracy not in ("exact", "step")
        return [to_float16(out, result) if rounds else result]

    def _convert(self, value: ir.Value, source: ir.Type, wanted: ir.Type) -> ir.Value:
        if wanted.kind in "iu":
            return self._sized.convert(value, source, wanted)
        carrier = self._carrier(wanted)
        if source.kind in "iu":
            value = self._sized.to_float(value, source, carrier)
        value = self._out.convert(value, carrier)
        rounds = wanted is ir.Type.FLOAT16 and source.bits > 8
        return to_float16(self._out, value) if rounds else value
