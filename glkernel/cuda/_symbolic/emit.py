"""Lowers grid expressions to an ordinary kernel, with one thread for each position of some axes.

A `Template` is the expressions with their constants abstracted, so that draws which differ only in
sizes, strides or a loop's counter share a shader. A constant is compiled in until a second value for
it turns up, and is a uniform from then on.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import Any

from glkernel import _ir as ir
from glkernel._compiler.passes.builder import Builder, renamed, width
from glkernel._ir import walk
from glkernel._ir.target import formula
from glkernel.cuda._rewrites.regions import Region

from .expressions import GridExpr, Tensor, postorder

#: The bits of an int argument that one float passes.
_DIGIT = 22


@dataclass(frozen=True)
class Output:
    """One array to draw. Several `nodes` make a trailing axis."""

    dtype: ir.DType
    nodes: tuple[GridExpr, ...]


#: For each number of a template: None if it is compiled in, else which uniform holds it.
Binding = tuple[int | None, ...]


class Template:
    """`key` is equal for draws that share a shader under one `Binding`. `numbers` are the typed constants."""

    def __init__(
        self, axes: Sequence[GridExpr], outputs: Sequence[Output], checks: Sequence[GridExpr]
    ) -> None:
        self.axes, self.outputs = list(axes), outputs
        self.nodes = postorder([*checks, *(node for output in outputs for node in output.nodes)])
        self.numbers: list[tuple[Any, ir.Type]] = []
        self.tensors = list(dict.fromkeys(tensor for node in self.nodes for tensor in node.tensors))
        #: The int arguments that loops use. The host needs their values to bound the iterations.
        self.planned = reduce(or_, (node.scalars for node in self.nodes if node.op == "loop"), 0)
        self.arguments = [
            part for node in self.nodes if node.op == "argument" for part in _parts(node, self.digits(node))
        ]
        self._places: dict[GridExpr, int] = {}
        steps = [self._step(node) for node in self.nodes if node.op != "const"]
        results = [(output.dtype, *map(self._reference, output.nodes)) for output in outputs]
        self.key = len(axes), (*steps,), (*results,), (*((t.dtype, len(t.shape)) for t in self.tensors),)

    def digits(self, argument: GridExpr) -> int:
        """In how many floats an int is passed, or 0 if as itself. A new int would need a new `Launch`."""
        if not argument.scalars & ~self.planned:
            return 0
        return max(-(-max(~argument.low, argument.high).bit_length() // _DIGIT), 1)

    def _reference(self, node: GridExpr) -> Hashable:
        if node.op != "const":
            return self._places[node]
        if node.type is ir.BOOL:
            return str(node.detail)
        self.numbers.append((node.detail, node.type))
        return node.type

    def _step(self, node: GridExpr) -> Hashable:
        self._places[node] = len(self._places)
        inputs, detail = tuple(map(self._reference, node.inputs)), node.detail
        if node.op == "axis":
            detail = self.axes.index(node)
        elif node.op == "argument":
            detail = self.digits(node) and (node.low, node.high)
        elif node.op == "sum":
            factors, constant = detail
            self.numbers += [(n, ir.INT) for n in (*(f for f in factors if abs(f) != 1), constant)]
            detail = tuple(factor if abs(factor) == 1 else 0 for factor in factors)
        return (
            node.op,
            node.type,
            inputs,
            detail,
            node.guard and node.span,
            *map(self.tensors.index, node.tensors),
        )

    def kernel(self, model: ir.Kernel, binding: Binding) -> ir.Kernel:
        """It has `model`'s name and options. Its scalars are the binding's uniforms, then the `arguments`."""
        emitter = _Emitter(self, binding, model.span)
        for node in self.nodes:
            if node.op != "const":
                emitter.emit(node)
        results = [
            ir.Result(o.dtype, (*map(emitter.value, o.nodes),), len(o.nodes) > 1) for o in self.outputs
        ]
        return replace(
            model,
            rank=len(self.axes),
            buffers=tuple(emitter.buffers.values()),
            scalars=(*emitter.uniforms.values(), *emitter.arguments),
            body=emitter.out.body,
            results=tuple(results),
            returns_tuple=True,
        )


def _parts(argument: GridExpr, digits: int) -> list[formula.Expr]:
    """The scalars that pass an argument. Digits come highest first, and only that one has a sign."""
    whole = formula.given(argument.detail)
    if not digits:
        return [whole]
    heads = [whole // (1 << _DIGIT * place) for place in reversed(range(digits))]
    parts = [heads[0], *(head - above * (1 << _DIGIT) for above, head in pairwise(heads))]
    return [formula.real("float", part) for part in parts]


def widen(binding: Binding, old: Sequence[object], new: Sequence[object]) -> Binding:
    """The binding with the fewest uniforms that serves `new` and all that `binding` served."""
    uniforms: dict[Hashable, int] = {}
    return tuple(
        None
        if place is None and a == b
        else uniforms.setdefault((a if place is None else place, b), len(uniforms))
        # Text tells 0.0 from -0.0, and makes NaN equal to itself.
        for place, a, b in zip(binding, map(repr, old), map(repr, new), strict=True)
    )


def uniform_values(binding: Binding, numbers: Sequence[tuple[Any, ir.Type]]) -> list[Any]:
    pairs = zip(binding, numbers, strict=True)
    return list({place: number for place, (number, _) in pairs if place is not None}.values())


class _Emitter:
    """Takes the template's numbers in the order in which the template listed them."""

    def __init__(self, template: Template, binding: Binding, span: ir.Span) -> None:
        self.axes, self.digits, self.out = template.axes, template.digits, Builder(span)
        self.numbers = zip(template.numbers, binding, strict=True)
        self.buffers = {t: ir.Buffer("memory", t.dtype, len(t.shape)) for t in template.tensors}
        self.uniforms: dict[int, ir.Scalar] = {}
        self.arguments: list[ir.Scalar] = []
        self.values: dict[GridExpr, Any] = {}

    def number(self) -> ir.Value:
        (number, kind), place = next(self.numbers)
        if place is None:
            return ir.Const(number, kind)
        return self.uniforms.setdefault(place, ir.Scalar("number", kind))

    def value(self, node: GridExpr) -> Any:
        if node.op != "const":
            return self.values[node]
        return ir.Const(node.detail, ir.BOOL) if node.type is ir.BOOL else self.number()

    def emit(self, node: GridExpr) -> None:
        self.out.span = node.span
        inputs = [self.value(part) for part in node.inputs]
        if node.guard is None:
            self.values[node] = self.compute(node, inputs)
        else:
            with self.out.when(inputs.pop()):
                self.values[node] = self.out.op("copy", self.compute(node, inputs))

    def compute(self, node: GridExpr, args: list[Any]) -> Any:
        out = self.out
        match node.op:
            case "axis":
                return ir.ThreadIndex(self.axes.index(node))
            case "argument":
                return self.argument(node)
            case "sum":
                return self.sum(args, node.detail[0])
            case "load":
                target = ir.Var("", node.type)
                out.add(ir.Load(target, self.buffers[node.tensors[0]], tuple(args), node.span))
                return target
            case "check":
                return out.add(replace(node.detail, ok=args[0], values=tuple(args[1:])))
            case "loop":
                with out.when(args[0]):
                    return self.loop(node.detail, node.tensors, args[1:])
            case "output":
                name, index = args[0][node.detail]
                return name if isinstance(name, ir.Var) else out.load(name, index)
        return out.op(node.op, *args)

    def argument(self, node: GridExpr) -> ir.Value:
        out, kind, digits = self.out, node.type, self.digits(node)
        scalars = [ir.Scalar("argument", ir.FLOAT if digits else kind) for _ in range(digits or 1)]
        self.arguments += scalars
        total: ir.Value = scalars[0]
        for place, scalar in enumerate(scalars[:digits]):
            shift = _DIGIT * (digits - 1 - place)
            low, high = (0, (1 << _DIGIT) - 1) if place else (node.low >> shift, node.high >> shift)
            # The clamp changes nothing, but gives the compiler its bounds.
            digit = out.op("min", out.op("max", out.op("to_int", scalar), low), high)
            digit = digit if kind is ir.INT else out.op(f"to_{kind.value}", digit)
            total = (
                out.op("add", out.op("mul", total, ir.Const(1 << _DIGIT, kind)), digit) if place else digit
            )
        return total

    def sum(self, atoms: list[ir.Value], factors: tuple[int, ...]) -> ir.Value:
        out, total = self.out, None
        for atom, factor in zip(atoms, factors, strict=True):
            term = atom if abs(factor) == 1 else out.op("mul", atom, self.number())
            if total is None:
                total = out.op("neg", term) if factor == -1 else term
            else:
                total = out.op("sub" if factor == -1 else "add", total, term)
        assert total is not None
        constant = self.number()
        return (
            total if isinstance(constant, ir.Const) and not constant.value else out.op("add", total, constant)
        )

    def loop(self, region: Region, tensors: Sequence[Tensor], args: list[ir.Value]) -> list[tuple[Any, int]]:
        out, given, written = self.out, iter(args), set(walk.written(region.body))
        names: dict[Any, Any] = {
            stand_in: self.buffers[tensor]
            for (_, stand_in), tensor in zip(region.buffers, tensors, strict=True)
        }

        def rename(item: Any) -> Any:
            if item not in names:
                names[item] = replace(item) if isinstance(item, ir.Var | ir.LocalList | ir.Label) else item
            return names[item]

        for item in region.inputs:
            if isinstance(item, ir.LocalList):
                for index in range(item.length):
                    value = next(given)
                    if not (isinstance(value, ir.Const) and repr(value.value) in ("0", "0.0", "False")):
                        out.store(rename(item), index, value)
            elif item in written:
                out.assign(rename(item), "copy", next(given))
            else:
                names[item] = next(given)
        out.add(*renamed(region.body, rename))
        return [(rename(name), index) for name in region.outputs for index in range(width(name))]
