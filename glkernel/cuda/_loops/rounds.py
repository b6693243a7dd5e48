"""Repeats a round of draws until the threads are done: traced once, and replayed from then on."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from glkernel._common.errors import KernelError
from glkernel._launch.replay import Player
from glkernel._runtime.array import Array
from glkernel.cuda._symbolic.expressions import Tensor
from glkernel.cuda._trace.memory import Memory
from glkernel.cuda._trace.passes import Passes
from glkernel.cuda._trace.recorder import EagerRecorder

#: Looking at the threads costs a few rounds, so it is done ever more seldom, down to once in so many.
_RAREST_LOOK = 32


class Rounds:
    """`advance` draws the threads' next `state` from their last, and stores to the `memories`.

    It must be the same function of those in every round, and in `run` change nothing once threads are done.
    """

    def __init__(
        self, passes: Passes, memories: Sequence[Memory], state: Tensor, advance: Callable[[Tensor], Tensor]
    ) -> None:
        self.passes, self.memories, self.state, self._advance = passes, memories, state, advance
        self._player: Player | None = None
        self._given: dict[int, Array] = {}

    def repeat(self, times: int) -> None:
        """A number of rounds that is known beforehand, so they stay in the launch's recording."""
        recorder, stretch = self.passes.recorder, None
        for done in range(times):
            if stretch:
                with suppress(KernelError):  # Tracing the round again says which block and thread failed.
                    self._take(iter(recorder.repeat(stretch, self._planes())))
                    continue
            # Other expressions may read the arrays of the first round, which must not change with them.
            if done:
                stretch = recorder.stretch(self._planes(), self._step)
            else:
                self._step()

    def _step(self) -> list[Array]:
        self.state = self._advance(self.state)
        return self._planes()

    def run(self, is_running: Callable[[Tensor], bool], most: int) -> Tensor:
        self.passes.recorder.abandon()
        done = 0
        while done < most:
            batch = min(done // 4 + 1, _RAREST_LOOK, most - done)
            for _ in range(batch):
                if not self._replay():
                    self._trace()
            done += batch
            if not is_running(self.state):
                break
        return self.state

    def _planes(self) -> list[Array]:
        tensors = [self.state, *(tensor for memory in self.memories for tensor in memory.tensors())]
        return [plane for tensor in tensors for plane in tensor.planes]

    def _take(self, planes: Iterator[Array]) -> None:
        def moved(tensor: Tensor) -> Tensor:
            return Tensor(tensor.dtype, tensor.type, tensor.shape, (*(next(planes) for _ in tensor.planes),))

        self.state = moved(self.state)
        for memory in self.memories:
            values, *dirty = memory.tensors()
            memory.tensor = replace(moved(values), external=values.external)
            memory.dirty = moved(*dirty) if dirty else memory.dirty

    def _trace(self) -> None:
        passes, outer, before = self.passes, self.passes.recorder, self._planes()
        passes.recorder = recorder = EagerRecorder(passes.device, passes.scalars.values, captures=True)
        try:
            self._take(map(recorder.argument, before))
            after = self._step()
            recording = recorder.finish(after)
        finally:
            passes.recorder = outer
        is_steady = [plane.placement.key for plane in before] == [plane.placement.key for plane in after]
        self._player, self._given = Player(recording) if recording and is_steady else None, recorder.captured

    def _replay(self) -> bool:
        """False after a fault too: tracing the round again says which block and thread failed."""
        if self._player:
            values = self._player.recording.formula.evaluate(self.passes.scalars.values)
            with suppress(KernelError):
                made = self._player.play(
                    self.passes.device, {**dict(enumerate(self._planes())), **self._given}, values
                )
                made[0].settle()
                self._take(iter(made))
                return True
        return False
