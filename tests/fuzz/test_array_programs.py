"""A slice of the fuzzer of `glkernel.numpy`."""

import pytest

from fuzz.array_programs import check

SEEDS = {
    "webgl1": range(9),
    "minimal": range(9, 13),
    "webgl2": range(13, 16),
    "browser-webgl1": range(16, 18),
}


@pytest.mark.parametrize("name", SEEDS)
def test_views_and_writes_match_numpy(open_device, name):
    with open_device(name):
        for seed in SEEDS[name]:
            check(seed)
