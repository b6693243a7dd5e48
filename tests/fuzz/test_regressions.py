"""Programs that the fuzzer once found wrong, shrunk."""

import pytest

from fuzz.case import Case
from fuzz.judge import judge

CASES = {
    "an int sum that becomes a float": Case(
        """
def kernel():
    return math.isnan(thread.x + 1)
""",
        calls=(((9,), 643),),
    ),
    "a sum less itself, where it is not finite": Case(
        """
def kernel(a, s):
    uniform, varying = 1 + s, 1 + a[thread.x]
    return [uniform - uniform, varying - varying]
""",
        calls=(((37,), 84), ((37,), 3), ((37,), 6)),
        specials=True,
    ),
    "a value plus its negation, where it is not finite": Case(
        """
def kernel(a, v):
    x, y = a[thread.x], v[thread.x % len(v)]
    return [x + -x, -x + x, -x - -x, y + -y, x * -1.0 + x, 2.0 * x - x - x]
""",
        calls=(((37,), 664),),
        specials=True,
    ),
    "a sum that is multiplied by one, then added to": Case(
        """
def kernel(s):
    scaled = (s - 1e8) * 1.0
    return s + scaled + (thread.x + 1e8) + scaled
""",
        calls=(((1, 2, 1), 918),),
        bits=12,
        noisy=True,
    ),
    "subtracting what may be a literal beyond float integers": Case(
        """
def kernel(u):
    i = thread.x if u[thread.x] < 256 - thread.x % 2 else 1073741824
    return thread.x - i
""",
        calls=(((7,), 287),),
    ),
    "a choice between literals, which is no constant": Case(
        """
def kernel():
    return (1 if thread.x else 715827882) ** 2 % 7
""",
        calls=(((3,), 281),),
    ),
    "constants summed in a loop over a tuple": Case(
        """
def kernel():
    total = 16777216.0
    for term in (1.0, 1.0, 1.0, 1.0):
        total += term
    return total
""",
        calls=(((3,), 602),),
    ),
    "a helper called twice with constants": Case(
        """
def cancel(x, y):
    y -= x
    return x + y

def kernel():
    return cancel(1.5, 0) + cancel(16777216.0, 1.5)
""",
        calls=(((3,), 19),),
    ),
    "a sum plus its negation, where it is not finite": Case(
        """
def kernel(a):
    x = a[thread.index] - 12582912.0
    y = a[thread.index] * a[0]
    return [x + x * -1.0, -x + x, -x - -x, -x * 2.0 + x, -(x + y) / (x + y), x * y + -x * y]
""",
        calls=(((37,), 705), ((37,), 3)),
        specials=True,
        noisy=True,
    ),
    "a counter that falls to the lesser of two limits": Case(
        """
def kernel():
    checked = thread.x**thread.y
    counter = 11
    while counter > min(thread.x, 9):
        counter -= 1
    return counter
""",
        calls=(((2, 13), 77),),
        options={"unroll": 1},
    ),
    "a bool that the driver knows, times infinity": Case(
        """
def kernel(a):
    counter, total = 11, 0.0
    while counter > 0:
        counter -= 2
        total += (counter > counter) * a[thread.index]
    return total
""",
        calls=(((33, 64), 174),),
        specials=True,
    ),
    "a constant added to a choice of sums": Case(
        """
def kernel():
    x = 3.0 if thread.x else 3.0 + 2 * thread.y
    y = 1e8 if thread.x else 1e8 + thread.y
    never = (thread.x % 3 == 1) ^ (thread.x % 3 == 1)
    big, small = (16777216.0, 3.0) if never else (16777220.0, 3.0 + thread.x)
    return [1.0 + (16777216.0 + x), y - 1e8, 1.0 + (big + small)]
""",
        calls=(((2, 13), 135),),
    ),
    "more calls than NVIDIA inlines by itself": Case(
        """
def kernel(u, n):
    first, mask, second = u[thread.index], n & 12 | thread.x, 6
    for _ in (1, 1.5, -2.0):
        first += thread.x | 1
        for k in range(n):
            second ^= mask & 12
            first |= thread.x
        mask += 100
    return np.uint8((first + mask + second) & 255)
""",
        calls=(((1, 4, 22), 103),),
        options={"lanes": 4},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_regression(device, name):
    finding = judge(CASES[name], device)
    assert finding is None, str(finding)
