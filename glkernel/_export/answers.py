"""Known-answer tests: calls with some of the reference's results, which _js/answers.js runs on the device."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, tee
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from glkernel import _ir as ir
from glkernel._ir import walk
from glkernel._ir.ops import OPS
from glkernel._ir.target.profile import Target
from glkernel._ir.target.program import Program
from glkernel._reference import interpret

from . import arithmetic
from .reference_run import ReferenceRun
from .samples import Sample, samples
from .tiers import Compiled, Tier, Usage, compile_general, formula_inputs, programs

#: A float must be right to this many bits where nothing was rounded, and where one function was.
_EXACT_BITS, _FUNCTION_BITS = 22, 19
#: The same for a float64, of which an emulation has 46.
_FLOAT64_BITS = 43
#: A result that rounding leaves fewer bits of proves nothing.
_FEWEST_BITS = 7
_THREADS, _FEWEST_VALUES, _MOST_VALUES = 16, 12, 32
#: The interpreter runs all the threads of a call up to this size, and some blocks of a larger one.
_WHOLE = 1024
#: How many steps of the interpreter to spend on finding one variant's calls.
_BUDGET = 40_000
#: What a call may cost the device: operations in all, and iterations in a fragment.
_MOST_WORK, _MOST_ITERATIONS = 1 << 30, 1 << 14


class Answer(NamedTuple):
    """An element of a result, by its flat index. An int must be equal, and a float right to `bits`."""

    result: int
    position: int
    value: float
    bits: int


@dataclass(frozen=True)
class SelfTest:
    """A call and its answers, which hold only on a device that has what it `uses`: "NaN" or "inf".

    Failing a test that is not `required` shows only that the device lacks those.
    """

    sample: Sample
    answers: tuple[Answer, ...]
    uses: tuple[str, ...] = ()
    required: bool = True
    #: In the arithmetic kernel, which operation each run of elements is.
    labels: tuple[str, ...] = ()

    @property
    def variety(self) -> int:
        return len({answer.value for answer in self.answers if math.isfinite(answer.value)})


SelfTests = dict[int, list[SelfTest]]


def with_answers(tiers: Sequence[Tier], usages: Sequence[Usage]) -> tuple[list[Tier], SelfTests]:
    """The tiers with the arithmetic kernels as their last, and the tests of each variant, by its `id`."""
    kernels = [usage.kernel for usage in usages]
    named = arithmetic.named_values(kernels)
    tests: SelfTests = {}
    for number, usage in enumerate(usages):
        search = _Search(usage, needs_nan="NaN" in named)
        for tier in tiers:
            for program in reversed(tier.kernels[number].variants):
                tests[id(program)] = search.tests(program, tier.target)
        if not tests[id(tiers[0].kernels[number].general)]:
            warnings.warn(
                f"the module cannot test {usage.kernel.name} on a visitor's device, beyond its arithmetic: "
                "each call that export made up failed, ran too long or was decided by rounding",
                stacklevel=5,
            )
    shaders = [source for tier in tiers for program in programs(tier) for source in program.sources]
    wanted = {type: arithmetic.emulated_operations(type, shaders) for type in (ir.INT64, ir.FLOAT64)}
    extended = list(tiers)
    for type, operations in (wanted | {ir.FLOAT: arithmetic.operations(kernels)}).items():
        if not operations:
            continue
        sample = arithmetic.arithmetic_sample(operations, type)
        common = _arithmetic_tests(sample, operations, named)
        for number, tier in enumerate(extended):
            program = replace(compile_general(sample.usage.kernel, tier.target), requirements=())
            tests[id(program)] = common
            extended[number] = Tier(tier.target, (*tier.kernels, Compiled(None, None, program, None)))
    return extended, tests


def _arithmetic_tests(
    sample: Sample, operations: Sequence[arithmetic.Operation], named: set[str]
) -> list[SelfTest]:
    call = sample.call()
    [results] = interpret(call.kernel, call.arrays, (), call.shape)
    type = call.kernel.buffers[0].type
    groups: dict[str, list[Answer]] = {"finite": [], "inf": [], "NaN": [], "pole": []}
    for index, value in enumerate(results.tolist()):
        (op, _), pair = operations[index // len(arithmetic.PAIRS[type])], [a[index] for a in call.arrays]
        if (type is ir.FLOAT and 0 < abs(value) < 1e-27) or (op == "copysign" and math.isnan(pair[1])):
            continue
        group = "pole" if math.isinf(value) else "finite"
        group = "NaN" if np.isnan([value, *pair]).any() else "inf" if np.isinf(pair).any() else group
        approximate = op in OPS and OPS[op].accuracy == "approximate"
        bits = _FLOAT64_BITS if type is ir.FLOAT64 else _FUNCTION_BITS if approximate else _EXACT_BITS
        groups[group].append(Answer(0, index, value, bits))
    labels = tuple(op if type is ir.FLOAT else f"{type.value} {op}" for op, _ in operations)
    uses = {"finite": (), "inf": ("inf",), "NaN": ("NaN",), "pole": ("inf",)}
    return [
        SelfTest(sample, tuple(answers), uses[name], name in ("finite", "pole", *named), labels)
        for name, answers in groups.items()
        if answers
    ]


class _Search:
    """Finds calls for each variant of one kernel. Variants share those that they all accept."""

    def __init__(self, usage: Usage, needs_nan: bool) -> None:
        self._samples, self._needs_nan = samples(usage, self._progress), needs_nan
        self._enough = 2 if all(result.dtype == "bool" for result in usage.kernel.results) else 4
        loops = [s for s in walk.statements(usage.kernel.body) if isinstance(s, ir.Loop | ir.For)]
        self._nested = any(inner in loops for loop in loops for inner in walk.statements(loop.body))
        self._takes_ints = any(
            element.kind in "iu" and element.bits >= 32
            for element in (ir.ELEMENTS[buffer.dtype] for buffer in usage.kernel.buffers)
        )
        self._runs: dict[Sample, ReferenceRun] = {}
        self._tests: dict[tuple[Sample, bytes], SelfTest] = {}
        self._spent = 0

    def tests(self, program: Program, target: Target) -> list[SelfTest]:
        """Up to three calls with varied results, and the first again with NaN.

        One will do if it must be large, unless there are ints to try at several lengths.
        """
        found: dict[Sample, SelfTest] = {}
        self._spent = 0
        wanted = 3
        self._samples, from_the_start = tee(self._samples)
        for attempt, sizes in enumerate(from_the_start):
            if test := self._best(sizes, program, target):
                found[test.sample] = test
                wanted = 3 if self._takes_ints or math.prod(test.sample.usage.shape) <= _WHOLE else 1
            varied = sum(test.variety >= self._enough for test in found.values())
            if varied >= wanted or self._spent > _BUDGET or (found and attempt >= 8):
                break
        kept = sorted(found.values(), key=lambda test: -min(test.variety, self._enough))[:wanted]
        odd = kept[0].sample.with_nan() if kept else None
        if odd and odd != kept[0].sample and (test := self._best([odd], program, target)):
            kept.append(replace(test, uses=("NaN", "inf"), required=self._needs_nan))
        return kept

    def _progress(self, sample: Sample) -> int:
        run = self._runs.get(sample)
        return run.steps if run and not run.cut_short else 0

    def _best(self, sizes: Sequence[Sample], program: Program, target: Target) -> SelfTest | None:
        """The first size that gives varied results, or else the most varied of the first few."""
        found: list[SelfTest] = []
        self._spent += 10 * len(sizes)
        for sample in islice((sample for sample in sizes if _suits(program, target, sample.usage)), 6):
            if found and math.prod(sample.usage.shape) > _WHOLE:
                break
            if (test := self._test(sample, program, target)).answers:
                found.append(test)
            if test.variety >= self._enough or self._spent > _BUDGET:
                break
        return max(found, key=lambda test: test.variety, default=None)

    def _test(self, sample: Sample, program: Program, target: Target) -> SelfTest:
        shape = sample.usage.shape
        if sample not in self._runs:
            self._runs[sample] = ReferenceRun(sample.call(), _threads(shape))
        run = self._runs[sample]
        self._spent += run.steps + 20
        # Mesa 22 stops a thread's loops if its neighbours' are long.
        seen_to_end = len(run.threads) == math.prod(shape) and not run.cut_short
        if not seen_to_end and (
            run.cut_short and self._nested or not _is_brief(program, target, sample.usage)
        ):
            return SelfTest(sample, ())
        # One failed thread discards its whole fragment.
        fragments = _fragments(run.threads, shape, 4 if program.threads_per_fragment > 4 else 1)
        excluded = run.excluded | (run.needs_int32 & (target.integers == "float"))
        usable = ~np.isin(fragments, fragments[excluded])
        key = sample, usable.tobytes()
        if key not in self._tests:
            self._tests[key] = SelfTest(sample, tuple(_answers(run, np.flatnonzero(usable))))
        return self._tests[key]


def _suits(program: Program, target: Target, usage: Usage) -> bool:
    values = program.formula.evaluate(formula_inputs(usage, target))
    work = sum(
        values[step.work] * values[program.surfaces[step.targets[0]].texels] for step in program.passes
    )
    allowed = all(values[needed.holds] for needed in program.requirements)
    return program.accepts(values) and allowed and work <= _MOST_WORK


def _is_brief(program: Program, target: Target, usage: Usage) -> bool:
    values = program.formula.evaluate(formula_inputs(usage, target))
    return all(values[step.iterations] <= _MOST_ITERATIONS for step in program.passes)


def _fragments(threads: NDArray[Any], shape: tuple[int, ...], rows: int) -> NDArray[Any]:
    """For each thread, the first of the four in each of `rows` rows that may share its fragment."""
    height, width = (1, 1, *shape)[-2:]
    first: NDArray[Any] = threads - threads % width % 4 - threads // width % height % rows * width
    return first


def _threads(shape: tuple[int, ...]) -> NDArray[Any]:
    """Whole fragments, with the corners of the launch first and the rest in random order."""
    total, width = math.prod(shape), (1, *shape)[-1]
    everyone = np.random.RandomState(0).permutation(total)
    threads = np.array(list(dict.fromkeys([0, total - 1, width - 1, total - width, *everyone[:_WHOLE]])))
    if total <= _WHOLE:
        return threads
    chosen = threads[: 2 * _THREADS]
    beside = np.isin(_fragments(everyone, shape, 4), _fragments(chosen, shape, 4))
    return np.array(list(dict.fromkeys([*chosen, *everyone[beside]])))


def _answers(run: ReferenceRun, rows: NDArray[Any]) -> Iterator[Answer]:
    """A few values from the run's `rows`, by turns from each item that a thread returns."""
    if not len(rows):
        return
    _, unlike = np.unique(
        np.hstack([table[rows] for table in run.tables]).astype("f8").view("i8"), True, axis=0
    )
    rows = np.array(list(dict.fromkeys([*rows[:2], *rows[np.sort(unlike)], *rows]))[:_THREADS])
    tolerances = run.tolerances(rows)
    items = [(result, item) for result, table in enumerate(run.tables) for item in range(table.shape[1])]
    items = items[:: -(-len(items) // _MOST_VALUES)]
    found = []
    for turn, (result, item) in enumerate(items):
        table, known = run.tables[result], list[Answer]()
        exact = _FLOAT64_BITS if run.is_float64(table) else _EXACT_BITS
        for place in np.roll(np.arange(len(rows)), -turn * (_FEWEST_VALUES // len(items) or 1)):
            value, allowed = table[rows[place], item].item(), tolerances[result][place, item]
            bits = _bits(value, allowed, table.dtype.kind == "f") if allowed else exact
            if bits >= _FEWEST_BITS:
                known.append(
                    Answer(result, int(run.threads[rows[place]]) * table.shape[1] + item, value, bits)
                )
        found += known[: -(-_FEWEST_VALUES // len(items))]
    yield from sorted(found)


def _bits(value: float, allowed: float, is_float: bool) -> int:
    if not (is_float and allowed < abs(value) < math.inf):
        return 0
    return math.floor(math.log2(abs(value) / allowed))
