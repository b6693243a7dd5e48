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

PROGRAMS = int(os.environ.get("FUZZ_EXPORTS", 5))


def launcher_for(visit, trial):
    def launch(*_):
        results = visit.run(
            """try { return [kernel(...args, { shape })].flat(); }
            catch (error) { if (error.kind) return { ...error, message: error.message }; throw error; }""",
            args=trial.arguments,
            shape=trial.shape,
        )
        if isinstance(results, dict):
            raise kernel_error(
                results["kind"], results["message"], "", results["line"], "", results["thread"]
            )
        arrays = (
            array.astype(one.dtype) for array, one in zip(results, trial.call.kernel.results, strict=True)
        )
        return [SimpleNamespace(numpy=array.copy, dtype=array.dtype) for array in arrays]

    return SimpleNamespace(launch=launch)


@pytest.mark.filterwarnings("ignore:the module will not run on the weakest")
def test_modules_agree_with_the_reference(each_visit, request):
    first = zlib.crc32(request.node.callspec.id.encode()) % 10**6
    tally = collections.Counter()
    for seed in range(first, first + PROGRAMS):
        case = generate(seed)
        print(seed, case)
        kernel = gk.from_source(PRELUDE + case.source, checks=case.checks, max_iterations=1000)
        trials = [_Trial(case, kernel, *call, tally) for call in case.calls]
        each_visit.export(kernel, *trials[0].arguments, shape=trials[0].shape, name="kernel")
        narrow = "float integers" in each_visit.run("return kernel.route;")
        device = SimpleNamespace(integers="float" if narrow else "int")
        for trial in trials:
            trial.launcher = launcher_for(each_visit, trial)
            trial.against_device(device)
    assert tally["device threads compared exactly"] > 50
