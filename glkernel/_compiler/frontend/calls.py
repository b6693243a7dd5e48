"""Calls. A Python function is inlined, so it is specialised for each call's arguments."""

from __future__ import annotations

import ast
import functools
import inspect
from collections.abc import Callable
from inspect import Parameter
from types import FunctionType
from typing import Any, NoReturn

from glkernel import _ir as ir
from glkernel._common import intrinsics
from glkernel._common.errors import CompileError

from . import (
    attributes,
    builtins,
    control,
    library,
    limits,
    maths,
    methods,
    names,
    numpy_functions,
    refusals,
    special,
    special64,
)
from .context import Context
from .diagnostics import closest
from .frames import Edge, Frame
from .joins import join
from .scopes import local_names
from .source import FunctionNode, source_of
from .values import Closure, Foreign, Maybe, Method, Unusable, Value, describe, like

Keywords = dict[str, Value]

_FELL_OFF = object()


def invoke(t: Context, function: Value, args: list[Value], kwargs: Keywords, discard: bool = False) -> Value:
    match function:
        case Method(function=str()):
            return _handle(
                t, function.function, builtins.METHODS[function.function], [function.receiver, *args], kwargs
            )
        case Method():
            return invoke(t, function.function, [function.receiver, *args], kwargs, discard)
        case Closure():
            outer, node = function.frame, function.node
            name = getattr(node, "name", "<lambda>")
            frame = Frame(name, outer.source, outer.function, _local_names(node), outer, t.span, outer.hidden)
            return _inline(t, node, frame, _bind(t, name, node, function.defaults.get, args, kwargs), discard)
        case Foreign():
            return _invoke_object(t, function.obj, args, kwargs, discard)
    shadowed = isinstance(t.node, ast.Call) and isinstance(t.node.func, ast.Name) and t.node.func.id
    if shadowed and shadowed in builtins.NAMES:
        t.fail(
            f"'{shadowed}' is {describe(function)} here, not the built-in function", "rename the variable."
        )
    is_indexable = hasattr(function, "__len__") or hasattr(function, "axes")
    t.fail(
        f"cannot call {describe(function)}",
        "index it with square brackets."
        if is_indexable
        else "remove the brackets, or write '*' to multiply.",
    )


def _invoke_object(t: Context, obj: Any, args: list[Value], kwargs: Keywords, discard: bool) -> Value:
    value = t.dialect.call(t, obj, args, kwargs)
    if value is not NotImplemented:
        return value
    if obj is library.present:
        return args[0].value if isinstance(args[0], Maybe) else args[0]
    handler = builtins.handler_for(obj) or maths.handler_for(obj)
    if not t.dialect.writes_arrays:
        handler = numpy_functions.handler_for(obj, handler, [*args, *kwargs.values()])
    if handler:
        return _handle(t, getattr(obj, "__name__", "the function"), handler, args, kwargs)
    if isinstance(obj, functools.partial):
        stored = {
            key: names.lift(t, t.captures.entry(obj.keywords, key)) for key in t.captures.items(obj.keywords)
        }
        return invoke(t, names.lift(t, obj.func), [*names.lift(t, obj.args), *args], stored | kwargs, discard)
    if isinstance(obj, type) and names.is_record(obj):
        return _construct(t, obj, args, kwargs)
    refusals.refuse_known(t, obj)
    if isinstance(obj, FunctionType):
        return _call_function(t, obj, args, kwargs, discard)
    # What numba's jit and functools' caches wrap computes the same thing.
    inner = getattr(obj, "py_func", None) or (
        hasattr(obj, "cache_info") and getattr(obj, "__wrapped__", None)
    )
    if isinstance(inner, FunctionType):
        return _call_function(t, inner, args, kwargs, discard)
    if not isinstance(obj, type) and isinstance(inspect.getattr_static(obj, "__call__", None), FunctionType):
        return invoke(t, attributes.attribute(t, Foreign(obj), "__call__"), args, kwargs, discard)
    refusals.refuse(t, obj)


def _handle(
    t: Context, name: str, handler: Callable[..., Value], args: list[Value], kwargs: Keywords
) -> Value:
    try:
        _handler_signature(handler).bind(t, *args, **kwargs)
    except TypeError as error:
        _refuse_arguments(t, name, error, list(_handler_signature(handler).parameters.values())[1:], kwargs)
    args = [names.definite(t, arg) for arg in args]
    return handler(t, *args, **{key: names.definite(t, value) for key, value in kwargs.items()})


_handler_signature = functools.lru_cache(maxsize=512)(inspect.signature)
_local_names = functools.lru_cache(maxsize=128)(local_names)


def _refuse_arguments(
    t: Context, name: str, error: TypeError, parameters: list[Parameter], kwargs: Keywords
) -> NoReturn:
    known = [parameter.name for parameter in parameters]
    unknown = [keyword for keyword in kwargs if keyword not in known]
    if unknown and all(parameter.kind is not Parameter.VAR_KEYWORD for parameter in parameters):
        guess = closest(unknown[0], known)
        fix = f"did you mean '{guess}'?" if guess else f"it takes ({', '.join(known)})."
        t.fail(f"{name}() has no parameter '{unknown[0]}'", fix)
    t.fail(f"{name}(): {error}", f"it takes ({', '.join(known)}).")


def _construct(t: Context, cls: Any, args: list[Value], kwargs: Keywords) -> Value:
    if not cls.__new__.__module__.startswith("namedtuple_") or cls.__init__ is not object.__init__:
        refusals.refuse(t, cls)
    signature = inspect.signature(cls)
    try:
        given = signature.bind(*args, **kwargs).arguments
    except TypeError as error:
        _refuse_arguments(t, cls.__name__, error, list(signature.parameters.values()), kwargs)
    t.captures.members(cls)
    t.captures.attribute(cls.__new__, "__defaults__")
    items = [
        given[name] if name in given else names.lift(t, signature.parameters[name].default)
        for name in cls._fields
    ]
    return like(tuple.__new__(cls), items)


def _call_function(
    t: Context, function: FunctionType, args: list[Value], kwargs: Keywords, discard: bool
) -> Value:
    try:
        frame = frame_for(function, t.span)
    except CompileError as error:
        lines = str(error).splitlines()
        t.fail(lines[0], lines[-1].removeprefix("Fix: "))
    node = frame.source.node
    if not frame.hidden:
        t.captures.function(function)

    return _inline(t, node, frame, bind_function(t, function, args, kwargs), discard)


def bind_function(
    t: Context, function: FunctionType, args: list[Value], kwargs: Keywords
) -> dict[str, Value]:
    node = source_of(function).node

    def default(name: str) -> Value:
        if any(name == parameter.arg for parameter in node.args.kwonlyargs):
            return names.lift(t, t.captures.entry(t.captures.attribute(function, "__kwdefaults__"), name))
        positional = [parameter.arg for parameter in (*node.args.posonlyargs, *node.args.args)]
        defaults = t.captures.attribute(function, "__defaults__")
        return names.lift(t, defaults[positional.index(name) - len(positional)])

    return _bind(t, function.__code__.co_name, node, default, args, kwargs)


def frame_for(function: FunctionType, caller: ir.Span | None) -> Frame:
    source = source_of(function)
    hidden = caller is not None and any(
        function.__globals__ is vars(m)
        for m in (library, methods, numpy_functions.compositions, special, special64, intrinsics)
    )
    return Frame(function.__code__.co_name, source, function, _local_names(source.node), None, caller, hidden)


def closure(t: Context, node: ast.FunctionDef | ast.Lambda) -> Closure:
    return Closure(node, t.frame, {name: t.evaluate(value) for name, value in _defaults(node).items()})


def _defaults(node: FunctionNode) -> dict[str, ast.expr]:
    arguments = node.args
    positional = [*arguments.posonlyargs, *arguments.args]
    pairs = [
        *zip(positional[len(positional) - len(arguments.defaults) :], arguments.defaults, strict=True),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return {parameter.arg: value for parameter, value in pairs if value}


@functools.lru_cache(maxsize=128)
def _signature(node: FunctionNode) -> inspect.Signature:
    arguments, optional = node.args, _defaults(node)
    groups = [
        (Parameter.POSITIONAL_ONLY, arguments.posonlyargs),
        (Parameter.POSITIONAL_OR_KEYWORD, arguments.args),
        (Parameter.VAR_POSITIONAL, [arguments.vararg] if arguments.vararg else []),
        (Parameter.KEYWORD_ONLY, arguments.kwonlyargs),
        (Parameter.VAR_KEYWORD, [arguments.kwarg] if arguments.kwarg else []),
    ]
    return inspect.Signature(
        [
            Parameter(parameter.arg, kind, default=None if parameter.arg in optional else Parameter.empty)
            for kind, group in groups
            for parameter in group
        ]
    )


def _bind(
    t: Context,
    name: str,
    node: FunctionNode,
    default: Callable[[str], Value],
    args: list[Value],
    kwargs: Keywords,
) -> dict[str, Value]:
    signature = _signature(node)
    try:
        given = signature.bind(*args, **kwargs).arguments
    except TypeError as error:
        _refuse_arguments(t, name, error, list(signature.parameters.values()), kwargs)
    for key, parameter in signature.parameters.items():
        if key not in given:
            empty: dict[Any, Value] = {Parameter.VAR_POSITIONAL: (), Parameter.VAR_KEYWORD: {}}
            given[key] = empty[parameter.kind] if parameter.kind in empty else default(key)
    return dict(given)


def _inline(
    t: Context, node: FunctionNode, frame: Frame, arguments: dict[str, Value], discard: bool
) -> Value:
    if node in t.calls and not frame.hidden:
        t.fail(f"'{frame.name}' calls itself, and a kernel cannot use recursion", "write it as a loop.")
    t.inlined += not frame.hidden
    if t.inlined > limits.CALLS:
        t.exceed(
            f"with its helpers inlined, the kernel makes more than {limits.CALLS:,} calls, the limit",
            "call helpers from a loop rather than many times over, or split the kernel in two.",
        )
    t.calls.append(node)
    try:
        with t.instance(), t.at(node, frame):
            return run(t, node, arguments, discard)
    finally:
        t.calls.pop()


def run(t: Context, node: FunctionNode, arguments: dict[str, Value], discard: bool) -> Value:
    """Translate the body of the function whose frame is current, and return its result."""
    frame = t.frame
    if isinstance(node, ast.AsyncFunctionDef):
        t.fail("a kernel cannot use an async function", "remove 'async'.")
    for name, value in arguments.items():
        t.bind(name, value)
    if isinstance(node, ast.Lambda):
        return t.evaluate_optional(node.body)

    def body() -> Value:
        t.execute(node.body)
        return _FELL_OFF

    edges = control.labelled(t, frame.returns, body)
    for edge in edges:
        if edge.value is _FELL_OFF and not discard:
            if len(t.calls) == 1 or any(other.value not in (None, _FELL_OFF) for other in edges):
                _refuse_missing_return(t, node, len(edges) > 1)
        edge.value = None if discard or edge.value is _FELL_OFF else edge.value
    value = join(t, edges, ())
    if isinstance(value, Unusable):
        _refuse_mixed_returns(t, edges, value)
    if len(edges) > 1:
        frame.variables = {}  # They differ from path to path, so a closure that escapes cannot read them.
    return value


def _refuse_missing_return(t: Context, node: ast.FunctionDef, sometimes: bool) -> NoReturn:
    if sometimes:
        message = f"'{node.name}' can get past this statement to its end without returning a value"
        t.fail(message, "add a 'return' after it, for the remaining case.", node.body[-1])
    t.fail(f"'{node.name}' returns nothing", "return this thread's element of the output.", node.body[-1])


def _refuse_mixed_returns(t: Context, edges: list[Edge], problem: Unusable) -> NoReturn:
    odd = next(
        (edge for edge in edges if describe(edge.value) in problem.message.partition(" and ")[2]), edges[-1]
    )
    message = problem.message.replace("{} is", f"'{t.frame.name}' returns")
    t.fail(message, "return the same form from every path; only numbers can differ.", odd.node)
