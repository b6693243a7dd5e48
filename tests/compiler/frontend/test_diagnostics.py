"""Mistakes that a newcomer makes, and the message for each.

After changing a message on purpose, run with UPDATE_SNAPSHOTS=1 and read the difference.
"""

import os
import re
import traceback
from pathlib import Path

import numpy as np
import pytest
from support.translating import translate

import glkernel as gk
from glkernel import thread

SNAPSHOTS = Path(__file__).with_name("mistakes.txt")
ARGUMENTS = {"a": np.zeros(3, np.float32), "m": np.zeros((3, 3), np.float32), "n": 3, "s": 0.5}

# A body for `def kernel(a, m, n, s)`. Anything above a line of dashes goes before the kernel.
MISTAKES = {
    "a typo": "total = a[thread.x]\nreturn totl",
    "a missing import": "del math\n---\nreturn math.sin(s)",
    "a bare maths function": "return sqrt(s)",
    "a typo in a module": "return math.sqr(s)",
    "a typo in thread": "return a[thread.i]",
    "an axis the launch lacks": "return m[thread.y, thread.x]",
    "thread as an index": "return a[thread]",
    "recursion": "def fact(k):\n    return 1 if k < 2 else k * fact(k - 1)\n---\nreturn fact(n)",
    "mutual recursion": (
        "def even(k):\n    return k == 0 or odd(k - 1)\ndef odd(k):\n    return k != 0 and even(k - 1)\n"
        "---\nreturn even(n)"
    ),
    "writing to an input": "a[thread.x] = 1.0",
    "adding to an input": "m[0][thread.x] += 1.0\nreturn 0",
    "writing to a captured array": "out = np.zeros(3)\n---\nout[thread.x] = s",
    "no return": "value = a[thread.x] * 2",
    "a missing return": "if a[thread.x] > 0:\n    return 1.0",
    "a return only in a loop": "for x in a:\n    if x > s:\n        return x",
    "a bare return": "if n > 2:\n    return\nreturn s",
    "a helper with no return": "def double(x):\n    x * 2\n---\nreturn double(s) + 1",
    "returns of different forms": "if n > 2:\n    return 0.0\nreturn [s, s, s]",
    "a maybe-unassigned variable": "if a[thread.x] > 0:\n    sign = 1\nreturn sign",
    "a sum with no start": "for x in a:\n    total += x\nreturn total",
    "a number or a tuple": "best = 0\nif s > 0:\n    best = n, s\nreturn best",
    "too many indices": "return a[thread.x, 0]",
    "too many brackets": "return a[thread.x][0]",
    "too few indices": "return math.sqrt(m[thread.x])",
    "returning a slice of any length": "return a[:n]",
    "a float index": "return a[thread.x / 2]",
    "a mask as an index": "return a[s > 0]",
    "round brackets to index": "return a(thread.x)",
    "a number for an array": "return s.shape[0]",
    "an axis the array lacks": "return a.shape[1]",
    "a captured masked array": "weights = np.ma.ones(3)\n---\nreturn weights[thread.x]",
    "an array as a condition": "return 1 if a > s else 0",
    "a numpy function that kernels lack": "return np.unique(a)",
    "a method that kernels lack": "return a.nonzero()",
    "shapes that do not broadcast": "return a + np.ones(2)",
    "a matrix product of lists": "return [s, s] @ [s, s]",
    "an array sized by an argument": "v = np.zeros(n)\nv[0] = s\nreturn v.sum()",
    "changing a row in place": "row = m[0]\nrow += 1\nreturn row",
    "a float range": "for i in range(n / 2):\n    s += i\nreturn s",
    "looping over a number": "for i in n:\n    s += i\nreturn s",
    "a caret for a power": "return s ^ 2",
    "an ampersand for and": "return s > 0 & s < 1",
    "a tilde for not": "return ~(s > 0)",
    "is for equals": "return n is thread.x",
    "a list sized by an argument": "counts = [0] * n\nreturn counts[0]",
    "appending in a branch": "found = []\nif s > 0:\n    found.append(s)\nreturn len(found)",
    "a filtered comprehension": "return [x for x in (s, a[0]) if x > 0]",
    "arithmetic on a list": "return [s, s, s] * 0.5",
    "two indices for a list": "grid = [[0, 1], [2, 3]]\nreturn grid[0, 1]",
    "assigning into a tuple": "point = (s, s)\npoint[0] = 1.0\nreturn point",
    "unpacking the wrong count": "height, width = a.shape\nreturn width",
    "a missing argument": "def mix(x, y, t):\n    return x + (y - x) * t\n---\nreturn mix(s, 1.0)",
    "a wrong keyword": "return gk.sample(m, s, s, edges='wrap')",
    "an unknown filter": "return gk.sample(m, s, s, filter='cubic')",
    "a function that is not called": "return math.sin * s",
    "a shadowed builtin": "max = a[0]\nreturn max(max, s)",
    "the random module": "import random\n---\nreturn random.random()",
    "numpy's random": "return np.random.rand()",
    "a float seed": "return gk.random(s, thread.x)",
    "changing a global": "count = 0\n---\nglobal count\ncount += 1\nreturn count",
    "changing a captured list": "seen = []\n---\nseen.append(s)\nreturn s",
    "calling a kernel": "@gk.kernel\ndef double(x):\n    return 2 * x\n---\nreturn double(s)",
    "try": "try:\n    return 1 // n\nexcept ZeroDivisionError:\n    return 0",
    "a complex number": "z = complex(s, s)\nreturn z < 1",
    "returning a string": "return 'inside' if s > 0 else 'outside'",
    "a dict looked up per thread": "names = {0: 1.0, 1: 2.0}\n---\nreturn names[thread.x]",
    "a constant beyond 32 bits": "return (thread.x * 2654435761) & 255",
    "a class instance": "class Point:\n    pass\n---\nreturn Point().x",
    "a mistake two helpers down": (
        "def at(a, i):\n    return a[i]\ndef middle(a):\n    return at(a, len(a) / 2)\n---\nreturn middle(a)"
    ),
    "a list shared on one path": "u, v = [0, 0], [1, 1]\nw = u if s > 0 else v\nw[0] = 5\nreturn u",
    "an iterator used twice": "pairs = zip(a, a)\nreturn sum(x for x, _ in pairs) + sum(y for _, y in pairs)",
    "a syntax error": "return a[thread.x",
    "a name in another script": "π, 半径 = 3.14, s\nreturn π * 半径 * 半經",
}


def message_for(mistake):
    before, _, body = mistake.rpartition("---\n")
    text = before + "def kernel(a, m, n, s):\n" + "".join(f"    {line}\n" for line in body.split("\n"))
    with pytest.raises(gk.CompileError) as caught:
        translate(text, *ARGUMENTS.values(), shapes=[ARGUMENTS[name].shape for name in "am"])
    return re.sub(r"<source \d+>", "example.py", str(caught.value))


@pytest.fixture(scope="module")
def snapshots():
    if os.environ.get("UPDATE_SNAPSHOTS"):
        entries = [f"== {name}\n{message_for(mistake)}\n" for name, mistake in MISTAKES.items()]
        SNAPSHOTS.write_text("\n".join(entries), encoding="utf-8")
    entries = re.split(r"^== ", SNAPSHOTS.read_text(encoding="utf-8"), flags=re.MULTILINE)[1:]
    return dict(entry.rstrip().split("\n", 1) for entry in entries)


@pytest.mark.parametrize("name", MISTAKES)
def test_message(name, snapshots):
    message = message_for(MISTAKES[name])
    assert message == snapshots[name]
    assert re.search(r'File "example.py", line \d+.*\n.+\n +\^+\nFix: ', message)


def test_the_traceback_has_no_compiler_frames():
    @gk.kernel
    def mistaken(a):
        return a[thread.x / 2]

    with pytest.raises(gk.CompileError) as caught:
        mistaken.reference(np.zeros(3), shape=3)
    assert f'File "{__file__}", line {mistaken.__wrapped__.__code__.co_firstlineno + 2}' in str(caught.value)
    printed = "".join(traceback.format_exception(caught.value))
    assert os.path.join("glkernel", "frontend") not in printed


def test_a_long_line_is_shortened_around_the_mistake():
    message = message_for("return " + "s + " * 300 + "oops" + " + s" * 300)
    text, carets = message.splitlines()[2:4]
    assert len(text) < 130
    assert text[carets.index("^") :].startswith("oops")
