"""From a Python function and its argument types to an IR kernel."""

from __future__ import annotations

import inspect
import sys
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from inspect import Parameter
from types import FunctionType
from typing import Any

from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._common.errors import CompileError, ConstantOverflowError, LimitError
from glkernel._common.static import Static
from glkernel._ir.types import NARROW

from . import arrays, calls, draft, expressions, lengths, limits, names, results, statements
from .captures import Captures
from .context import Context, Dialect, StartOver, Unreachable, WidthNamed
from .diagnostics import report
from .facts import Facts
from .promotion import BYTE, Promotion
from .values import Kind, Value, like

_STACK_FOR_DEEP_KERNELS = 4000
_deep_lock = threading.RLock()


@dataclass(frozen=True)
class ArrayType:
    """The type of an array argument."""

    dtype: ir.DType
    rank: int


@dataclass(frozen=True)
class ScalarType:
    """The type of an argument that is a numpy scalar, and keeps its dtype."""

    dtype: ir.DType


@dataclass(frozen=True)
class Translation:
    """A kernel, which stays right for as long as `captures.unchanged()`, for the shapes that it `suits`.

    Its buffers are the arguments and then the `tables`: constant arrays that are too large to compile in.
    """

    kernel: ir.Kernel
    captures: Captures
    tables: tuple[NDArray[Any], ...] = ()
    suits: lengths.Test | None = None


def translate(
    function: Callable[..., Any],
    argument_types: tuple[Any, ...],
    rank: int,
    *,
    checks: bool = True,
    max_iterations: int = ir.DEFAULT_MAX_ITERATIONS,
    precision: ir.Precision = "single",
    dialect: Dialect | None = None,
    aliases: Mapping[int, int] | None = None,
    shapes: Sequence[tuple[int, ...]] = (),
) -> Translation:
    """Specialise `function` for a launch of `rank` axes.

    Each of `argument_types` is an ArrayType, a ScalarType, the `ir.Type` that holds a Python number, a tuple
    of argument types, a `Static`, or None or a string, which stand for themselves.
    `aliases` maps a parameter's position to that of an earlier
    one that is the same array. `shapes` are the arrays', for a kernel that needs a length as a constant.
    """
    if not isinstance(function, FunctionType):
        raise TypeError(f"a kernel is made from a def or a lambda, not from {type(function).__name__}")
    job = _Job(
        function,
        argument_types,
        rank,
        checks,
        max_iterations,
        precision,
        dialect or Dialect(),
        aliases or {},
        shapes,
    )
    try:
        try:
            return job.run()
        except RecursionError:
            return _with_deep_stack(job.run)
    except (CompileError, LimitError) as error:
        failure = type(error)(*error.args)
    raise failure  # A new one, so that the traceback has none of the compiler's frames.


def signature(function: Callable[..., Any]) -> inspect.Signature:
    """A kernel's parameters. A decorator's wrapper that just passes `*args` on has those of what it wraps."""
    own = inspect.signature(function, follow_wrapped=False)
    passes_on = any(parameter.kind is Parameter.VAR_POSITIONAL for parameter in own.parameters.values())
    return inspect.signature(function) if passes_on else own


def _with_deep_stack(action: Callable[[], Translation]) -> Translation:
    with _deep_lock:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + _STACK_FOR_DEEP_KERNELS)
        try:
            return action()
        except RecursionError:
            raise LimitError("the kernel is nested too deeply to compile\nFix: flatten it.") from None
        finally:
            sys.setrecursionlimit(limit)


class _Translator(Context):
    evaluate = expressions.evaluate
    evaluate_optional = expressions.evaluate_optional
    condition = expressions.condition
    execute = statements.execute
    assign = statements.assign
    invoke = calls.invoke


@dataclass
class _Job:
    function: FunctionType
    argument_types: tuple[Any, ...]
    rank: int
    checks: bool
    max_iterations: int
    precision: ir.Precision
    dialect: Dialect
    aliases: Mapping[int, int]
    shapes: Sequence[tuple[int, ...]]

    def run(self) -> Translation:
        promotion = self.dialect.promotion(self.precision)
        try:
            return self._settle(promotion)
        except WidthNamed:
            overflow = None
        except ConstantOverflowError as error:  # It stands, unless a width is named further on.
            if not promotion.named:
                raise
            overflow = error
        assert promotion.named
        return self._settle(promotion.named, overflow)

    def _settle(self, promotion: Promotion, unless_named: CompileError | None = None) -> Translation:
        """Translate until an attempt learns nothing new. Most kernels take one or two."""
        facts, steps = Facts(shapes=self.shapes), 0
        while True:
            frame = calls.frame_for(self.function, None)
            t = _Translator(frame, self.rank, self.checks, self.dialect, promotion, facts)
            specialised = len(facts.lengths)
            try:
                kernel = self._attempt(t)
            except StartOver:
                kernel = None
                if len(facts.lengths) > specialised:  # Other branches are taken now, and other arrays lazy.
                    facts = Facts(shapes=self.shapes, lengths=facts.lengths)
            except CompileError as error:
                if not t.outdated:
                    raise error if t.names_width else unless_named or error from None
                kernel = None
            if kernel and unless_named and not t.names_width:
                raise unless_named
            if kernel:
                return Translation(kernel, t.captures, tuple(t.tables.values()), lengths.test(t))
            steps += t.steps
            if steps > limits.STEPS * 4:
                t.exceed(
                    "the types of the kernel's variables take too long to settle",
                    "start each variable that will hold floats at 0.0 rather than 0.",
                )

    def _attempt(self, t: Context) -> ir.Kernel | None:
        node, span = t.frame.source.node, t.span
        t.captures.function(self.function)
        inputs: list[ir.Scalar] = []
        self.dialect.begin(t)
        arguments = self._arguments(t, inputs)
        try:
            value = calls.run(t, node, arguments, discard=self.dialect.writes_arrays)
        except Unreachable:
            if t.last_raise and not self.dialect.writes_arrays:
                message = f"every thread would raise {t.last_raise[0]}"
                raise CompileError(
                    report(message, t.last_raise[1], "change the values that lead here.")
                ) from None
            # An endless loop, which the launch reports.
            value = None if self.dialect.writes_arrays else 0.0
        outputs = results.build(t, value)
        if t.outdated or (t.bytes_outdated and BYTE in t.kinds.values()):
            return None
        return ir.Kernel(
            name=self.function.__name__,
            rank=self.rank,
            buffers=(*t.buffers, *t.tables),
            scalars=tuple(inputs),
            body=draft.finish(
                t.draft, [value for output in outputs for value in output.values], t.spare, t.guards
            ),
            results=outputs,
            span=span,
            returns_tuple=isinstance(value, tuple),
            checks=self.checks,
            max_iterations=self.max_iterations,
            precision=self.precision,
        )

    def _arguments(self, t: Context, inputs: list[ir.Scalar]) -> dict[str, Value]:
        parameters = signature(self.function).parameters.values()
        if any(parameter.kind is Parameter.VAR_KEYWORD for parameter in parameters):
            t.fail("a kernel cannot take '**' parameters", "name each parameter.")
        values: list[Value] = []
        args: list[Value] = []
        kwargs: dict[str, Value] = {}
        for parameter, argument_type in zip(parameters, self.argument_types, strict=True):
            earlier = self.aliases.get(len(values))
            value = (
                _argument(t, parameter.name, argument_type, inputs) if earlier is None else values[earlier]
            )
            values.append(value)
            if parameter.kind is Parameter.KEYWORD_ONLY:
                kwargs[parameter.name] = value
            else:
                args += value if parameter.kind is Parameter.VAR_POSITIONAL else [value]
        return calls.bind_function(t, self.function, args, kwargs)


def _scalar(t: Context, name: str, kind: Kind, inputs: list[ir.Scalar]) -> Value:
    inputs.append(scalar := ir.Scalar(name, kind.type))
    return t.note(scalar, kind)


def _argument(t: Context, name: str, argument_type: Any, inputs: list[ir.Scalar]) -> Value:
    if isinstance(argument_type, ArrayType):
        if argument_type.dtype not in ("bool", "float32", "int32", "uint8"):
            t.name_width()
        number = len(t.buffers)
        constant = sorted((axis, n) for (array, axis), n in t.facts.lengths.items() if array == number)
        buffer = ir.Buffer(name, argument_type.dtype, argument_type.rank, lengths=tuple(constant))
        t.buffers.append(buffer)
        t.dialect.argument(buffer, number)
        return arrays.whole(buffer) if t.dialect.keeps_0d_arrays else arrays.read(t, arrays.whole(buffer))
    if isinstance(argument_type, ir.Type):
        if argument_type not in NARROW:
            t.name_width()
        return _scalar(t, name, t.promotion.argument(argument_type), inputs)
    if isinstance(argument_type, ScalarType):
        t.name_width()
        return _scalar(t, name, t.promotion.element(argument_type.dtype), inputs)
    if isinstance(argument_type, tuple):
        found = t.dialect.compound_argument(t, name, argument_type, partial(_argument, t, inputs=inputs))
        if found is not NotImplemented:
            return found
        t.captures.members(type(argument_type))
        return like(
            argument_type,
            [_argument(t, f"{name}_{index}", item, inputs) for index, item in enumerate(argument_type)],
        )
    return names.lift(t, argument_type.value) if isinstance(argument_type, Static) else argument_type
