"""The forms that a kernel takes between passes, each with its verifier and its text."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from glkernel._ir.dump import dump
from glkernel._ir.dump_graph import dump_graph
from glkernel._ir.graph import FragmentOutputs, Node
from glkernel._ir.target.program import Program
from glkernel._ir.verify import verify
from glkernel._ir.verify_graph import verify_graph

from .passes.draws import DrawPlan, PlannedDraw
from .passes.flatten import Thread

T = TypeVar("T")
#: The outputs of one or more graphs, by the title of each graph and the label of each output.
_Graphs = dict[str, dict[str, Node]]


@dataclass(frozen=True)
class Form(Generic[T]):
    verify: Callable[[T], None]
    dump: Callable[[T], str]


def _graph_form(graphs: Callable[[T], _Graphs], *, lanes: bool) -> Form[T]:
    return Form(
        lambda it: verify_graph([n for roots in graphs(it).values() for n in roots.values()], lanes=lanes),
        lambda it: "".join(f"{title}:\n{dump_graph(roots)}" for title, roots in graphs(it).items()),
    )


def _results(results: Sequence[Sequence[Node]]) -> dict[str, Node]:
    return {
        f"result {number}" + f"[{index}]" * (len(values) > 1): value
        for number, values in enumerate(results)
        for index, value in enumerate(values)
    }


def _of_thread(thread: Thread) -> _Graphs:
    labels = ("fault site", "first fault value", "second fault value", "float fault value")
    fault = {} if thread.failed.equals(False) else dict(zip(labels, thread.answers, strict=True))
    return {"thread": _results(thread.results) | {"failed": thread.failed} | fault}


def _of_draws(plan: DrawPlan) -> _Graphs:
    def title(number: int, draw: PlannedDraw) -> str:
        targets = ", ".join(f"{plan.surfaces.index(buffer)} ({buffer.dtype})" for buffer in draw.targets)
        return f"draw {number} to surface {targets}" + f", in tiles of {draw.job.rows} rows" * (
            draw.job.rows > 1
        )

    return {
        title(number, draw): _results([values for _, values in draw.job.results])
        | ({"failed": draw.thread.failed} if draw.job.checked else {})
        for number, draw in enumerate(plan.draws, 1)
    }


def _of_fragments(planned: tuple[DrawPlan, Sequence[FragmentOutputs]]) -> _Graphs:
    return {
        f"draw {number}": {f"colour {i}": node for i, node in enumerate(outputs.colours)}
        | {"discard": outputs.discard}
        for number, outputs in enumerate(planned[1], 1)
    }


#: Statements, as a frontend writes them.
STATEMENTS = Form(verify, dump)
#: Statements that may hold low-level operations, and copies of a loop's body that assign its counter.
LOWERED = Form(partial(verify, lowered=True), dump)
#: The graph of one thread.
THREAD = _graph_form(_of_thread, lanes=False)
#: The part of a thread's graph that each draw computes.
DRAWS = _graph_form(_of_draws, lanes=False)
#: The graph of each draw's fragment.
FRAGMENTS = _graph_form(_of_fragments, lanes=True)
#: GLSL, which the driver verifies.
PROGRAM = Form[Program](lambda _: None, lambda program: "\n".join(program.sources))
