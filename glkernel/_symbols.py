"""Numbers that stand for a pipeline's arguments while it is recorded."""

from __future__ import annotations

import math
import numbers
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn

import numpy as np

#: `("input", position)`, `("const", value)`, or an operation followed by the slots of its operands.
Term = tuple[Any, ...]


def _total(function: Any) -> Callable[..., float]:
    """numpy's function, which gives NaN or an infinity where that of `math` would raise."""

    def apply(*operands: float) -> float:
        with np.errstate(all="ignore"):
            return float(function(*map(float, operands)))

    return apply


_ARITHMETIC = "add sub mul floordiv mod neg abs".split()
_BITS = "and or xor lshift rshift".split()
_COMPARISONS = "lt le gt ge eq ne".split()
_FUNCTIONS = "sqrt exp log sin cos tan".split()

#: Each means what it does in Python, on ints of any size and on doubles.
OPERATIONS: dict[str, Callable[..., Any]] = {
    **{name: getattr(operator, f"__{name}__") for name in (*_ARITHMETIC, *_BITS, *_COMPARISONS, "truediv")},
    **{name: _total(getattr(np, name)) for name in _FUNCTIONS},
    "pow": math.pow,
    "intpow": operator.pow,
    "min": lambda a, b: b if b != b else min(a, b),
    "max": lambda a, b: b if b != b else max(a, b),
    "float": float,
}
_UFUNCS = {
    **{name: name for name in ("add", *_FUNCTIONS)},
    **{"subtract": "sub", "multiply": "mul", "divide": "truediv", "floor_divide": "floordiv"},
    **{"remainder": "mod", "power": "pow", "negative": "neg", "absolute": "abs"},
    **{"minimum": "min", "maximum": "max", "equal": "eq", "not_equal": "ne"},
    **{"less": "lt", "less_equal": "le", "greater": "gt", "greater_equal": "ge"},
}


def evaluate(terms: Iterable[Term], inputs: Sequence[Any]) -> list[Any]:
    """The value of every slot."""
    values: list[Any] = []
    for op, *operands in terms:
        if op == "const":
            values.append(operands[0])
        elif op == "input":
            values.append(inputs[operands[0]])
        else:
            values.append(OPERATIONS[op](*[values[slot] for slot in operands]))
    return values


class Tape:
    """The arithmetic that one recording did, and the values that Python code branched on.

    `refuse(action, fix)` raises the error for something that cannot be recorded.
    """

    def __init__(self, refuse: Callable[[str, str], NoReturn]) -> None:
        self.refuse = refuse
        self.terms: list[Term] = []
        self.guards: dict[int, Any] = {}
        self._slots: dict[object, int] = {}

    def _slot(self, term: Term) -> int:
        # By repr, since 1, 1.0 and True are equal, as are 0.0 and -0.0.
        slot = self._slots.setdefault(repr(term[1]) if term[0] == "const" else term, len(self.terms))
        if slot == len(self.terms):
            self.terms.append(term)
        return slot

    def input(self, position: int, example: Any, argument: str | None = None) -> Symbol:
        return Symbol(self, self._slot(("input", position)), example, argument)

    def slot(self, number: Any) -> int:
        if not isinstance(number, Symbol):
            return self._slot(("const", number))
        if number.tape is not self:
            self.refuse("use a number kept from another recording", "Pass it as an argument.")
        return number.slot

    def apply(self, op: str, *given: Any) -> Any:
        operands = [_plain(operand) for operand in given]
        if any(operand is None for operand in operands):
            return NotImplemented
        examples = [operand.example if isinstance(operand, Symbol) else operand for operand in operands]
        whole = not any(isinstance(example, float) for example in examples)
        if op == "pow" and whole and type(operands[1]) is int and operands[1] >= 0:
            op = "intpow"
        if op in ("add", "mul") and type(examples[0]) is type(examples[1]) is int:
            for one, other in (operands, operands[::-1]):
                if type(one) is int and one == (op == "mul"):
                    return other
        example = OPERATIONS[op](*examples)
        argument = next((o.argument for o in operands if isinstance(o, Symbol) and o.argument), None)
        result = Symbol(self, self._slot((op, *map(self.slot, operands))), example, argument)
        if op in ("min", "max"):  # whose type must not depend on which side wins
            result.example = int(example) if whole else float(example)
            return result if whole else self.apply("float", result)
        return result


def _plain(operand: Any) -> Any:
    if isinstance(operand, np.generic | np.ndarray) and operand.ndim == 0:
        operand = operand.item()
    if isinstance(operand, Symbol | bool):
        return operand
    if isinstance(operand, numbers.Real):
        return int(operand) if isinstance(operand, numbers.Integral) else float(operand)
    return None


def _operator(op: str, reflected: bool = False) -> Callable[..., Any]:
    if reflected:
        return lambda self, other: self.tape.apply(op, other, self)
    return lambda self, *other: self.tape.apply(op, self, *other)


class Symbol:
    """A scalar argument, an array's length, or arithmetic on them.

    Python may look at a length: the recording then holds only where it would see the same again.
    It may not look at anything computed from a scalar `argument`, which has to stay a uniform.
    """

    __slots__ = ("argument", "example", "slot", "tape")

    def __init__(self, tape: Tape, slot: int, example: Any, argument: str | None) -> None:
        self.tape, self.slot, self.example, self.argument = tape, slot, example, argument

    @property
    def type(self) -> type:
        return type(self.example)

    def _look(self, action: str) -> Any:
        if self.argument:
            self.tape.refuse(
                f"use {self.argument} {action}",
                "A scalar argument may go to kernels, through arithmetic and through numpy's sqrt, exp, log, "
                "sin, cos, tan, minimum and maximum. To steer the pipeline's own Python, make it a global "
                "or a closure variable instead: the pipeline is recorded again whenever those change.",
            )
        self.tape.guards[self.slot] = self.example
        return self.example

    def __bool__(self) -> bool:
        if self.type is not bool:
            return bool(self != 0)
        return bool(self._look("in a condition"))

    def __index__(self) -> int:
        return operator.index(self._look("as a count or an index"))

    def __int__(self) -> int:
        return int(self._look("as a Python int"))

    def __float__(self) -> float:
        return float(self._look("as a Python float"))

    def __round__(self, digits: int | None = None) -> Any:
        return round(self._look("in round()"), digits)

    def __hash__(self) -> int:
        return hash(self._look("as a key"))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray[Any, Any]:
        return np.array(self._look("in a numpy array"), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method == "__call__" and not options and ufunc.__name__ in _UFUNCS:
            result = self.tape.apply(_UFUNCS[ufunc.__name__], *inputs)
            if result is not NotImplemented:
                return result
        seen = [x._look(f"in numpy.{ufunc.__name__}") if isinstance(x, Symbol) else x for x in inputs]
        return getattr(ufunc, method)(*seen, **options)

    def bit_length(self) -> int:
        if self.argument or self.example <= 0:
            return operator.index(self).bit_length()
        length: int = self.example.bit_length()
        bool(self >> (length - 1) == 1)  # a guard that every number of this length passes
        return length

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return self // other, self % other

    def __pos__(self) -> Any:
        return self * 1

    def __repr__(self) -> str:
        return f"<a value of {self.argument}>" if self.argument else repr(self.example)

    __add__, __radd__ = _operator("add"), _operator("add", True)
    __sub__, __rsub__ = _operator("sub"), _operator("sub", True)
    __mul__, __rmul__ = _operator("mul"), _operator("mul", True)
    __truediv__, __rtruediv__ = _operator("truediv"), _operator("truediv", True)
    __floordiv__, __rfloordiv__ = _operator("floordiv"), _operator("floordiv", True)
    __mod__, __rmod__ = _operator("mod"), _operator("mod", True)
    __pow__, __rpow__ = _operator("pow"), _operator("pow", True)
    __and__, __rand__ = _operator("and"), _operator("and", True)
    __or__, __ror__ = _operator("or"), _operator("or", True)
    __xor__, __rxor__ = _operator("xor"), _operator("xor", True)
    __lshift__, __rlshift__ = _operator("lshift"), _operator("lshift", True)
    __rshift__, __rrshift__ = _operator("rshift"), _operator("rshift", True)
    __neg__, __abs__ = _operator("neg"), _operator("abs")
    __lt__, __le__, __gt__, __ge__ = _operator("lt"), _operator("le"), _operator("gt"), _operator("ge")
    __eq__, __ne__ = _operator("eq"), _operator("ne")
