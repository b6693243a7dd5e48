"""A slice of the fuzzer for captured state."""

import collections

import pytest

from fuzz.mutations.generator import generate
from fuzz.mutations.judge import judge
from fuzz.mutations.routes import ENDS, HOLDERS, ROOTS
from glkernel._api.pipeline import decorator

SEEDS = range(150)


def test_random_changes_are_seen(default_device):
    tally, programs = collections.Counter(), list(map(generate, SEEDS))
    for seed, program in zip(SEEDS, programs, strict=True):
        finding = judge(program, tally)
        assert finding is None, f"seed {seed}: {finding}\n{program}"
    assert tally["pickles"] > 50 and tally["replays with no Python"] > 20
    assert {piece for program in programs for piece in program.pieces} >= {*ROOTS, *HOLDERS, *ENDS}


@pytest.mark.parametrize(("complete", "kind"), [(True, "stale pipeline"), (False, "ran again for nothing")])
def test_it_notices_a_watch_that_misjudges(default_device, monkeypatch, complete, kind):
    class Misjudging(decorator.Watch):
        def __init__(self, *roots):
            super().__init__(*roots)
            self.complete = complete

    monkeypatch.setattr(decorator, "Watch", Misjudging)
    findings = (judge(generate(seed), collections.Counter()) for seed in SEEDS)
    assert any(finding and finding[0] == kind for finding in findings)
