"""`glkernel.numpy.fft` with the data on the device, beside `scipy.fft` with its default single worker."""

import numpy as np
import scipy.fft
from timing import Time, finished, race, seconds, table

import glkernel.numpy as xp

#: Each name's function, shape and dtype. Only the first has a target.
CASES = {
    "`fft2`, 2048 × 2048": ("fft2", (2048, 2048), np.complex64),
    "`rfft2`, 1080 × 1920": ("rfft2", (1080, 1920), np.float32),
    "`fft`, 2²⁰": ("fft", (1 << 20,), np.complex64),
    "`fft`, 256 rows of 1,009, a prime": ("fft", (256, 1009), np.complex64),
    "`fft2`, 512 × 512 complex128": ("fft2", (512, 512), np.complex128),
}


def measure(name, shape, dtype):
    real, imag = np.random.default_rng(0).normal(size=(2, *shape))
    values = (real + 1j * imag if np.dtype(dtype).kind == "c" else real).astype(dtype)
    resident, theirs = xp.asarray(values), getattr(scipy.fft, name)

    def ours():
        return finished(getattr(xp.fft, name)(resident))

    first = seconds(ours)
    exact = theirs(values.astype(np.promote_types(dtype, np.longdouble)))
    found = np.asarray(ours()), theirs(values)
    errors = [float(np.sqrt(np.sum(abs(one - exact) ** 2) / np.sum(abs(exact) ** 2))) for one in found]
    assert errors[0] < (1e-13 if dtype is np.complex128 else 1e-6), errors
    peers = {"scipy": lambda: theirs(values), "all cores": lambda: theirs(values, workers=-1)}
    times = race({"glkernel": ours}, patience=1.0) | race(peers, patience=1.0)
    return {"first": first, "errors": errors, **times}


def run(options):
    cases = {label: measure(*case) for label, case in CASES.items()}
    return {"cases": cases, "target": "≥ 3" if options.on_gpu else None}


def report(results):
    lines = []
    for label, case in results["cases"].items():
        ours, theirs = Time(*case["glkernel"]), Time(*case["scipy"])
        ratio, target = f"{theirs.median / ours.median:.2g}", None if lines else results["target"]
        errors = [f"{error:.1e}" for error in case["errors"]]
        lines.append([label, ours, theirs, ratio, target, Time(*case["all cores"])])
        lines[-1] += f"{case['first']:.1f}", *errors
    header = ["FFT", "glkernel", "scipy", "Speed-up", "Target", "scipy on all cores"]
    header += "First call, s", "RMS error", "scipy's"
    return table(header, lines)
