"""Grid expressions as text."""

from __future__ import annotations

from collections.abc import Sequence

from .expressions import GridExpr, Tensor, postorder


def dump(roots: Sequence[GridExpr]) -> str:
    """One node a line, after its inputs. Constants are written in place, and an int shows its bounds."""
    nodes = [node for node in postorder(roots) if node.op != "const"]
    numbers = {node: number for number, node in enumerate(nodes)}
    tensors = list(dict.fromkeys(tensor for node in nodes for tensor in node.tensors))

    def name(item: GridExpr | Tensor) -> str:
        if isinstance(item, Tensor):
            return f"@{tensors.index(item)}"
        return repr(item.detail) if item.op == "const" else f"%{numbers[item]}"

    lines = [f"{name(tensor)}: {tensor.dtype}{list(tensor.shape)}" for tensor in tensors]
    for node in nodes:
        op, operands = node.op, [*map(name, node.tensors), *map(name, node.args)]
        if op == "sum":
            factors, constant = node.detail
            operands = [*(f"{n} * {term}" for n, term in zip(factors, operands, strict=False)), str(constant)]
        elif op in ("axis", "argument", "output", "check"):
            op += f" {node.detail.kind if op == 'check' else node.detail}"
        bounds = f" {node.low}..{node.high}" if node.type.kind in "iu" else ""
        arguments = f"({', '.join(operands)})" if operands else ""
        guard = f" if {name(node.guard)}" if node.guard else ""
        lines.append(f"{name(node)}: {node.type.value}{bounds} = {op}{arguments}{guard}")
    return "\n".join([*lines, f"roots {', '.join(map(name, roots))}", ""])
