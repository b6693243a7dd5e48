"""What operations compute, that the table describes them truly, and that every stage knows each one."""

import itertools
import math
import operator
import warnings

import numpy as np
import pytest
from scipy import special

from glkernel import _ir as ir
from glkernel._compiler.codegen.expressions import Expressions
from glkernel._compiler.codegen.names import Namer
from glkernel._compiler.compilation import compile_kernel
from glkernel._ir.graph import Graph
from glkernel._ir.ops import COMPUTE, OPS, evaluate, result_type
from glkernel._ir.semantics import NUMPY_TYPE
from glkernel._ir.target.profile import Target
from glkernel._ir.target.program import Options
from glkernel._ir.types import NARROW
from glkernel._reference import bounds
from glkernel._reference.bounded import BoundedInterpreter
from glkernel._reference.call import Call
from glkernel._reference.scalar import scalar_function

TARGETS = [Target(dialect, integers) for dialect in ("es100", "es300") for integers in ("float", "int")]
DESKTOP = Target("gl400", "int", native=frozenset({"float64", "int64"}))
#: The range analysis leaves none of these to print.
REWRITTEN = ("as_digit", "wrap_int32", "wrap_uint32")
VALUES = {
    ir.FLOAT: np.float32([0, -0.0, 1, -2.5, 1e-30, 3e38, np.inf, -np.inf, np.nan]),
    ir.INT: np.int32([0, 1, -1, 2, -7, 31, 32, 2**31 - 1, -(2**31)]),
    ir.BOOL: np.array([False, True]),
    ir.FLOAT64: np.float64([0, -0.0, 1, -2.5, 0.1, 1e-300, 1.7e308, np.inf, -np.inf, np.nan]),
    ir.Type.FLOAT16: np.float16([0, -0.0, 1, -2.5, 0.1, 1e-7, 6e4, np.inf, -np.inf, np.nan]),
}
for _type in set(ir.Type) - set(VALUES):
    if _type.kind == "c":
        VALUES[_type] = np.array([0, 1, -2.5j, 0.1 - 3j, complex(1, np.inf), np.nan], _type.dtype)
    else:
        _wholes = [0, 1, -1, 2, -7, _type.bits - 1, _type.bits, _type.high, _type.high // 2 + 1, _type.low]
        VALUES[_type] = np.array(list(filter(_type.holds, _wholes)), _type.dtype)


@pytest.mark.parametrize("op", COMPUTE)
def test_operations_are_total_silent_and_alike_on_scalars_and_arrays(op):
    for parameters, result in OPS[op].signatures.items():
        rows = list(itertools.product(*(VALUES[t] for t in parameters)))
        with warnings.catch_warnings(), np.errstate(all="raise"):
            warnings.simplefilter("error")
            together = evaluate(op, *map(np.array, zip(*rows, strict=True)))
            apart = [evaluate(op, *row) for row in rows]
        assert together.dtype == NUMPY_TYPE[result]
        assert {type(value) for value in apart} == {NUMPY_TYPE[result]}
        np.testing.assert_array_equal(together, apart)


def test_integers_are_pythons_wrapped_to_32_bits():
    exact = {
        "add": lambda a, b: a + b,
        "mul": lambda a, b: a * b,
        "floordiv": lambda a, b: a // b if b else 0,
        "mod": lambda a, b: a % b if b else 0,
        "pow": lambda a, b: pow(a, b, 2**32) if b >= 0 else a ** (b % 2) * (abs(a) == 1),
        "shl": lambda a, b: a << b if 0 <= b < 64 else 0,
        "shr": lambda a, b: a >> (b if b >= 0 else 64),
    }
    for (op, function), a, b in itertools.product(exact.items(), *[VALUES[ir.INT].tolist()] * 2):
        assert evaluate(op, a, b) == (function(a, b) + 2**31) % 2**32 - 2**31, (op, a, b)


def test_conversion_to_int_truncates_and_saturates():
    values = np.float32([2.9, -2.9, np.nan, np.inf, -3e9])
    assert evaluate("to_int", values).tolist() == [2, -2, 0, 2**31 - 1, -(2**31)]


@pytest.mark.parametrize("op", ["erf", "erfc"])
def test_error_function(op):
    x = np.concatenate([np.linspace(-12, 12, 20011), np.geomspace(1e-30, 1, 99), [math.inf]]).astype(
        np.float32
    )
    np.testing.assert_array_max_ulp(
        evaluate(op, x), getattr(special, op)(x.astype(float)).astype(np.float32), 1
    )


def columns(types):
    """Every combination of `VALUES`, as an array for each operand."""
    return [np.array(column) for column in zip(*itertools.product(*(VALUES[t] for t in types)), strict=True)]


def kernel_of(op, types):
    span, result = ir.Span("k.py", 1), ir.Var("", result_type(op, *types))
    buffers = tuple(ir.Buffer(f"a{n}", type.dtype, 1) for n, type in enumerate(types))
    index = (ir.ThreadIndex(0),)
    loads = [ir.Load(ir.Var("", type), b, index, span) for b, type in zip(buffers, types, strict=True)]
    body = (*loads, ir.Assign(result, op, tuple(load.target for load in loads), span))
    return ir.Kernel(op, 1, buffers, (), body, (ir.Result(result.type.dtype, (result,)),), span)


@pytest.mark.parametrize("op", COMPUTE)
def test_each_operation_compiles_for_each_target(op):
    """A signature with a wider type takes its turn on one target."""
    turns = itertools.cycle([*TARGETS, DESKTOP])
    for types, result in OPS[op].signatures.items():
        for target in [*TARGETS, DESKTOP] if NARROW.issuperset((*types, result)) else [next(turns)]:
            draw, *_ = compile_kernel(kernel_of(op, types), target, Options(), None).passes
            assert len(draw.samplers) == len(types), "the shader must read every operand"


@pytest.mark.parametrize(
    "op",
    [op for op in OPS.values() if op.types and not op.numpy and op.name not in REWRITTEN],
    ids=lambda op: op.name,
)
def test_each_low_level_operation_is_printed_and_refused_in_a_frontends_kernel(op):
    native = frozenset({"float64"} if op.name == "magnify" else ())
    target = Target(integers="float" if op.name.endswith("_fits") else "int", native=native)
    for types, result in op.signatures.items():
        g = Graph()
        operands = [g.node("const" if op.name == "pin_literal" else "fetch", t, 4, data=2.0) for t in types]
        node = g.node(op.name, result, op.width or 4, tuple(operands))
        assert "operand" in Expressions(target, Namer()).spell(node, ["operand"] * op.arity)
        assert result_type(op.name, *types, low_level=True) is result
        with pytest.raises(TypeError, match="no operation"):
            result_type(op.name, *types)


@pytest.mark.parametrize("op", COMPUTE)
def test_one_thread_alone_gives_what_numpy_does_and_within_its_bounds(op):
    for types in OPS[op].signatures:
        arrays = columns(types)
        if op.endswith("_index"):  # No extent is negative.
            arrays[1] = np.maximum(arrays[1], 0)
        call = Call(kernel_of(op, types), arrays, (), arrays[0].shape)
        alone, bounded, decided = scalar_function(call), BoundedInterpreter(call, None), 0
        for thread, expected in enumerate(evaluate(op, *arrays).tolist()):
            operands = [array[thread] for array in arrays]
            [[found]], [[bound]] = alone(thread), bounded.of_thread((thread,), 60)
            assert found == expected or (found != found and expected != expected), operands
            if type(expected) is complex and bound is not bounds.UNKNOWN:
                decided += 1
                assert all(map(bounds.contains, bound, (expected.real, expected.imag))), operands
            elif bound is not bounds.UNKNOWN:
                decided += 1
                assert bounds.contains(bound, expected) if type(expected) is float else bound == expected, (
                    operands
                )
        assert decided >= 2 or (types[0].kind == "c" and OPS[op].accuracy != "exact") or op == "neg", types


ON_INTS = [op for op in COMPUTE if OPS[op].signatures.get((ir.INT,) * OPS[op].arity) is ir.INT]


@pytest.mark.parametrize("op", ON_INTS)
def test_what_the_table_says_of_ints_is_so_in_python(op):
    entry, wraps, grows = OPS[op], False, False
    exact = entry.operator or eval(f"lambda a, b=0: {entry.python.format('a', 'b')}")
    for row in itertools.product(*[[*VALUES[ir.INT].tolist(), -3, -2]] * entry.arity):
        if (op in ("pow", "shl") and row[1] > 32) or (op.endswith("_index") and row[1] <= 0):
            continue
        try:
            true = operator.index(exact(*row))
        except (ZeroDivisionError, ValueError, TypeError):
            assert entry.undefined(*row), row
            continue
        assert not (entry.undefined and entry.undefined(*row)), row
        wraps |= true != evaluate(op, *row)
        grows |= abs(true) > max(map(abs, row))
    assert (wraps, grows) == (entry.wraps, entry.grows)


@pytest.mark.parametrize(
    "op", [op for op in COMPUTE if OPS[op].accuracy == "approximate" and OPS[op].arity == 1]
)
def test_what_the_table_says_of_a_functions_shape_is_so(op):
    y = evaluate(op, np.linspace(-50, 50, 10_001, dtype=np.float32))
    y = y[np.isfinite(y)]
    slopes = np.sign(np.diff(y))
    assert (np.count_nonzero(np.diff(slopes[slopes != 0])) > 1) == OPS[op].periodic
    assert (abs(y).max() <= 1) == OPS[op].within_one
