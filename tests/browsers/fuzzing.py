"""The fuzzer's judge, with an exported module in the place of the device."""

import warnings
from unittest import mock

import fuzz.judge

import glkernel as gk
from glkernel._common.errors import kernel_error

from .visitor import FellBack, Visitor


def judge(case, pages, profile, tally=None):
    """The first Finding, or None. `pages` are browsers by name, all over one folder.

    A wrong known answer is a finding, even if the module then falls back.
    """
    visitors = {name: Visitor(page, profile) for name, page in pages.items()}
    modules = []

    class Trial(fuzz.judge._Trial):
        browser = None

        def against_device(self, _):
            for browser, visitor in visitors.items():
                self.browser = browser
                if not modules:
                    modules.append(visitor.export(self.kernel, *self.arguments, shape=self.shape))
                super().against_device(visitor)
                self.tally[f"calls judged in {self.browser}"] += 1

        def results_on(self, visitor):
            return _results(self, visitor, *modules)

        def disagree(self, kind, detail):
            super().disagree(f"{kind} in {self.browser}" if self.browser else kind, detail)

    with mock.patch.object(fuzz.judge, "_Trial", Trial), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the module (will not run on the weakest|cannot test)")
        finding = fuzz.judge.judge(case, visitors, tally)
    for module in modules:
        module.unlink()
    return finding


def _results(trial, visitor, module):
    try:
        results = visitor.run(module, *trial.arguments, shape=trial.shape)
    except FellBack as error:
        trial.disagree("the module falls back", error)
    if isinstance(results, dict):
        raise _python_error(**results)
    results = results if isinstance(results, tuple) else [results]
    wanted = trial.call.kernel.results
    # JavaScript has no array of bools.
    return [a.astype(bool) if one.dtype == "bool" else a for a, one in zip(results, wanted, strict=True)]


def _python_error(name, message, kind=None, line=None, thread=None):
    if kind:
        return kernel_error(kind, message, "", line, "", tuple(thread))
    # A RangeError is for an argument that float integers cannot hold.
    return {"LimitError": gk.LimitError, "RangeError": OverflowError}[name](message)
