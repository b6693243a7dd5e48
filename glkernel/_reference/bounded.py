"""What any correct device must give for one thread: `scalar`'s function, computing with error bounds."""

from __future__ import annotations

import enum
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._ir.ops import OPS

from . import bounds
from .call import Call, Deadline, Fault, OutOfTime
from .scalar import PythonPrinter, ThreadFailed, wrapping
from .typed_bounds import BoundedComplex, BoundRules


class Inconclusive(enum.Enum):
    """Why nothing can be said of a thread."""

    UNDECIDED = "its path depends on rounding, or on what the IR leaves open"
    TOO_SLOW = "it did not finish in time"


class BoundedInterpreter:
    """`largest` is the largest int that the device holds, if it cannot wrap as int32 does.

    The call's arrays need only `shape`, `size` and `item`.
    """

    def __init__(self, call: Call, largest: int | None, native_float64: bool = False) -> None:
        self._deadline = Deadline()
        self.may_fail = False
        printer = _BoundedPrinter(
            call, self._deadline, largest, BoundRules(native_float64, call.kernel.fastmath)
        )
        printer.namespace["doubt"] = self._doubt
        self._run = printer.compiled()
        self._large_uniforms = printer.has_large_uniforms

    def of_thread(self, position: tuple[int, ...], seconds: float) -> list[list[Any]] | Fault | Inconclusive:
        """The values of each result, as `bounds` has them, or the thread's fault.

        Afterwards `may_fail` says whether a device may fail the thread all the same: a check was open, or
        an int may have been too large for it.
        `seconds` count this thread's own time on the processor.
        """
        if self._run is None:
            return Inconclusive.TOO_SLOW
        self._deadline.restart(seconds)
        self.may_fail = self._large_uniforms
        try:
            with np.errstate(all="ignore"):
                return self._run(*position)
        except ThreadFailed as failure:
            return Inconclusive.UNDECIDED if failure.fault.kind == "loop" else failure.fault
        except bounds.Undecided:
            return Inconclusive.UNDECIDED
        except OutOfTime:
            return Inconclusive.TOO_SLOW

    def _doubt(self) -> Any:
        self.may_fail = True
        return bounds.UNKNOWN


def _shift_left(value: int, count: int) -> int:
    return value << min(count, 64)


def _power(base: int, exponent: int) -> int:
    """Equal to the true power modulo 2**64, and large if that is."""
    if exponent < 0:
        raise bounds.Undecided
    result: int = base**exponent if abs(base) < 2 or exponent < 64 else pow(base, exponent, 2**64) + 2**64
    return result


#: The operations on ints and bools that have no `Op.python`.
_ON_INTS = {
    "shl": "shift_left({0}, {1})",
    "pow": "power({0}, {1})",
    "to_int": "max(min(int({0}), 2**31 - 1), -(2**31))",
}


class _BoundedPrinter(PythonPrinter):
    """An operation that Python refuses, such as `n // 0`, gives an unknown value, as does a stray load."""

    zeros = {
        type: {"f": (0.0, 0.0), "c": BoundedComplex((0.0, 0.0), (0.0, 0.0))}.get(type.kind, zero)
        for type, zero in PythonPrinter.zeros.items()
    }

    def __init__(self, call: Call, deadline: Deadline, largest: int | None, rules: BoundRules) -> None:
        super().__init__(call, deadline)
        self.largest, self.rules, self.has_large_uniforms = largest, rules, False
        self.namespace |= {
            "UNKNOWN": bounds.UNKNOWN,
            "Undecided": bounds.Undecided,
            "BoundedComplex": BoundedComplex,
        }
        self.namespace |= {"shift_left": _shift_left, "power": _power, "ThreadFailed": ThreadFailed}

    def uniform(self, value: ir.Const | ir.Scalar | ir.Extent) -> Any:
        number = super().uniform(value)
        if value.type is ir.INT and self.largest and abs(number) > self.largest:
            self.has_large_uniforms = True
            return bounds.UNKNOWN
        return self.rules.given(value.type)(number) if value.type.kind in "fc" else number

    def statement(self, s: ir.Statement, depth: int) -> set[ir.Label]:
        match s:
            case ir.Load():
                target = self.name(s.target)
                lines = [f"{target} = {self.element(s.source, s.indices)}"]
                if isinstance(s.source, ir.Buffer) and s.target.type.kind in "fc":
                    lines += [f"{target} = {self.constant(self.rules.given(s.target.type))}({target})"]
                elif s.target.type is ir.INT:
                    lines += self.fitted(target, ir.INT)
                inside = f"if not ({self.inside(s.source, s.indices)}): raise Undecided"
                self.emit(depth, *self.or_unknown(target, [inside, *lines]))
            case ir.Store():
                self.emit(depth, f"if not ({self.inside(s.destination, s.indices)}): raise Undecided")
                super().statement(s, depth)
            case ir.Check():
                ok, fault = self.name(s.ok), self.constant(Fault(s.kind, s.message, s.span))
                self.emit(
                    depth, f"if {ok} is UNKNOWN: doubt()", f"elif not {ok}: raise ThreadFailed({fault})"
                )
            case ir.For():
                self.emit(depth, f"if not {self.name(s.step)}: raise Undecided")
                return super().statement(s, depth)
            case _:
                return super().statement(s, depth)
        return set()

    def inside(self, source: ir.Buffer | ir.LocalList, indices: tuple[ir.Value, ...]) -> str:
        shape = self.call.array(source).shape if isinstance(source, ir.Buffer) else (source.length,)
        return " and ".join(f"0 <= {self.name(i)} < {n}" for i, n in zip(indices, shape, strict=True)) or "1"

    def element(self, source: ir.Buffer | ir.LocalList, indices: tuple[ir.Value, ...]) -> str:
        listed = ", ".join(map(self.name, indices))
        if isinstance(source, ir.LocalList):
            return f"{self.name(source)}[{listed}]"
        return f"{self.constant(self.call.array(source).item)}({listed})"

    def assignment(self, s: ir.Assign) -> list[str]:
        target, args = self.name(s.target), [self.name(arg) for arg in s.args]
        if s.op == "copy":
            return [f"{target} = {args[0]}"]
        operand, result = s.args[0].type, s.target.type
        if s.op != "select" and (operand.kind in "fc" or result.kind in "fc"):
            lines = [f"{target} = {self.constant(self.rules.of(s.op, operand, result))}({', '.join(args)})"]
        else:  # What is left is a conversion, which wraps.
            lines = [f"{target} = {(OPS[s.op].python or _ON_INTS.get(s.op, 'int({0})')).format(*args)}"]
        if result.kind in "iu" and s.op != "select":
            lines += self.fitted(target, result)
        return self.or_unknown(target, lines)

    def fitted(self, whole: str, type: ir.Type) -> list[str]:
        if self.largest and type is ir.INT:
            return [f"if not -{self.largest} <= {whole} <= {self.largest}: {whole} = doubt()"]
        return [wrapping(whole, type)]

    def or_unknown(self, target: str, lines: list[str]) -> list[str]:
        unknown = "doubt()" if self.largest else "UNKNOWN"
        refused = f"except (TypeError, ValueError, ArithmeticError): {target} = {unknown}"
        return ["try:", *(f" {line}" for line in lines), refused]
