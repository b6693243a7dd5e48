"""Each program gives the same result through the IR as in CPython."""

import colorsys
import enum
import functools
import itertools
import math
import operator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from support.translating import agree

from glkernel._common.intrinsics import thread

SIZE = 13
_generator = np.random.default_rng(1)
INPUTS = {
    "a": (_generator.integers(-64, 64, SIZE) / 8).astype(np.float32),
    "n": (_generator.permutation(SIZE) - 5).astype(np.int32),
    "m": (_generator.integers(-64, 64, (SIZE, 5)) / 8).astype(np.float32),
    "s": 2.5,
    "k": 4,
    "pair": (3, 0.5),
}
PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


@program
def arithmetic(a, n, s):
    x, i = a[thread.x], n[thread.x]
    return x * s - i, i / 4, i // 3, i % -3, x // 0.75, x % 0.75, -i, +x, i**2, 2**-1, (i * i + 1) ** -1, x**3


@program
def bits(n):
    i = n[thread.x]
    return i & 6, i | 9, i ^ -3, ~i, i << 3, i >> 1, (i > 0) & (i < 4), (i > 0) ^ (i < 4), (i > 0) | 2


@program
def bools_are_ints(n):
    up = n[thread.x] > 0
    return up + up, -up, up * 2.5, up < True, up == 1, abs(up), int(up), max(up, False), not up


@program
def wide_constants(n):
    i = n[thread.x]
    return i < 2**40, i == 2**32, i > -(10**20), (1 << 40) >> 38, i * 1.0 * 2**40, -2147483648


@program
def truthiness_and_short_circuits(a, n):
    i = n[thread.x]
    safe = i != 0 and 12 // i > 2
    return safe, i and 7, i or 7, a[thread.x] or 9.0, i > 0 and i, 1 if i else 2, i < 0 or n[i] > 0 or i == 3


@program
def chained_comparisons(n):
    i = n[thread.x]
    return -2 < i <= 3, 0 < i < 12 // i, i == i == 2, i in (1, 2, 7), i not in [0, 3], i in {4, 5}


@program
def membership(n, m, k):
    i = n[thread.x]
    return i in range(k), i in range(7, -4, -3), 1.5 in m[thread.x], (i, 1) in ((2, 1), (3, 0))


@program
def tuple_comparisons(n, m):
    i = n[thread.x]
    return (i % 2, i) < (1, 2), thread.index == (3,), m.shape[:1] != n.shape, (i, 0) >= (2,)


@program
def walrus(a):
    x = a[thread.x]
    y = x + (x := x * 2) + x
    if x > 0 and (z := x - 3) > 0:
        y += z
    while (x := x / 2) > 1:
        y += 1
    return x, y


@program
def assignment_copies(n):
    a = n[thread.x]
    b = a
    a += 1
    c = d = a * 2
    c, d, b = b, c + 1, d
    (e, f), *rest = (a, b), c, d
    g: int = 3
    return a, b, c, d, e, f, rest, g


@program
def swaps_in_loops(k):
    a, b, c = 0, 1, thread.x
    for _ in range(k + thread.x):
        a, b, c = b, c, a + b
    return a, b, c


@program
def value_from_the_iteration_before(n):
    x = n[thread.x]
    for _ in range(thread.x + 1):
        old = x
        x += 2
    while x > -9:
        before = x
        x -= 3
    return old, before, x


@program
def int_and_float_meet(a):
    x = a[thread.x]
    y = 1
    if x > 0:
        y = x
    total = flag = 0
    seen = False
    for _ in range(thread.x):
        flag = total
        total += x
        seen = seen + 1
    return y, total, flag, seen


@program
def a_name_can_change_its_type(a):
    i = thread.x
    i = a[i]
    i = (i, i * 2)
    return i[1]


@program
def ranges(n, k):
    i, total = n[thread.x], 0
    for j in range(i, k):
        total += j
    for j in range(k, i, -2):
        total += 10 * j
    for j in range(-3, 9, i or 1):
        total += 100 * j
    for j in reversed(range(i, 6)):
        total = total * 2 + j
    for j in reversed(range(i, 9, 4)):
        total = total * 2 + j
    return total, len(range(i, k, 3)), len(range(k, i, -2)), range(0, 90, 3)[i]


@program
def the_bounds_are_read_once(k):
    total = 0
    for i in range(k):
        k += 1
        i *= 10
        total += i
    return total, i, k


@program
def the_loop_variable_outlives_the_loop(k):
    for i in range(k + 5):
        if i * i > thread.x * 7:
            break
    j = -1
    for j in range(thread.x):  # noqa: B007
        pass
    for c in range(3):  # noqa: B007
        pass
    return i, j, c


@program
def break_continue_else(n):
    total = 0
    for i in range(10):
        if i == 2:
            continue
        for j in range(i):
            if j == n[thread.x]:
                break
        else:
            total += 100
            continue
        total += i
        if total > 530:
            break
    else:
        total = -total
    while total % 7:
        total += 1
        if total % 5 == 0:
            break
    else:
        total += 10000
    return total


@program
def endless_loop_with_exits(n):
    x, steps = abs(n[thread.x]) + 1, 0
    while True:
        if x == 1:
            return steps
        x = x // 2 if x % 2 == 0 else 3 * x + 1
        steps += 1
        if steps > 10:
            found = x
            break
    return -found


@program
def iterating(m, a):
    total = 0.0
    for x in m[thread.x]:
        total += x
    for i, (x, y) in enumerate(zip(m[thread.x], a, strict=False), 1):
        total += i * x * y
    for dy, dx in ((0, 1), (-1, 0), (-2, 3)):
        if dx > thread.x:
            break
        total += m[thread.x + dy, dx]
    for row in m:
        total += row[1]
    for array in (a, m[0]):
        total += array[2]
    for i, x in enumerate(reversed(m[thread.x])):
        total += i * x
    for i, j in itertools.product(range(2), range(thread.x)):
        total += i - j
    return total


@program
def indexing(m, n):
    i = thread.x
    p, q, r, s, t = m[i]
    return m[i][2], m[i, -1], m[n[i]][n[i] % 5], n[thread.index], m[thread.index + (1,)], p + q * r - s * t


@program
def slices(m, a, n):
    i = n[thread.x]
    return (
        sum(m[:, 1]), sum(a[i:]), sum(a[:i]), len(a[i : i + 3]), a[::-1][i], sum(a[i::-2]), m.T[2, i],
        sum(m[i, 1:-1]), m[..., 2][i], sum(a[9:i:-3]), a[2:][1:][3], len(a[40:]),
    )  # fmt: skip


@program
def shapes(m, pair):
    height, width = m.shape
    return height, width, m.ndim, m.size, len(m[0]), m.shape[thread.x % 2], thread.shape[0], pair[0] * pair[1]


@program
def choosing_arrays(a, m):
    source = a if thread.x % 2 else m[thread.x]
    row = m[0]
    for i in range(thread.x):
        row = m[i] if m[i, 0] > row[0] else row
    return source[3], len(source), row[1], (a, m[1])[thread.x % 2][-1], sum(source)


def _blend(x, y=2, /, weight=0.25, *rest, clamp=False, **others):
    if clamp and x < 0:
        return 0
    return x * weight + y + sum(rest) + others.get("extra", 0)


def _twice(x):
    return x + x


def _locate(row, wanted):
    for i, x in enumerate(row):
        if x > wanted:
            return i, x
    return -1, 0


@program
def helpers(a, m, n):
    x = a[thread.x]
    where, found = _locate(m[thread.x], 3)
    return _blend(x), _blend(x, 1, 2, 3, 4, clamp=True, extra=x), _twice(n[thread.x]), _twice(x), where, found


@program
def nested_functions(a):
    scale = 2

    def scaled(x, offset=scale):
        return x * scale + offset

    def compose(f, g):
        return lambda x: f(g(x))

    scale = a[thread.x]
    return scaled(3), compose(scaled, abs)(-2), (lambda: scale)()


def _doubling(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return 2 * function(*args, **kwargs)

    return wrapper


_quadruple = _doubling(_twice)
_half_blend = functools.partial(_blend, weight=0.5)


@program
def other_callables(a):
    from math import floor

    x = a[thread.x]
    red, green, blue = colorsys.rgb_to_hsv(thread.x / 16, 0.5, 1.0)
    return (
        _quadruple(x=x),
        _half_blend(x),
        floor(x),
        [red, green, blue],
        functools.reduce(operator.mul, (x, 2)),
    )


class Mode(enum.Enum):
    ADD = "add"
    SCALE = "scale"


@dataclass
class Settings:
    gain: float
    mode: Mode

    def apply(self, x):
        return x * self.gain if self.mode is Mode.SCALE else x + self.gain


SETTINGS = Settings(1.5, Mode.SCALE)
TABLE = {"weights": [0.25, 0.5, 0.25], "name": "blur"}
SQUARES = tuple(i * i for i in range(100))
GRID = ((1, 2, 3), (4, 5, 6))


@program
def captured_objects(a):
    i = thread.x
    blurred = sum(w * a[i - j] for j, w in enumerate(TABLE["weights"]))
    name = TABLE["name"] == "blur" and SETTINGS.mode != Mode.ADD
    return SETTINGS.apply(a[i]), blurred, name, SQUARES[7 * i], sum(SQUARES), GRID[i % 2][i % 3]


class Vector(NamedTuple):
    x: float
    y: float = 1.0

    def __add__(self, other):
        return Vector(self.x + other.x, self.y + other.y)

    def __rmul__(self, factor):
        return Vector(self.x * factor, y=self.y * factor)

    @property
    def size(self):
        return math.hypot(*self)


@program
def named_tuples(a):
    v = Vector(a[thread.x])
    for _ in range(thread.x):
        v += 0.5 * Vector(1, 2)
    return v.x, v._replace(x=0).size, v[1]


def _optional(x, limit=None, mode="double"):
    if limit is not None and x > limit:
        return limit
    if mode == "double":
        return 2 * x
    return x.no_such_attribute


@program
def constants_leave_branches_untranslated(a):
    return _optional(a[thread.x]), _optional(a[thread.x], 1.0), isinstance(a[0], float), isinstance(1, float)


def _first_above(row, limit):
    for i, x in enumerate(row):
        if x > limit:
            return i, x
    return None


@program
def none_means_nothing_yet(m):
    best = where = None
    previous, rises = 0, 0
    for i, x in enumerate(m[thread.x]):
        if best is None or x < best:
            best, where = x, (i, x)
        rises += previous is not None and x > previous
        previous = None if x < 0 else x
    hit = _first_above(m[thread.x], 5)
    if hit:
        _, size = hit
        best += size
    return best, where[0], rises, previous or -1.0, -1 if hit is None else hit[0], _optional(1, previous)


@program
def matching(n):
    i = n[thread.x]
    match i:
        case 0:
            r = 10
        case 1 | 2 | -3:
            r = 20
        case _ if i > 5:
            r = 30
        case _:
            r = 40
    match i % 3, i % 2:
        case 0, 0:
            r += 1
        case _, 1:
            r += 2
    return r


@program
def builtins(a, n, m):
    x, i, row = a[thread.x], n[thread.x], m[thread.x]
    return (
        min(x, 1, i), max(i, 2), max(row), min(v * v for v in row), abs(i), round(x), round(x, 1),
        round(i * 5, -1), divmod(i, 4)[1], pow(x, 2), pow(i, 77, 10007), sum(row, 1), int(x), float(i),
        bool(i),
        any(v > 6 for v in row), all(row), max(range(5), key=lambda j: row[j]), min((x, 0), (0.0, 1))[1],
        max((v for v in row if v < -6), default=0.5), sum(map(abs, row)), i.bit_length(), i.bit_count(),
        sum(u * v for u in row for v in a if v > u), float("inf"), x.is_integer(),
    )  # fmt: skip


@program
def searching(m, n):
    row = m[thread.x]
    gap, where = min((abs(x - 1), i) for i, x in enumerate(row))
    steps = sum(abs(y - x) for x, y in itertools.pairwise(row))
    found = next((i for i, x in enumerate(row) if x > 5), None)
    return gap, where, steps, -1 if found is None else found, (n[thread.x] - 9) % 2**31


@program
def slices_with_constant_bounds_make_lists(m):
    row = m[thread.x]
    unused = 1
    del unused
    assert len(row) > 3, "only " + str(len(row))
    return [1 - x for x in row[:3]], math.hypot(*row[1:4]), float(np.finfo(np.float32).eps)


@program
def lists(a, n):
    counts = [0] * 7
    for i in range(thread.x):
        counts[n[i] % 7] += a[i]
    same = counts
    same[-1] = 9
    other = list(counts)
    other[0] = 5
    return counts, other[:2] + [len(other)], [i * thread.x for i in range(3)]


def _bump(items, index):
    items[index] += 1
    return items[index]


@program
def helpers_change_lists(n):
    items = [1, 2, 3]
    total = items[0] + _bump(items, n[thread.x] % 3) + items[0]
    return total, items


@program
def a_list_starts_afresh_in_each_iteration():
    total = 0
    for i in range(thread.x):
        marks = [0] * 20
        marks[i] = 1
        total += sum(marks)
    return total


@program
def growing_lists(m):
    window = []
    for j in range(5):
        window.append(m[thread.x, j])
    window += [0.5]
    longer = sorted(window * 5, reverse=True)
    window.sort()
    return window, longer, sorted(range(5), key=lambda j: -m[thread.x, j]), window.index(0.5), window.count(1)


@program
def nested_lists():
    grid = [[0] * 3 for _ in range(4)]
    shared = [[0] * 2] * 2
    for i in range(thread.x):
        grid[i % 4][i % 3] += i
        shared[i % 2][0] += 1
    return grid[thread.x % 4], shared[0], sum(sum(row) for row in grid)


@program
def lists_on_different_paths(a):
    if a[thread.x] > 0:
        colour = [1, 0, 0]
    else:
        colour = [0, a[thread.x], 1]
    colour[thread.x % 3] += 2
    v = [1, 1]
    for _ in range(thread.x):
        v = [v[1], v[0] + v[1] / 2]
    return colour, v


@program
def edit_distance_swaps_its_rows(n):
    previous, current = list(range(6)), [0] * 6
    for i in range(thread.x):
        current[0] = i + 1
        for j in range(5):
            current[j + 1] = min(previous[j] + (n[i] != n[j + 2]), previous[j + 1] + 1, current[j] + 1)
        previous, current = current, previous
    return previous


@program
def a_fresh_row_replaces_the_last():
    row = [1] + [0] * 5
    for _ in range(thread.x):
        following = [1] * 6
        for j in range(1, 6):
            following[j] = row[j - 1] + row[j]
        row = following
    return row


def _shade(x):
    if x < 0:
        return np.uint8(0)
    return np.uint8(x * 20)


@program
def bytes_(a):
    x = a[thread.x]
    return _shade(x), [_shade(x), _shade(-x)], int(_shade(x)) + 300


@program
def printing_does_nothing(a):
    """Nor does a docstring."""
    print(f"{a[thread.x]:.2f}", type(a), end="")
    assert a.ndim == 1, f"got {a.ndim}"
    return a[thread.x]


@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_agrees_with_cpython(function):
    code = function.__code__
    agree(function, *[INPUTS[name] for name in code.co_varnames[: code.co_argcount]], shape=SIZE)
