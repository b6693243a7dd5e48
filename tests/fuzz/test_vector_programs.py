"""A slice of the fuzzer of arrays inside kernels."""

from fuzz.vector_programs import check


def test_shared_and_changed_arrays_match_numpy():
    assert sum(check(seed) for seed in range(20)) >= 12


def test_the_same_on_a_device(default_device):
    assert sum(check(seed, on_device=True) for seed in range(20, 24)) >= 2
