"""Python's built-in functions and the methods of its built-in types."""

from __future__ import annotations

import builtins
import functools
import itertools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from glkernel import _ir as ir
from glkernel._common.intrinsics import random
from glkernel._ir.semantics import NUMPY_TYPE

from . import (
    arithmetic,
    attributes,
    conversions,
    iteration,
    library,
    lists,
    names,
    operators,
    ranges,
    sequences,
    sorting,
)
from .arithmetic import binary, compare, require_int, require_number, require_real
from .captures import MISSING
from .composed import on_ints, round_to, use
from .context import Context
from .conversions import to_int
from .values import (
    Choice,
    Foreign,
    Generator,
    Iterator,
    ListValue,
    RangeValue,
    Value,
    View,
    describe,
    is_complex,
    is_constant,
    is_integral,
    is_number,
    known,
    like,
    type_of,
)

Handler = Callable[..., Value]


def absolute(t: Context, x: Value) -> Value:
    if method := operators.overload(x, "abs"):
        return t.invoke(method, [x], {})
    if operators.on_arrays(t, x):
        return t.invoke(Foreign(np.absolute), [x], {})
    require_number(t, x, "abs()")
    if is_constant(x):
        return math.hypot(x.real, x.imag) if type(x) is complex else abs(x)
    if is_complex(x):
        real, imag = (conversions.part(t, x, which) for which in ("real", "imag"))
        return arithmetic.apply(t, "hypot", t.kind(real), real, imag)
    kind = arithmetic.kind_for(t, "abs", x)
    return x if kind.type is ir.BOOL else arithmetic.apply(t, "abs", kind, x)


def _round(t: Context, number: Value, ndigits: Value = None) -> Value:
    require_real(t, number, "round()")
    if ndigits is not None:
        return round_to(t, number, ndigits)
    if is_constant(number) and abs(number) < 1e308:
        return round(number)
    return to_int(t, number if is_integral(number) else arithmetic.apply(t, "rint", t.kind(number), number))


def _pow(t: Context, base: Value, exp: Value, mod: Value = None) -> Value:
    if mod is None:
        return operators.binary(t, "**", base, exp)
    for value in (base, exp, mod):
        require_int(t, value, "pow() with a modulus")
    return on_ints(t, library.modular_power, base, exp, mod)


def divide_with_remainder(t: Context, x: Value, y: Value) -> Value:
    divide = operators.binary if operators.on_arrays(t, x, y) else binary
    return divide(t, "//", x, y), divide(t, "%", x, y)


def _extreme(which: str) -> Handler:
    def handler(
        t: Context, first: Value, *others: Value, key: Value = None, default: Value = MISSING
    ) -> Value:
        items = (first, *others) if others else first
        if not isinstance(items, Generator):
            sequences.length(t, items, f"take the {which}() of")
        if isinstance(items, ListValue) and not items.storage:
            items = tuple(lists.contents(t, items))
        if isinstance(items, tuple) and items and key is None and not isinstance(items[0], tuple):
            for item in items:
                require_real(t, item, f"{which}()")
            return functools.reduce(functools.partial(arithmetic.extreme, t, which), items)
        if isinstance(items, tuple) and items:
            return use(t, library.extreme_of_tuple, items, key, which == "min")
        return use(t, library.extreme, items, key, which == "min", None if default is MISSING else (default,))

    return handler


def _next(t: Context, iterator: Value, default: Value = MISSING) -> Value:
    if not isinstance(iterator, Generator | Iterator):
        t.fail(f"next() needs a generator, not {describe(iterator)}", "index it instead.")
    return use(t, library.first, iterator, None if default is MISSING else (default,))


def _limits_of(describer: Callable[[str], object]) -> Handler:
    def handler(t: Context, dtype: Value) -> Value:
        try:
            return Foreign(describer(dtype_name(t, dtype)))
        except ValueError as error:
            t.fail(str(error), "use np.finfo for floats and np.iinfo for ints.")

    return handler


def _sum(t: Context, iterable: Value, start: Value = 0) -> Value:
    return use(t, library.total, iterable, start)


def _range(t: Context, start: Value, stop: Value = MISSING, step: Value = 1) -> Value:
    start, stop = (0, start) if stop is MISSING else (start, stop)
    for bound in (start, stop, step):
        require_int(t, bound, "range()")
    if known(step) == 0:
        t.check(False, "value", "the step of range() must not be zero")
        return RangeValue(0, 0, 1)
    t.check(compare(t, "!=", known(step), 0), "value", "the step of range() must not be zero")
    return RangeValue(*[to_int(t, known(bound)) for bound in (start, stop, step)])


def _len(t: Context, obj: Value) -> Value:
    if isinstance(obj, Iterator):
        sequences.refuse(t, obj, "take the length of")
    if isinstance(obj, Foreign) and hasattr(obj.obj, "__len__") and not isinstance(obj.obj, type):
        return t.captures.watch(functools.partial(len, obj.obj))
    return sequences.length(t, obj)


def _iterator(t: Context, function: str, sources: tuple[Value, ...], start: Value = 0) -> Value:
    sources = tuple(
        tuple(iteration.items(t, s, function)) if isinstance(s, Generator) else s for s in sources
    )
    return Iterator(function, sources, len(t.loops), start)


def _enumerate(t: Context, iterable: Value, start: Value = 0) -> Value:
    require_int(t, start, "enumerate()")
    return _iterator(t, "enumerate", (iterable,), to_int(t, start) if t.promotion.has_widths else start)


def _zip(t: Context, *iterables: Value, strict: Value = False) -> Value:
    result = _iterator(t, "zip", iterables)
    if strict is not False:
        lengths = [sequences.length(t, source, "loop over") for source in result.sources]
        lenient = arithmetic.negate(t, arithmetic.truth(t, strict))
        for pair in itertools.pairwise(lengths):
            ok = arithmetic.either(t, lenient, compare(t, "==", *pair))
            t.check(ok, "value", "zip() got {0} items from one argument and {1} from the next", *pair)
    return result


def _reversed(t: Context, sequence: Value) -> Value:
    if isinstance(sequence, RangeValue) and (backwards := ranges.reverse(t, sequence)):
        return backwards
    return _iterator(t, "reversed", (sequence,))


def _list(t: Context, iterable: Value = ()) -> Value:
    return lists.make(t, iteration.items(t, iterable, "make a list of"))


def _tuple(t: Context, iterable: Value = ()) -> Value:
    return tuple(iteration.items(t, iterable, "make a tuple of"))


def _map(t: Context, function: Value, *iterables: Value) -> Value:
    return use(t, library.mapped, function, _zip(t, *iterables))


def _python_type(t: Context, value: Value) -> type:
    value = value.options[0] if isinstance(value, Choice) else value
    if is_number(value):
        if not (is_constant(value) or t.frame.hidden) and t.promotion.is_numpys(t.kind(value)):
            return NUMPY_TYPE[value.type]
        return type_of(value).python
    if isinstance(value, Foreign):
        return type(value.obj)
    return {View: np.ndarray, ListValue: list, RangeValue: range}.get(type(value), type(value))


def _watched_type(t: Context, value: Value) -> type:
    if isinstance(value, Foreign):
        t.captures.watch(functools.partial(type, value.obj))
    return _python_type(t, value)


def _isinstance(t: Context, obj: Value, classes: Value) -> Value:
    if isinstance(classes, tuple):
        return any(_isinstance(t, obj, cls) for cls in classes)
    found = _watched_type(t, obj)
    twins = (
        {}
        if t.promotion.keeps_scalars
        else {float: np.float32, int: np.int32, bool: np.bool_, complex: np.complex64}
    )
    twin = twins.get(found, found)
    try:
        return issubclass(found, classes.obj) or (not is_constant(obj) and issubclass(twin, classes.obj))
    except (AttributeError, TypeError):
        t.fail(f"isinstance() needs a class, not {describe(classes)}", "name a class, such as float.")


def _random(t: Context, seed: Value, counter: Value) -> Value:
    require_int(t, seed, "the seed of random()")
    require_int(t, counter, "the counter of random()")
    return t.op("random", t.operand(seed, ir.INT), t.operand(counter, ir.INT))


def _product(t: Context, first: Value, *others: Value, repeat: Value = 1) -> Value:
    sources = [first, *others] * min(arithmetic.static_int(t, repeat, "repeat"), 64)
    if len(sources) in (2, 3) and not any(isinstance(source, Iterator | Generator) for source in sources):
        return use(t, library.pairs if len(sources) == 2 else library.triples, *sources)
    columns = [iteration.items(t, source, "multiply out") for source in sources]
    lists.require_length(t, functools.reduce(operator.mul, map(len, columns), 1))
    return tuple(itertools.product(*columns))


_FUNCTIONS: dict[object, Handler] = {
    abs: absolute,
    all: lambda t, iterable: use(t, library.all_true, iterable),
    any: lambda t, iterable: use(t, library.any_true, iterable),
    bool: conversions.to_bool,
    complex: conversions.to_complex,
    divmod: divide_with_remainder,
    enumerate: _enumerate,
    float: conversions.to_float,
    int: to_int,
    isinstance: _isinstance,
    len: _len,
    list: _list,
    map: _map,
    max: _extreme("max"),
    min: _extreme("min"),
    next: _next,
    pow: _pow,
    range: _range,
    reversed: _reversed,
    round: _round,
    sorted: sorting.sort,
    sum: _sum,
    tuple: _tuple,
    type: lambda t, obj: Foreign(_watched_type(t, obj)),
    zip: _zip,
    itertools.product: _product,
    itertools.pairwise: lambda t, iterable: use(t, library.neighbours, iterable),
    np.finfo: _limits_of(np.finfo),
    np.iinfo: _limits_of(np.iinfo),
    random: _random,
}
_HANDLERS = {id(function): handler for function, handler in _FUNCTIONS.items()}
NAMES = frozenset(name for name, function in vars(builtins).items() if id(function) in _HANDLERS)


def handler_for(obj: object) -> Handler | None:
    return _HANDLERS.get(id(obj))


def _overwrite(t: Context, target: ListValue, items: list[Value]) -> None:
    for index, item in enumerate(items):
        lists.store(t, target, index, item)


def _sort(t: Context, target: ListValue, *, key: Value = None, reverse: Value = False) -> None:
    _overwrite(t, target, lists.contents(t, sorting.sort(t, target, key=key, reverse=reverse)))


def _replace(t: Context, record: Value, **changes: Value) -> Value:
    for name in changes:
        attributes.attribute(t, record, name)
    return like(record, [changes.get(name, item) for name, item in zip(record._fields, record, strict=True)])


def _entries(t: Context, mapping: Value) -> tuple[tuple[Value, Value], ...]:
    keys = mapping if isinstance(mapping, dict) else t.captures.items(mapping.obj)
    return tuple((key, sequences.subscript(t, mapping, key)) for key in names.lift(t, tuple(keys)))


def _get(t: Context, mapping: Value, key: Value, default: Value = None) -> Value:
    if isinstance(mapping, dict):
        return mapping.get(sequences.static_key(t, key), default)
    entry = t.captures.entry(mapping.obj, sequences.static_key(t, key))
    return default if entry is MISSING else names.lift(t, entry)


def _int_method(function: Callable[..., Any]) -> Handler:
    def handler(t: Context, number: Value) -> Value:
        require_int(t, number, f"{function.__name__}()")
        return getattr(number, function.__name__)() if is_constant(number) else on_ints(t, function, number)

    return handler


def _item(t: Context, number: Value) -> Value:
    return _FUNCTIONS[type_of(number).python](t, number) if t.promotion.has_widths else number


def _astype(t: Context, number: Value, dtype: Value) -> Value:
    """Python's own types name no width."""
    if isinstance(dtype, Foreign) and any(dtype.obj is cls for cls in (int, float, complex)):
        return conversions.cast(t, number, t.promotion.python(dtype.obj).type.dtype)
    return conversions.cast(t, number, dtype_name(t, dtype))


METHODS: dict[str, Handler] = {
    "append": lambda t, target, item: lists.extend(t, target, [item]),
    "extend": lambda t, target, iterable: lists.extend(t, target, iteration.items(t, iterable, "add")),
    "copy": lambda t, source: _list(t, source),
    "sort": _sort,
    "reverse": lambda t, target: _overwrite(t, target, lists.contents(t, target)[::-1]),
    "count": lambda t, source, value: use(t, library.count, source, value),
    "index": lambda t, source, value: use(t, library.index, source, value),
    "_replace": _replace,
    "get": _get,
    "items": _entries,
    "keys": lambda t, mapping: tuple(key for key, _ in _entries(t, mapping)),
    "values": lambda t, mapping: tuple(value for _, value in _entries(t, mapping)),
    "item": _item,
    "conjugate": conversions.conjugate,
    "conj": conversions.conjugate,
    "astype": _astype,
    "bit_length": _int_method(library.bit_length),
    "bit_count": _int_method(library.bit_count),
    "is_integer": lambda t, number: conversions.to_bool(t, compare(t, "==", binary(t, "%", number, 1), 0)),
}


def dtype_name(t: Context, dtype: Value) -> str:
    try:
        return str(np.dtype(dtype.obj if isinstance(dtype, Foreign) else dtype or "?!").name)
    except TypeError:
        t.fail(f"{describe(dtype)} is not a dtype", "name one, such as np.float32 or np.int64.")
