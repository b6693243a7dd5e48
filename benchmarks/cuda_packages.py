"""The CUDA paths of published packages under `cuda.replace_numba()`, beside their CPU paths.

pip install stumpy fast-select pylops
python benchmarks/cuda_packages.py [NAME ...]

A case gives the package's results by one path or the other. Each runs in a process of its own, twice.
"""

import argparse
import sys
import time
import traceback
from functools import partial

import numpy as np
from isolation import Worker
from timing import table

from glkernel import cuda


def matrix_profile(name, on_cuda, second=False, **options):
    import stumpy

    a, b = np.random.default_rng(0).normal(size=(2, 503)).cumsum(axis=1)
    if second:
        options |= {"T_B": b[:211], "ignore_trivial": False}
    return getattr(stumpy, "gpu_" * on_cuda + name)(a, 31, **options).astype(float)


def profile_distance(on_cuda):
    import stumpy

    a, b = np.random.default_rng(1).normal(size=(2, 211)).cumsum(axis=1)
    return (stumpy.gpu_mpdist if on_cuda else stumpy.mpdist)(a, b, 17)


def consensus_motif(on_cuda):
    import stumpy

    series = [*np.random.default_rng(2).normal(size=(3, 101)).cumsum(axis=1)]
    return (stumpy.gpu_ostinato if on_cuda else stumpy.ostinato)(series, 13)


def selector(name, attribute, on_cuda, is_discrete=False, **options):
    import fast_select

    rng = np.random.default_rng(3)
    x = rng.integers(0, 3, (211, 13)) if is_discrete else rng.normal(size=(211, 13))
    y = (x[:, 2] + x[:, 7] + rng.normal(size=211) > x.mean() * 2).astype(int)
    fitted = getattr(fast_select, name)(backend="gpu" if on_cuda else "cpu", **options).fit(x, y)
    return getattr(fitted, attribute)


def there_and_back(operator):
    """The operator and its adjoint, each applied to noise."""
    rng = np.random.default_rng(4)
    x, y = (rng.normal(size=length).astype(operator.dtype) for length in operator.shape[::-1])
    return np.concatenate([operator.matvec(x), operator.rmatvec(y)])


def varying_convolution(rank, on_cuda):
    from pylops import signalprocessing

    filters = np.random.default_rng(5).normal(size=(2,) * rank + (5, 7, 3)[:rank])
    convolution = getattr(signalprocessing, f"NonStationaryConvolve{rank}D")
    places = [(7, 13), (5, 11), (2, 7)][:rank]
    engine = "cuda" if on_cuda else "numpy"  # The threads of its "numba" engine race.
    return there_and_back(convolution((23, 19, 11)[:rank], filters, *places, engine=engine))


#: Each with the precision that the package computes in.
CASES = {
    "stumpy.stump": (partial(matrix_profile, "stump"), np.float64),
    "stumpy.stump-join": (partial(matrix_profile, "stump", second=True), np.float64),
    "stumpy.stump-top3": (partial(matrix_profile, "stump", k=3), np.float64),
    "stumpy.aamp": (partial(matrix_profile, "aamp"), np.float64),
    "stumpy.mpdist": (profile_distance, np.float64),
    "stumpy.ostinato": (consensus_motif, np.float64),
    **{
        f"fast_select.{name}": (partial(selector, name, "feature_importances_"), np.float32)
        for name in ("ReliefF", "SURF", "MultiSURF")
    },
    "fast_select.mRMR": (
        partial(selector, "mRMR", "redundancy_matrix_", is_discrete=True, n_features_to_select=3),
        np.float32,
    ),
    "fast_select.CFS": (partial(selector, "CFS", "merit_"), np.float32),
    "fast_select.MDR": (
        partial(selector, "MDR", "best_mean_testing_ba_", is_discrete=True, cv=3),
        np.float32,
    ),
    **{f"pylops.NonStationaryConvolve{n}D": (partial(varying_convolution, n), np.float64) for n in (2, 3)},
}


def timed(case, on_cuda):
    """The results, and the seconds of a first and of a second call."""
    seconds = []
    for _ in range(2):
        began = time.perf_counter()
        results = np.asarray(case(on_cuda=on_cuda), float)
        seconds.append(time.perf_counter() - began)
    return results, seconds


def attempt(name):
    cuda.replace_numba()
    case, dtype = CASES[name]
    expected, theirs = timed(case, False)
    try:
        found, ours = timed(case, True)
    except Exception as error:
        traceback.print_exc(-3)
        return f"{type(error).__name__}: {str(error).splitlines()[0][:100]}", None, None, None
    with np.errstate(invalid="ignore"):
        errors = np.where(found == expected, 0, abs(found - expected))
    error = errors.max() / abs(expected[np.isfinite(expected)]).max()
    outcome = "agrees" if error <= 1000 * np.finfo(dtype).eps else "differs"
    return outcome, f"{error:.0e}", f"{ours[0]:.1f}, {ours[1]:.2f}", f"{theirs[0]:.1f}, {theirs[1]:.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", help="a package, or one of its cases")
    parser.add_argument("--limit", type=float, default=300, help="seconds after which a case is stopped")
    options = parser.parse_args()
    rows = []
    for name in CASES:
        if not options.names or {name, name.partition(".")[0]} & {*options.names}:
            try:
                with Worker() as worker:
                    rows.append([name, *worker.call(options.limit, attempt, name)])
            except Exception as error:
                rows.append([name, f"{type(error).__name__}: {error}", None, None, None])
            print(*rows[-1], file=sys.stderr)
    print(table(["Case", "Outcome", "Error over the largest value", "CUDA path, s", "CPU path, s"], rows))
    print(f"\n{sum(row[1] == 'agrees' for row in rows)} of {len(rows)} agree")


if __name__ == "__main__":
    main()
