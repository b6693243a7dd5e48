"""Every operation on numpy's int types, against Python's ints, however its operands arrive."""

import functools
import itertools
import operator

import numpy as np
import pytest
from support.ir_kernels import Sketch

from glkernel import _ir as ir
from glkernel._ir.types import EXACT_TYPES

INTS = [type for type in EXACT_TYPES.values() if type.kind in "iu"]
BINARY = {
    **{name: getattr(operator, name) for name in ("add", "sub", "mul")},
    **{"bitand": operator.and_, "bitor": operator.or_, "bitxor": operator.xor, "min": min, "max": max},
    "floordiv": lambda a, b: b and a // b,
    "mod": lambda a, b: b and a % b,
    "shl": lambda a, n: a << n if 0 <= n < 64 else 0,
    "shr": lambda a, n: a >> (n if 0 <= n < 64 else 64),
    "pow": lambda a, n: pow(a, n, 2**64) if n >= 0 else a ** (n % 2) * (abs(a) == 1),
    **{name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")},
}
ALL_BUT_POWER = [op for op in BINARY if op != "pow"]


def wrapped(numbers, type):
    return np.array([int(n) % 2**64 for n in numbers], np.uint64).astype(type.dtype)


def edges(type):
    near = [2**k + step for k in (7, 8, 15, 16, 24, 31, 32, 63) for step in (-1, 0, 1)]
    plain = [0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 63, 64, 1_000_003, 0x9E3779B97F4A7C15, *near]
    return np.unique(wrapped([*plain, *(-n for n in plain)], type))


def pairs(left, right):
    return [np.array(column) for column in zip(*itertools.product(left, right), strict=True)]


def check(device, k, cases, four_lanes=False):
    """A case is an operation, and for each operand its value in `k` and its numbers.

    A list of results takes one lane, and a bool four.
    """
    type = cases[0][1][0].type
    threads = max(np.size(numbers) for _, *operands in cases for _, numbers in operands)
    values = [k.to(type, k.op(op, *(value for value, _ in operands))) for op, *operands in cases]
    [found] = k.run(device, threads, values)
    assert found.dtype == type.dtype
    for column, (op, *operands) in zip(found.T, cases, strict=True):
        rows = list(zip(*(np.broadcast_to(n, threads).tolist() for _, n in operands), strict=True))
        expected = wrapped(itertools.starmap(BINARY.get(op) or getattr(operator, op), rows), type)
        wrong = [(rows[i], column[i], expected[i]) for i in np.flatnonzero(column != expected)[:3]]
        assert not wrong, op
    if four_lanes:
        total = functools.reduce(functools.partial(k.op, "add"), values)
        assert k.run(device, threads, k.op("eq", total, k.element(found.sum(axis=1, dtype=type.dtype))))[
            0
        ].all()


#: Each type, on the kinds of device that hold it in different ways.
HOLDERS = {
    "webgl1": "int8 uint16 uint32 int64",
    "minimal": "uint8 int16 int32 uint32 uint64",
    "webgl2": "int32 uint32 uint64",
    "opengl": "int64 uint64",
    "opengl-no-int64": "int64",
}


@pytest.fixture(params=[f"{name} {dtype}" for name, dtypes in HOLDERS.items() for dtype in dtypes.split()])
def held(request):
    return request.param.split()


@pytest.fixture
def holder(held, open_device):
    return open_device(held[0])


@pytest.fixture
def type(held):
    return EXACT_TYPES[held[1]]


def test_loaded_operands(holder, type):
    k = Sketch()
    a, b = ((k.element(numbers), numbers) for numbers in pairs(edges(type), edges(type)))
    check(holder, k, [*((op, a, b) for op in BINARY), ("neg", a), ("abs", a)])


def test_constant_operands(holder, type):
    k, numbers = Sketch(), edges(type)
    a, cases = (k.element(numbers), numbers), []
    chosen = {
        "floordiv mod": [0, 1, 8, 1_000_003, -3],
        "shl shr": [0, 5, type.bits // 2, type.bits - 1, type.bits, -1],
        "bitand bitxor lt ge": [0xFF0, type.high, type.low, -1],
        "pow": [0, 3],
        "mul min max": [-7],
    }
    for ops, constants in chosen.items():
        cases += [(op, a, (k.constant(n), n)) for op in ops.split() for n in wrapped(constants, type)]
    [two] = wrapped([2], type)
    cases += [(op, (k.constant(two), two), a) for op in ("pow", "shr", "mod", "le")]
    check(holder, k, cases, four_lanes=type.bits == 64)


def test_scalar_arguments(holder, type):
    numbers = edges(type)
    for first, second in ((3, -2), (type.high, type.low + 2**24 + 1)):
        k = Sketch()
        a, s, t = (k.element(numbers), numbers), *((k.scalar(n), n) for n in wrapped([first, second], type))
        cases = [(op, s, t) for op in ("add", "mul", "shr", "lt", "bitxor")]
        check(holder, k, [*cases, ("mod", a, s), ("ge", a, t), ("sub", t, a)])


@pytest.mark.parametrize(
    "held", [("webgl1", "int64"), ("minimal", "uint32"), ("opengl", "uint64")], ids=" ".join
)
@pytest.mark.parametrize("sources", ["int8 uint8", "int32 int16", "uint32 uint16"])
def test_operands_with_known_ranges(holder, type, sources):
    k = Sketch()
    columns = pairs(*(edges(EXACT_TYPES[name]) for name in sources.split()))
    a, b = ((k.to(type, k.element(numbers)), numbers.astype(type.dtype)) for numbers in columns)
    check(holder, k, [*((op, a, b) for op in ALL_BUT_POWER), ("neg", a), ("abs", a)])


def test_conversions_from_ints(holder, type):
    k, numbers = Sketch(), edges(type)
    a = k.element(numbers)
    whole = [k.to(ir.INT64, k.to(wanted, a)) for wanted in INTS]
    floats = [k.to(ir.FLOAT, k.to(wanted, a)) for wanted in (ir.FLOAT, ir.Type.FLOAT16)]
    found = k.run(holder, len(numbers), whole, floats)
    np.testing.assert_array_equal(found[0].T, [numbers.astype(t.dtype).astype(np.int64) for t in INTS])
    with np.errstate(over="ignore"):
        np.testing.assert_array_equal(found[1].T, [numbers.astype(t) for t in (np.float32, np.float16)])


@pytest.mark.parametrize("name", ["webgl1", "minimal"])
def test_an_int64_from_a_float_is_converted_again_as_if_it_had_been_made(open_device, name):
    device, k = open_device(name), Sketch()
    ends = np.float32([2**24, 2**31, 2**63])
    x = np.float32(
        [0, 0.5, 1, 7.5, np.inf, np.nan, *ends, *np.nextafter(ends, 0), *np.nextafter(ends, np.inf)]
    )
    x, offsets = np.concatenate([x, -x]), np.array([0, 1, -1, 127, -127, 128])
    long, (least, most) = k.to(ir.INT64, k.element(x)), device._runtime.target.integer_range
    moved = [k.op("add", long, k.constant(offset)) for offset in offsets]
    clamped = [
        k.op("min", k.op("max", n, ir.Const(least, ir.INT64)), ir.Const(most, ir.INT64)) for n in moved
    ]
    nearest, again = k.run(device, len(x), clamped, k.to(ir.FLOAT, long))
    whole = np.array([int(min(max(v, -(2**63)), 2**63 - 1)) if v == v else 0 for v in x.tolist()])
    np.testing.assert_array_equal(nearest, np.clip(whole[:, None] + offsets, least, most))
    assert again.tobytes() == whole.astype(np.float32).tobytes()


def test_floats_truncate_and_saturate(wide_device):
    whole = np.concatenate([edges(ir.INT64), edges(ir.Type.UINT64)]).astype(np.float32)
    x = np.concatenate([whole, whole / 3, np.float32([np.nan, np.inf, -np.inf, -0.9, 2**31 - 128, 2e19])])
    k = Sketch()
    a = k.element(x)
    [found] = k.run(wide_device, len(x), [k.to(ir.INT64, k.to(type, a)) for type in INTS])
    for column, type in zip(found.T, INTS, strict=True):
        expected = [min(max(v, type.low), type.high) if v == v else 0 for v in x.tolist()]
        np.testing.assert_array_equal(column, wrapped(expected, ir.INT64), type.value)
