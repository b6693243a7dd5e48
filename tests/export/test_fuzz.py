"""A slice of the fuzzer, with an exported module in the place of the device."""

import collections
import os
import zlib
from types import SimpleNamespace

import pytest
from fuzz.generator import generate
from fuzz.judge import PRELUDE, _Trial

import glkernel as gk
from glkernel._common.errors import kernel_error

PROGRAMS = int(os.environ.get("FUZZ_EXPORTS", 3))


class Trial(_Trial):
    def results_on(self, device):
        results = device.visit.run(
            """try { return [kernel(...args, { shape })].flat(); }
            catch (error) { if (error.kind) return { ...error, message: error.message }; throw error; }""",
            args=self.arguments,
            shape=self.shape,
        )
        if isinstance(results, dict):
            raise kernel_error(
                results["kind"], results["message"], "", results["line"], "", results["thread"]
            )
        return [array.astype(one.dtype) for array, one in zip(results, self.call.kernel.results, strict=True)]


@pytest.mark.filterwarnings("ignore:the module will not run on the weakest")
def test_modules_agree_with_the_reference(each_visit, request):
    first = zlib.crc32(request.node.callspec.id.encode()) % 10**6
    tally = collections.Counter()
    for seed in range(first, first + PROGRAMS):
        case = generate(seed)
        print(seed, case)
        kernel = gk.from_source(PRELUDE + case.source, checks=case.checks, max_iterations=1000)
        trials = [Trial(case, kernel, *call, tally) for call in case.calls]
        each_visit.export(kernel, *trials[0].arguments, shape=trials[0].shape, name="kernel")
        narrow = "float integers" in each_visit.run("return kernel.route;")
        device = SimpleNamespace(integers="float" if narrow else "int", visit=each_visit)
        for trial in trials:
            trial.against_device(device)
    assert tally["device threads compared exactly"] > 50
