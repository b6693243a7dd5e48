"""Host expressions simplify as they are built; their values must not change."""

import math
import operator

from hypothesis import given, settings
from hypothesis import strategies as st

from glkernel._ir.target import formula as f
from glkernel._ir.target.layout import Encoding, layout

BOUNDS = [(-50, 50), (0, 9), (1, 1000)]
FORMS = [
    (operator.add, operator.add),
    (operator.sub, operator.sub),
    (operator.mul, operator.mul),
    (operator.floordiv, lambda a, b: a // b if b else 0),
    (f.minimum, min),
    (f.maximum, max),
    (f.at_most, lambda a, b: int(a <= b)),
    (f.equal, lambda a, b: int(a == b)),
]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.tuples(*(st.integers(*bounds) for bounds in BOUNDS)), st.data())
def test_expressions_match_python_and_keep_within_their_bounds(inputs, data):
    pool = [(f.given(slot, *BOUNDS[slot]), value) for slot, value in enumerate(inputs)]
    pool += [(f.lift(n), n) for n in (-3, 0, 1, 4)]
    for _ in range(6):
        symbolic, plain = data.draw(st.sampled_from(FORMS))
        (a, x), (b, y) = (pool[data.draw(st.integers(0, len(pool) - 1))] for _ in range(2))
        pool.append((symbolic(a, b), plain(x, y)))
    builder = f.FormulaBuilder(len(inputs))
    slots = [builder.slot(expr) for expr, _ in pool]
    values = builder.build().evaluate(inputs)
    for (expr, expected), slot in zip(pool, slots, strict=True):
        assert values[slot] == expected
        assert expr.low <= expected <= expr.high


def test_like_terms_cancel():
    n = f.given(0)
    assert f.at_most(n - 1, n) is f.ONE
    assert (n + 2) * 3 - 3 * n is f.lift(6)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.integers(1, 211), max_size=3), st.sampled_from([1, 4]), st.integers(3, 5000))
def test_whatever_has_room_gets_a_texture(shape, lanes, max_size):
    texels = math.prod(shape[:-1]) * math.ceil((shape or [1])[-1] / lanes)
    max_size = max(max_size, math.isqrt(texels - 1) + 1)
    found = layout(tuple(shape), Encoding("rgba8", lanes), max_size)
    assert max(found.width, found.height) <= max_size
    assert texels <= found.width * found.height < texels + found.width
