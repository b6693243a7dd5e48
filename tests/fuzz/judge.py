"""Runs a case three ways and says where they disagree."""

import collections
import inspect
import random
import re
import traceback
from contextlib import nullcontext
from unittest import mock

import numpy as np

import glkernel as gk
from glkernel._compiler.passes import host
from glkernel._ir.target.program import Options
from glkernel._ir.verify import verify
from glkernel._launch import variants
from glkernel._launch.verification import examine
from glkernel._reference.call import Call
from glkernel._reference.cpython import ThreadRunner
from glkernel._reference.rounding import distance, spread
from glkernel._reference.rules import Interpretation
from glkernel._runtime import pacing

from .audit import Audit
from .findings import Disagreement, Finding, fault_of
from .wide import WideCase
from .wide_judge import WideTrial

PRELUDE = "import cmath, math; import numpy as np; from glkernel import thread\n"
_CPYTHON_THREADS = 10
_ROUNDING_THREADS = 300
_VARIANTS = {
    "": nullcontext(),
    "general": mock.patch.object(variants, "_MOST_VARIANTS", 0),
    "large": mock.patch.object(host, "_LARGE", 1),
}


def judge(case, device=None, tally=None):
    """The first Finding, or None. Without a device, only CPython and the interpreter are compared.

    The device's own verification is off, since it would hide a fault. `tally` counts what was compared,
    and how strictly.
    """
    tally = collections.Counter() if tally is None else tally
    try:
        kernel = gk.from_source(PRELUDE + case.source, checks=case.checks, max_iterations=1000)
        for shape, seed in case.calls:
            trial = (WideTrial if isinstance(case, WideCase) else _Trial)(case, kernel, shape, seed, tally)
            trial.against_reference()
            trial.against_cpython()
            if device is not None:
                with _VARIANTS[case.variant]:
                    trial.against_device(device)
                trial.against_verification()
    except Disagreement as disagreement:
        return Finding(*disagreement.args)
    except gk.LimitError as error:
        if not re.search("uniform vectors|texture units|largest texture", str(error)):
            return Finding("refused", str(error))
        tally["programs beyond the profile's limits"] += 1
    except gk.CompileError as error:
        reason = re.sub(r"'.*?'|-?\d+", "", str(error).splitlines()[0])
        if not re.search("does not fit|is out of range", reason):
            return Finding(f"not compiled: {reason}", str(error))
        tally["programs refused for a constant that is out of range"] += 1
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Finding(f"{type(error).__name__} in {place.name}", traceback.format_exc(-3)[-1500:])
    return None


class _Trial:
    """One call. Results are tables with a row for each thread."""

    def __init__(self, case, kernel, shape, seed, tally):
        self.case, self.kernel, self.shape, self.tally = case, kernel, shape, tally
        offered = case.arguments(shape, seed)
        self.arguments = [offered[name] for name in inspect.signature(kernel.__wrapped__).parameters]
        self.launcher, given, _ = kernel._prepare(tuple(self.arguments), {}, shape)
        verify(self.launcher.kernel)
        self.call = Call(self.launcher.kernel, given.arrays, given.scalars, shape)
        self.audit = Audit(self.call)
        self.threads = np.arange(len(self.audit.large))
        self.defined = np.ones(len(self.threads), bool)
        if not case.checks:
            # Without checks, a stray read clamps. What any other fault gives is left open.
            checked = gk.kernel(kernel.__wrapped__, max_iterations=1000)._prepare(
                tuple(self.arguments), {}, shape
            )
            self.defined = _only_stray_reads(Call(checked[0].kernel, given.arrays, given.scalars, shape))
        self.random = random.Random(seed)
        self.finding = None

    def disagree(self, kind, detail):
        raise Disagreement(kind, f"shape {self.shape}: {detail}")

    def flat(self, position):
        return int(np.ravel_multi_index(position, self.shape))

    def unstable(self, thread):
        """Whether rounding decides if the thread fails."""
        return self.audit.rounded[thread] and any(
            np.isinf(t).any() for t in spread(self.call, np.array([thread]))
        )

    def compare(self, who, threads, tables, inexact):
        """Exact, except that `inexact` threads may be off by what rounding can explain."""
        for number, (table, expected) in enumerate(zip(tables, self.audit.tables, strict=True)):
            wanted = expected[threads]
            if table.shape != wanted.shape:
                self.disagree(f"{who} has another form", f"{table.shape}, not {wanted.shape}")
            gap = distance(table, wanted)
            loose = np.flatnonzero(inexact[threads] & gap.any(axis=1))
            gap[loose[_ROUNDING_THREADS:]] = 0
            if len(loose := loose[:_ROUNDING_THREADS]):
                allowed = 2 * spread(self.call, threads[loose])[number]
                if wanted.dtype.kind == "f":
                    allowed += np.spacing(np.abs(np.nan_to_num(wanted[loose], posinf=0, neginf=0)))
                gap[loose] = np.where(gap[loose] <= allowed, 0, gap[loose])
            if gap.any():
                row, column = np.argwhere(gap)[0]
                place = f"thread {self.call.position(threads[row])}, result {number}, item {column}"
                self.disagree(f"{who} differs", f"{place}: {table[row, column]}, not {wanted[row, column]}")

    def tables(self, results):
        return [np.asarray(result).reshape(len(self.threads), -1) for result in results]

    def against_reference(self):
        """The interpreter as users get it, which works in blocks and stops at the first fault."""
        first = min(self.audit.faults.items(), default=None)
        try:
            results = self.kernel.reference(*self.arguments, shape=self.shape)
        except gk.KernelError as error:
            if (self.flat(error.thread), fault_of(error)) != first:
                self.disagree("reference fails wrongly", f"{error}\nexpected {first}")
            if isinstance(error, gk.LoopLimitError):
                self.disagree("endless", str(error))
            return
        if first is not None:
            self.disagree("reference misses a fault", first)
        tables = self.tables(results if isinstance(results, tuple) else [results])
        self.compare("reference", self.threads, tables, np.zeros(len(self.threads), bool))

    def against_cpython(self):
        runner = ThreadRunner(self.kernel.__wrapped__, self.arguments, self.shape, checks=self.case.checks)
        some = self.random.sample(range(len(self.threads)), min(_CPYTHON_THREADS, len(self.threads)))
        for thread in {0, len(self.threads) - 1, *some, *list(self.audit.faults)[:2]}:
            if self.defined[thread]:
                self.by_any_interpretation(runner, thread)
                self.tally["threads run by CPython"] += 1

    def by_any_interpretation(self, runner, thread):
        """The interpretations differ only where a value leaves int32 or is rounded."""
        first = None
        for interpretation in Interpretation:
            try:
                return self.one_thread(runner, thread, interpretation)
            except Disagreement as disagreement:
                first = first or disagreement
        raise first

    def one_thread(self, runner, thread, interpretation):
        position, fault, returned = self.call.position(thread), None, ()
        try:
            returned = runner.run(position, interpretation)
        except gk.KernelError as error:
            fault = fault_of(error)
        if fault != self.audit.faults.get(thread):
            if self.case.checks and not self.unstable(thread):
                self.disagree(
                    "CPython's fault differs",
                    f"thread {position}: {fault}, not {self.audit.faults.get(thread)}",
                )
        elif fault is None:
            parts = returned if isinstance(returned, tuple) else [returned]
            tables = [np.array(part, np.float64).reshape(1, -1) for part in parts]
            self.compare("CPython", np.array([thread]), tables, self.audit.rounded)

    def results_on(self, handle):
        call, device, options = self.call, handle._runtime, Options(**self.case.options)
        # These loops are short. With an allowance of one, they too are cut off and drawn again.
        allowance = mock.patch.object(pacing, "_FIRST_ALLOWANCE", self.random.choice([1, 512]))
        with mock.patch.object(device, "verify", False), allowance, device.hold():
            resident = self.launcher.upload(device, call.arrays)
            results = self.launcher.launch(device, resident, call.scalars, self.shape, options)
            self.finding = examine(call.kernel, resident, call.scalars, self.shape, results, 0.0)
            return [result.numpy() for result in results]

    def against_device(self, device):
        audit, call = self.audit, self.call
        narrow = device.integers == "float"
        try:
            results = self.results_on(device)
        except OverflowError as error:
            if narrow and audit.large.any():
                self.tally["calls beyond float integers"] += 1
            elif isinstance(error, gk.KernelError):
                self.device_fault(error)
            else:
                raise
            return
        except gk.KernelError as error:
            self.device_fault(error)
            return
        if missed := [thread for thread in list(audit.faults)[:20] if not self.unstable(thread)]:
            self.disagree(
                "device misses a fault", f"thread {call.position(missed[0])}: {audit.faults[missed[0]]}"
            )
        for result, wanted in zip(results, call.kernel.results, strict=True):
            if result.dtype != wanted.dtype:
                self.disagree("device has another dtype", f"{result.dtype}, not {wanted.dtype}")
        owed = self.defined & ~np.isin(self.threads, list(audit.faults))
        if narrow and not self.case.checks:
            owed &= ~audit.large
        self.compare(
            "device", self.threads[owed], [table[owed] for table in self.tables(results)], audit.loose
        )
        self.tally["device threads compared exactly"] += int((owed & ~audit.loose).sum())
        self.tally["device threads compared within rounding"] += int((owed & audit.loose).sum())

    def against_verification(self):
        """The device has just been found right, so verifying it must raise no alarm."""
        if self.finding is not None and self.finding.difference:
            self.disagree("false alarm", self.finding.difference)
        if self.finding is not None:
            self.tally["calls verified" if self.finding.conclusive else "calls left unverified"] += 1

    def device_fault(self, error):
        """A device may name any thread that fails, but it must name that thread's first fault."""
        thread = self.flat(error.thread)
        if (
            fault_of(error) != self.audit.faults.get(thread)
            and not self.unstable(thread)
            and self.defined.all()
        ):
            self.disagree("device fails wrongly", f"{error}\nexpected {self.audit.faults.get(thread)}")
        self.tally["device faults matched"] += 1


def _only_stray_reads(call):
    """The threads of a checked call that fail in no way but by reading outside an array."""

    class Forgiving(Audit):
        def body(self, body, frame, active):
            kept = [
                s
                for s in body
                if getattr(s, "kind", "") != "index" or "list" in s.message or "tuple" in s.message
            ]
            return super().body(kept, frame, active)

    audit = Forgiving(call)
    return ~np.isin(np.arange(len(audit.large)), list(audit.faults))
