"""Scores glkernel on numba's own CUDA tests, which it runs from numba's installed package.

    python tests/cuda/numba_suite.py [--limit SECONDS] [--folder FOLDER] [test_module ...]

Only the tests that numba's simulator passes count. Finding those is slow, so they are kept in the folder,
beside the outcome of each of ours. Each module runs in a forked process, which is replaced if a test passes
the time limit.
"""

import argparse
import collections
import importlib
import importlib.machinery
import importlib.metadata
import importlib.util
import json
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import types
import unittest
from pathlib import Path

PACKAGES = ("cudapy", "doc_examples")
PASSED = "passed"


class Absent(types.ModuleType):
    """A part of numba that glkernel lacks. It raises only inside a test, so that its module still loads."""

    is_in_test = False

    def __getattr__(self, name):
        if name.startswith("__"):
            raise AttributeError(name)
        return Absent(f"{self.__name__}.{name}")

    def __call__(self, *_, **__):
        if self.is_in_test:
            raise NotImplementedError(f"there is no {self.__name__}")
        return self


class Finder:
    """Finds numba's tests and their helpers where they are installed, and any other part as `Absent`."""

    def __init__(self, folder):
        self.folder = folder

    def find_spec(self, name, path, target=None):
        if name in ("numba.cuda.testing", "numba.cuda.tests"):
            return importlib.machinery.PathFinder.find_spec(name, [str(self.folder)])
        if re.match(r"(numba|glkernel)\.cuda\.(?!tests\.)", name):
            return importlib.machinery.ModuleSpec(name, self, is_package=True)
        return None

    def create_module(self, spec):
        return Absent(spec.name)

    def exec_module(self, module):
        pass


def numba_folder():
    return Path(importlib.util.find_spec("numba").origin).parent / "cuda"


def cases(suite):
    for item in suite:
        yield from cases(item) if isinstance(item, unittest.TestSuite) else [item]


def describe(error):
    lines = [line.strip() for line in str(error).splitlines() if line.strip()]
    return f"{type(error).__name__}: {' '.join(lines[:1])}"[:200]


class Outcome(unittest.TestResult):
    """The first thing that went wrong in one test."""

    text = PASSED

    def note(self, text):
        self.text = text if self.text == PASSED else self.text

    def addError(self, test, error):
        self.note(describe(error[1]))

    addFailure = addExpectedFailure = addError

    def addSubTest(self, test, subtest, error):
        if error:
            self.addError(test, error)

    def addSkip(self, test, reason):
        self.note(f"skipped: {reason}")


def work(module, is_wanted, pipe):
    """Sends each test's name as it starts, and again with its outcome."""
    os.setpgrp()
    quiet = os.open(os.devnull, os.O_WRONLY)
    os.dup2(quiet, 1)
    os.dup2(quiet, 2)
    try:
        loaded = importlib.import_module(f"numba.cuda.tests.{module}")
    except Exception as error:
        return pipe.send((module, describe(error)))
    Absent.is_in_test = True
    for case in cases(unittest.defaultTestLoader.loadTestsFromModule(loaded)):
        name = case.id().removeprefix("numba.cuda.tests.")
        if is_wanted(name):
            pipe.send((name, None))
            unittest.TestSuite([case]).run(outcome := Outcome())
            pipe.send((name, outcome.text))


def run_module(module, wanted, limit):
    """The outcome of each test in `wanted`, or of all if that is None."""
    outcomes, context = {}, multiprocessing.get_context("fork")

    def is_wanted(name):
        return name not in outcomes and (wanted is None or name in wanted)

    while True:
        ours, theirs = context.Pipe(duplex=False)
        worker = context.Process(target=work, args=(module, is_wanted, theirs))
        worker.start()
        theirs.close()
        running, ending = None, f"took more than {limit:g} s"
        try:
            while ours.poll(limit if running else limit + 60):
                name, outcome = ours.recv()
                running = None if outcome else name
                outcomes[name] = outcome
        except EOFError:
            ending = "the process died"
        finally:
            os.killpg(worker.pid, signal.SIGKILL)
            worker.join()
        if running is None:
            return {
                name: outcomes.get(name) or outcomes.get(module, "not run") for name in wanted or outcomes
            }
        outcomes[running] = ending


def simulate(modules, record, limit):
    """Add the outcomes in numba's simulator to the file."""
    importlib.import_module("numba.cuda.testing")
    known = read(record)
    for module in modules:
        known[module] = run_module(module, None, limit)
        record.write_text(json.dumps(known, indent=1))


def read(record):
    return json.loads(record.read_text()) if record.exists() else {}


def score(modules, simulated, record, limit):
    from glkernel import cuda

    cuda.replace_numba()
    for name in cuda.cudadrv.__all__:
        getattr(cuda.cudadrv, name).__path__ = []  # An import of what it lacks then comes to the finder.
    sys.meta_path.append(Finder(numba_folder()))
    # It would ask NVIDIA's linker whether it optimises across modules. There is no linker here.
    importlib.import_module("numba.cuda.testing").CUDATestCase.skip_if_lto = lambda *_: None
    # Some tests run a script in a new Python, where numba.cuda must be replaced too.
    (record.parent / "sitecustomize.py").write_text("from glkernel import cuda\n\ncuda.replace_numba()\n")
    paths = [record.parent.resolve(), Path(cuda.__file__).parents[2], os.environ.get("PYTHONPATH")]
    os.environ["PYTHONPATH"] = os.pathsep.join(map(str, filter(None, paths)))
    outcomes = {}
    for module in modules:
        if wanted := [name for name, outcome in simulated[module].items() if outcome == PASSED]:
            outcomes |= run_module(module, wanted, limit)
            record.write_text(json.dumps(outcomes, indent=1))
    return outcomes


def report(outcomes):
    """Failed assertions are listed one by one, since any of them may be a wrong value."""
    failed = {name: outcome for name, outcome in outcomes.items() if outcome != PASSED}
    asserted = {name: outcome for name, outcome in failed.items() if outcome.startswith("AssertionError")}
    causes = collections.Counter(outcome for name, outcome in failed.items() if name not in asserted)
    for cause, count in causes.most_common():
        print(f"{count:4} {cause}")
    for name, outcome in asserted.items():
        print(f"{name}: {outcome}")
    print(f"{len(outcomes) - len(failed)} of {len(outcomes)} pass")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", help="modules such as test_atomics; by default all")
    parser.add_argument("--limit", type=float, default=60, help="seconds for each test")
    parser.add_argument("--folder", type=Path, default=Path("out/numba_suite"), help="for the outcomes")
    parser.add_argument("--simulate", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    modules = [
        f"{package}.{path.stem}"
        for package in PACKAGES
        for path in sorted((numba_folder() / "tests" / package).glob("test_*.py"))
        if not options.names or path.stem in options.names
    ]
    if unknown := set(options.names) - {module.partition(".")[2] for module in modules}:
        parser.error(f"numba has no test module {min(unknown)}")
    options.folder.mkdir(parents=True, exist_ok=True)
    record = options.folder / f"simulator-{importlib.metadata.version('numba')}.json"
    missing = [module for module in modules if module not in read(record)]
    if options.simulate:
        return simulate(missing, record, options.limit)
    if missing:
        environment = {**os.environ, "NUMBA_ENABLE_CUDASIM": "1"}
        subprocess.run([sys.executable, *sys.argv, "--simulate"], env=environment, check=True)
    return report(score(modules, read(record), options.folder / "glkernel.json", options.limit))


if __name__ == "__main__":
    main()
