"""Bounds that hold at the head of a loop, for the ints that it changes and that may meet an int64.

Without them, a counter's `count += 1` might pass 32 bits. The range analysis runs several times. Each run
supposes some bounds, and proves them by induction or leaves better guesses for the next. A bound is proved
if an iteration stays within it, or if the iterations are too few, and their steps too short, to reach it.

Each end of a range is guessed apart. It starts at the variable's first value. If that fails, it moves far
out, where the loop's own conditions show how much is needed, and then comes back to that.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

from glkernel import _ir as ir
from glkernel._ir.target import formula as f

from .facts import Course, Courses, Interval, Known
from .host import Host

_STILL = Interval.of(0, 0)
_MOST_GUESSES, _MOST_RUNS = 5, 16


def follow(op: str, args: tuple[Known, ...]) -> Courses:
    """The courses of the result of an int64 operation."""
    a, b = args[0], args[-1]
    if op == "add":
        return _moved(b.courses, a.range) | _moved(a.courses, b.range)
    if op == "sub":
        return _moved(a.courses, Interval(-b.range.high, -b.range.low))
    if op in ("select", "min", "max"):
        return joined(args[-2], b)
    return a.courses if op == "copy" else {}


def joined(a: Known, b: Known) -> Courses:
    """The courses of a value that is one of these."""
    found = {}
    for head in a.courses | b.courses:
        first, second = (known.courses.get(head) or Course(_STILL, known.range) for known in (a, b))
        found[head] = Course(first.step.widen(second.step), _either(first.restart, second.restart))
    return found


def _either(a: Interval | None, b: Interval | None) -> Interval | None:
    return a.widen(b) if a and b else a or b


def _then(first: Course, second: Course) -> Course:
    restart = first.restart and first.restart.plus(second.step)
    return Course(first.step.plus(second.step), _either(restart, second.restart))


def _moved(courses: Courses, step: Interval) -> Courses:
    return {head: _then(course, Course(step, None)) for head, course in courses.items()}


@dataclass
class _Guess:
    """How far a variable goes in one direction: with None, no further than its first value."""

    reach: f.Expr | None = None
    changes: int = 0


@dataclass
class LoopVariable:
    """A variable of one loop: before it, at its head, and `whole` from the one to the other."""

    var: ir.Var
    first: Known
    head: Known
    guesses: tuple[_Guess, _Guess]
    whole: Course | None = None

    def leaving(self, known: Known) -> Known:
        """A value that leaves the loop, with courses from the heads of the loops around it."""
        last = known.courses.get(self.head.number)
        if not (last and self.whole):
            return known
        through = _then(self.whole, last)
        return replace(known, courses={head: _then(c, through) for head, c in self.first.courses.items()})


class Invariants:
    """The guesses, which last from one run to the next."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._most = host.target.integer_range[1]
        self._guesses: dict[Hashable, tuple[_Guess, _Guess]] = {}
        self._runs = 0

    def start_run(self) -> None:
        self._runs += 1
        self._visits: Counter[Hashable] = Counter()
        self._hopeless: list[_Guess] = []
        self._changed = False
        #: Whether some bound was wider than it need be, so that what overflowed may yet fit.
        self.was_loose = False

    def end_run(self) -> bool:
        """Whether every bound was proved. One that depends on others is given up only once they stand."""
        if not self._changed:
            for guess in self._hopeless:
                guess.reach = f.lift(self._most + 1)
        return not (self._changed or self._hopeless)

    def suppose(self, loop: ir.Statement, var: ir.Var, first: Known, unknown: Known) -> LoopVariable:
        self._visits[loop, var] += 1
        guesses = self._guesses.setdefault((loop, var, self._visits[loop, var]), (_Guess(), _Guess()))
        down, up = (
            limit if self._is_given_up(guess) else f.maximum(start, guess.reach or start)
            for guess, start, limit in zip(
                guesses, _reaches(first.range), _reaches(unknown.range), strict=True
            )
        )
        head = replace(unknown, range=Interval(-down, up), courses={unknown.number: Course(_STILL, None)})
        return LoopVariable(var, first, head, guesses)

    def _is_given_up(self, guess: _Guess) -> bool:
        return self._runs > _MOST_RUNS or guess.reach is f.lift(self._most + 1)

    def prove(self, carried: LoopVariable, ends: Iterable[Known], trips: f.Expr) -> None:
        """`ends` has the value after an iteration, if one can end. At most `trips` of them do."""
        first, last = carried.first.range, next(iter(ends), carried.head)
        course = last.courses.get(carried.head.number) or Course(_STILL, last.range)
        step = course.step.widen(_STILL)
        drift = Interval(step.low * trips, step.high * trips)
        carried.whole = Course(drift, course.restart and course.restart.plus(drift))
        by_steps = first.widen(course.restart or first).plus(drift)
        ranges = (carried.head.range, first.widen(last.range), by_steps)
        for guess, *reaches in zip(carried.guesses, *map(_reaches, ranges), strict=True):
            if not self._is_given_up(guess):
                self._judge(guess, *reaches)

    def _judge(self, guess: _Guess, supposed: f.Expr, directly: f.Expr, by_steps: f.Expr) -> None:
        holds = self._host.holds
        if guess.reach is None:  # What holds only for this call would cost a variant.
            if f.ONE not in (f.at_most(directly, supposed), f.at_most(by_steps, supposed)):
                guess.reach, self._changed = f.lift(self._most // 4), True
            return
        needed = directly if holds(f.at_most(directly, f.minimum(supposed, by_steps))) else by_steps
        proved, may_change = holds(f.at_most(needed, supposed)), guess.changes < _MOST_GUESSES
        if proved and not (may_change and holds(f.at_most(2 * f.maximum(needed, 0) + 1, supposed))):
            self._host.assume(f.at_most(needed, supposed))
        elif may_change and self._host.assume(f.at_most(needed, self._most)):
            guess.reach, guess.changes = needed, guess.changes + 1
            self._changed, self.was_loose = True, self.was_loose or proved
        else:
            self._hopeless.append(guess)


def _reaches(bounds: Interval) -> tuple[f.Expr, f.Expr]:
    """Each end as an upper bound."""
    return -bounds.low, bounds.high
