"""What a workload consists of."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numba
import numpy as np

#: A workload's kind follows from its nature, not from a measurement. A compute-bound one has a loop or
#: several maths functions for each element that it reads. A stencil or filter reads a fixed neighbourhood.
COMPUTE, STENCIL, OTHER = "compute-bound", "stencil or filter", "other"
WORKLOADS = {}

jit = numba.njit(parallel=True, fastmath=True, error_model="numpy", cache=True)
inline = numba.njit(fastmath=True, error_model="numpy", inline="always")
f32 = np.float32


@dataclass
class Job:
    """A workload's inputs at one size. `steps` is the amount of work, by which two sizes are compared."""

    size: str
    args: tuple
    shape: tuple | None
    steps: float
    numpy: Callable
    #: Builds the hand-written shader, given how many rows one of our fragments computes.
    shader: Callable | None = None
    #: The part of a hand-written shader's flat output that is meaningful, and of the expected result.
    crop: Callable = field(default=lambda got, expected: (got.reshape(expected.shape), expected))
    #: The share of elements that may differ, for a result that depends chaotically on rounding.
    chaotic: float = 0

    @staticmethod
    def share_wrong(got, expected):
        if np.shape(got) != expected.shape:
            return 1.0
        tolerance = 1e-4 * np.abs(expected).max() if expected.dtype.kind == "f" else 0
        return np.mean(~(np.abs(np.asarray(got, float) - expected) <= tolerance))


@dataclass
class Workload:
    """`kernel` is a kernel or one of `ops`. `peer` takes an array to fill, then the same arguments."""

    name: str
    kind: str
    kernel: Callable
    peer: Callable
    job: Callable
    #: A round size and an awkward one, for a CPU and for a GPU, and a small one for the tests.
    sizes: tuple
    gpu_sizes: tuple
    test_size: int
    held_out: bool

    def run_peer(self, out, args):
        """The peer's result. A peer whose result has no fixed size returns it."""
        result = self.peer(out, *args)
        return out if result is None else result


def workload(kind, kernel, peer, sizes, *, test, gpu=None, name=None):
    """Registers a function from a size to a `Job`."""

    def register(job):
        key, held_out = name or kernel.__name__, job.__module__.endswith(".held_out")
        WORKLOADS[key] = Workload(key, kind, kernel, peer, job, sizes, gpu or sizes, test, held_out)
        return job

    return register


def floats(*shape):
    return np.random.default_rng(shape).random(shape, np.float32)


def integers(limit, *shape, dtype=np.int32):
    return np.random.default_rng(shape).integers(0, limit, shape, dtype)
