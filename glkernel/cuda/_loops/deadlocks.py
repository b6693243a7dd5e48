"""Tells when a loop that spins for a lock can never end: a round leaves everything as it found it."""

from __future__ import annotations

from glkernel._ir import walk
from glkernel._launch import planes
from glkernel.cuda._rewrites.regions import AnyLoop
from glkernel.cuda._trace.lockstep import ThreadState, elements
from glkernel.cuda._trace.tracer import Tracer

DEADLOCK = (
    "deadlock: this loop waits for a value that no running thread will store. Start each lock free, release "
    "it on every path, take several in one order, and do not hold one across cuda.syncthreads(). "
    "Take and release it in the same iteration of a loop"
)
#: Most queues are shorter, and so never pay for a look.
_FIRST_LOOK = 16


class DeadlockDetector:
    """Compares the states after two successive rounds, each time that the number of rounds has doubled."""

    def __init__(self, tracer: Tracer, loop: AnyLoop) -> None:
        self.tracer, self.loop, self.before = tracer, loop, list[bytes]()

    def is_stuck(self, state: ThreadState, rounds: int) -> bool:
        if _is_due(rounds + 1):
            self.before = self._snapshot(state)
        return _is_due(rounds) and self._snapshot(state) == self.before

    def _snapshot(self, state: ThreadState) -> list[bytes]:
        """The threads still in the loop, the variables that it changes, and the arrays."""
        tracer, active = self.tracer, state.mask.active
        passes, nodes = tracer.passes, [active]
        passes.recorder.abandon()
        for name in walk.written(self.loop.body):
            for node in elements(state.values.get(name, ())):
                nodes.append(passes.unmasked.op("select", active, node, tracer.graph.zero(node.type)))
        arrays = [passes.read(node) for node in nodes]
        for buffer in tracer.program.summary((self.loop,)).stored:
            if tracer.memories[buffer].size:
                tensor = tracer.memories[buffer].current()
                arrays.append(planes.download(tensor.planes, tensor.dtype))
        return [array.tobytes() for array in arrays]


def _is_due(rounds: int) -> bool:
    return rounds >= _FIRST_LOOK and rounds & (rounds - 1) == 0
