"""Holds a kernel over numpy's types against numpy itself, CPython's runner, and a device."""

import inspect
import re
import sys
import warnings
from dataclasses import replace
from unittest import mock

import numpy as np

import glkernel as gk
from glkernel import _ir as ir
from glkernel._api.arguments import Arguments, Parameters
from glkernel._common.intrinsics import current_thread
from glkernel._compiler import frontend
from glkernel._compiler.passes.wide import expand_complex
from glkernel._ir.ops import OPS
from glkernel._ir.target.program import Options
from glkernel._ir.verify import verify
from glkernel._launch.long_loops import ResumingLauncher
from glkernel._launch.verification import examine
from glkernel._reference import bounds
from glkernel._reference.bounded import BoundedInterpreter
from glkernel._reference.call import Call
from glkernel._reference.cpython import ThreadRunner
from glkernel._reference.masked import Batch, Machine
from glkernel._reference.rounding import distance, spread
from glkernel._reference.rules import Interpretation

from .findings import Disagreement, fault_of


class _Audit(Machine):
    """Runs every thread, past faults. One is `wild` if it has a float that is not finite, or is near the
    ends of its range or on a branch cut. It is `unjudged` if numpy's own answer is then in doubt."""

    def __init__(self, call):
        super().__init__(call)
        self.faults, batch = {}, Batch(np.arange(call.shape[0]))
        self.wild, self.unjudged = np.zeros((2, *call.shape), bool)
        self.columns = [batch.spread(values[0]) for values in self.run(batch)]

    def fail(self, batch, lanes, cause):
        for thread in batch.threads[batch.spread(lanes)]:
            self.faults[int(thread)] = cause.kind, cause.span.line

    def apply(self, batch, op, operands):
        result = super().apply(batch, op, operands)
        floats = [value for value in (result, *operands) if value.dtype.kind in "fc"]
        is_complex, wild = any(value.dtype.kind == "c" for value in floats), np.False_
        for part in (
            x for value in floats for x in (value.real, value.imag)[: 1 + (value.dtype.kind == "c")]
        ):
            size, most = np.abs(part.astype(float)), 1e140 if part.dtype == np.float64 else 1e17
            wild = wild | ~(size < most) | ((size > 0) & (size < 1 / most))
            if OPS[op].accuracy in ("approximate", "quotient") or op in ("signbit", "copysign"):
                wild = wild | (size == 0)
        self.wild[batch.threads] |= wild
        if op == "pow":  # numpy's scalars and arrays disagree about (-inf) ** 0.5.
            self.unjudged[batch.threads] |= operands[0] == -np.inf
        self.unjudged[batch.threads] |= wild & (is_complex and bool(OPS[op].ulps))
        return result


def _in_numpy(function, arguments, thread, size):
    """What the plain function returns, and whether all of its Python ints fit in an int64."""
    found = {}
    token = current_thread.set(((thread,), (size,)))
    sys.setprofile(lambda frame, *_: frame.f_code is function.__code__ and found.update(frame.f_locals))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            returned = function(*arguments)
    except (ArithmeticError, ValueError, TypeError) as error:
        returned = error
    finally:
        sys.setprofile(None)
        current_thread.reset(token)
    return returned, all(ir.INT64.holds(value) for value in found.values() if type(value) is int)


class WideTrial:
    def __init__(self, case, kernel, shape, seed, tally):
        self.case, self.function, self.shape, self.tally = case, kernel.__wrapped__, shape, tally
        names = inspect.signature(self.function).parameters
        self.arguments = [case.argument(name, shape[0], seed) for name in names]
        types = Arguments(Parameters(self.function), self.arguments, case.precision).types()
        types = [
            frontend.ArrayType(value.dtype.name, 1) if np.ndim(value) else given
            for value, given in zip(self.arguments, types, strict=True)
        ]
        self.kernel = frontend.translate(self.function, types, 1, precision=case.precision).kernel
        verify(self.kernel)
        self.take([value for value in self.arguments if np.ndim(value)])
        self.finding = None

    def take(self, arrays):
        self.call = Call(self.kernel, arrays, [x for x in self.arguments if not np.ndim(x)], self.shape)
        self.audit, self.moved = _Audit(self.call), None

    def is_close(self, value, thread, number):
        """Equal to the interpreter's, or as near as rounding explains."""
        gap = distance(np.asarray(value), self.audit.columns[number][thread])
        if gap and self.moved is None:
            self.moved = spread(self.call, np.arange(self.shape[0]))
        return not gap or gap <= 2 * self.moved[number][thread, 0]

    def compare(self, who, thread, returned):
        returned = returned if isinstance(returned, tuple) else [returned]
        for number, (value, column) in enumerate(zip(returned, self.audit.columns, strict=True)):
            place = f"thread {thread}, result {number}: {value!r}, not {column[thread]!r}"
            if isinstance(value, np.generic) and value.dtype != column.dtype and self.owes_dtype(who, value):
                raise Disagreement(f"{who} has another dtype", place)
            if not self.audit.unjudged[thread] and not self.is_close(value, thread, number):
                raise Disagreement(f"{who} differs", place + self.inputs(thread))

    def owes_dtype(self, who, value):
        """At single precision bytes and bools act as int32. Where Python's numbers meet, the widest wins."""
        if self.case.precision == "single" and isinstance(value, np.uint8 | np.bool_):
            return False
        return who == "numpy" or (
            self.case.like_numpy and not re.search(r"if |min\(|max\(|s\[", self.case.source)
        )

    def inputs(self, thread):
        scalars = ", ".join(map(repr, self.call.scalars))
        return f", from {', '.join(repr(array[thread]) for array in self.call.arrays)}; {scalars}"

    def against_reference(self):
        """numpy's own answer. Where Python raises for a float, a kernel gives NaN or an infinity."""
        for thread in range(self.shape[0] * self.case.like_numpy):
            returned, fits = _in_numpy(self.function, self.arguments, thread, self.shape[0])
            if not fits or thread in self.audit.faults:
                continue
            if not isinstance(returned, Exception):
                self.compare("numpy", thread, returned)
                self.tally["threads run by numpy"] += 1
            elif not self.audit.wild[thread] and not re.search("by zero|math domain", str(returned)):
                raise Disagreement("a fault of numpy's is missed", f"{returned!r}{self.inputs(thread)}")

    def against_cpython(self):
        runner = ThreadRunner(self.function, self.arguments, self.shape, full=self.case.precision == "full")
        for thread in range(self.shape[0]):
            failures = []
            for interpretation in Interpretation:
                try:
                    self.one_thread(runner, thread, interpretation)
                    break
                except Disagreement as disagreement:
                    failures.append(disagreement)
            else:
                raise failures[0]
            self.tally["threads run by CPython"] += 1

    def one_thread(self, runner, thread, interpretation):
        fault, expected = None, self.audit.faults.get(thread)
        try:
            returned = runner.run((thread,), interpretation)
        except gk.KernelError as error:
            fault = fault_of(error)
        if fault is expected is None:
            self.compare("CPython", thread, returned)
        elif (
            expected
            and expected[0] == "overflow"
            and "where" in self.case.source.splitlines()[expected[1] - 2]
        ):
            self.tally["ints that np.where would wrap, and a kernel refuses"] += 1
        elif (fault or (0, 0))[1] != (expected or (0, 0))[1] and not self.audit.unjudged[thread]:
            raise Disagreement("CPython's fault differs", f"{fault}, not {expected}{self.inputs(thread)}")

    def against_device(self, device):
        """If some threads fail, it runs again with the data of another in their place."""
        launcher = ResumingLauncher(self.kernel)
        if self.audit.faults:
            self.launch(launcher, device)
            sound = np.setdiff1d(np.arange(self.shape[0]), list(self.audit.faults))
            if not len(sound):
                return
            rows = np.arange(self.shape[0])
            rows[list(self.audit.faults)] = sound[0]
            self.take([array[rows] for array in self.call.arrays])
        self.launch(launcher, device)

    def launch(self, launcher, handle):
        call, device, faults = self.call, handle._runtime, self.audit.faults
        largest = device.target.integer_range[1] if handle.integers == "float" else None
        reference = BoundedInterpreter(
            replace(call, kernel=expand_complex(call.kernel)), largest, "float64" in device.target.native
        )
        try:
            with mock.patch.object(device, "verify", False), device.hold():
                resident = launcher.upload(device, call.arrays)
                drawn = launcher.launch(
                    device, resident, call.scalars, self.shape, Options(**self.case.options)
                )
                self.finding = examine(self.kernel, resident, call.scalars, self.shape, drawn, 0.0)
                results = [result.numpy() for result in drawn]
        except (gk.KernelError, OverflowError) as error:
            [thread] = getattr(error, "thread", [0])
            if not isinstance(error, gk.KernelError) or fault_of(error) != faults.get(thread):
                predicted = reference.of_thread((thread,), 10)
                if isinstance(predicted, list) and not reference.may_fail:
                    raise Disagreement("device fails wrongly", f"{error}{self.inputs(thread)}") from None
            self.tally["device faults matched"] += 1
            return
        for thread in range(self.shape[0]):
            if thread in faults and not (self.audit.wild[thread] and not self.is_certain(reference, thread)):
                raise Disagreement("device misses a fault", f"{faults[thread]}{self.inputs(thread)}")
            if thread not in faults:
                self.compare_device(results, thread, reference.of_thread((thread,), 10))

    def is_certain(self, reference, thread):
        return hasattr(reference.of_thread((thread,), 10), "span")

    def compare_device(self, results, thread, predicted):
        """A value must be within its bound, or if it has none, within what rounding explains."""
        for number, result in enumerate(results):
            value, column = result[thread], self.audit.columns[number]
            bound = predicted[number][0] if isinstance(predicted, list) else bounds.UNKNOWN
            if bound is bounds.UNKNOWN or value.dtype.kind == "c":
                if self.audit.wild[thread]:
                    continue
                is_right, manner = self.is_close(value, thread, number), "within rounding"
            elif type(bound) is tuple:
                is_right = bounds.contains(bound, value.item())
                manner = "within rounding" if bound[1] else "exactly"
            else:
                is_right, manner = value.item() == bound, "exactly"
            if not is_right or result.dtype != self.kernel.results[number].dtype:
                place = f"thread {thread}, result {number}: {value!r}, not {column[thread]!r}"
                raise Disagreement("device differs", place + self.inputs(thread))
            self.tally[f"device values compared {manner}"] += 1

    def against_verification(self):
        if self.finding is not None and self.finding.difference:
            raise Disagreement("false alarm", self.finding.difference)
