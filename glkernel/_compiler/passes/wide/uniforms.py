"""float64 arithmetic on scalar arguments alone, which the host does once instead of every thread.

That is what keeps `(1 - alpha) * a[i]` as cheap at full precision as at single.
"""

from __future__ import annotations

from glkernel import _ir as ir
from glkernel._compiler.passes.host import Host
from glkernel._ir import walk
from glkernel._ir.target import formula as f

#: The formula's name for each operation.
_OPERATIONS = {op: op for op in "add sub mul neg abs sqrt exp log sin cos tan".split()} | {"div": "divide"}
_INTS = (ir.INT, ir.INT64)


class Uniforms:
    def __init__(self, kernel: ir.Kernel, host: Host) -> None:
        self._host, self._mutable = host, walk.mutable_variables(kernel)
        self._known: dict[ir.Value, f.Expr] = {
            scalar: host.argument(scalar) for scalar in kernel.scalars if scalar.type in (ir.FLOAT64, *_INTS)
        }
        #: Each of the float32 scalars that were added, by its value.
        self.added: dict[f.Expr, ir.Scalar] = {}

    def note(self, statement: ir.Statement) -> None:
        """Follow a statement of the frontend's kernel."""
        if (target := walk.target(statement)) is not None and target not in self._mutable:
            value = self._result(statement) if isinstance(statement, ir.Assign) else None
            self._known.pop(target, None)
            self._known |= {} if value is None else {target: value}

    def rounded(self, value: ir.Value) -> ir.Scalar | None:
        """A float64 as a float32, if the host knows it. A device with few uniforms keeps most for sizes."""
        known = self._known.get(value)
        if (
            known is not None
            and known not in self.added
            and len(self.added) < self._host.target.uniform_vectors
        ):
            self.added[known] = self._host.derive(getattr(value, "name", ""), known)
        return None if known is None else self.added.get(known)

    def _value(self, value: ir.Value) -> f.Expr | None:
        if isinstance(value, ir.Const):
            return f.real_constant(value.value) if value.type is ir.FLOAT64 else None
        return self._host.extent(value) if isinstance(value, ir.Extent) else self._known.get(value)

    def _result(self, s: ir.Assign) -> f.Expr | None:
        args = [known for arg in s.args if (known := self._value(arg)) is not None]
        if len(args) < len(s.args):
            return None
        if s.op in ("copy", "to_int64") and s.args[0].type in (s.target.type, ir.INT):
            return args[0]
        if s.target.type is not ir.FLOAT64:
            return None
        if s.op == "to_float64":
            return f.real("float", args[0])
        if s.op == "pow" and isinstance(s.args[1], ir.Const) and s.args[1].value == 2:
            return f.real("mul", args[0], args[0])
        return f.real(_OPERATIONS[s.op], *args) if s.op in _OPERATIONS else None
