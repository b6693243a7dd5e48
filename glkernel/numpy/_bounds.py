"""Keeping graphs small however long a loop runs, by cuts that make its pieces alike.

A loop is known only by its *places*: the instructions of the user's program that make nodes. A heavy graph is
cut where one was cut before, so that each piece is so many whole iterations. That fails where several
variables feed each other, as each piece would repeat the others' work, and where iterations differ, as each
would be a new shader. Those places are evaluated at every iteration.
"""

from __future__ import annotations

import sys
from collections.abc import Hashable
from types import FrameType

from glkernel._common.caches import remember
from glkernel._common.files import OWN_CODE

from ._fusion import WORTH_KEEPING, evaluate, is_compiled, is_worth_keeping
from ._nodes import LOAD, MAP, UPDATE, LazyNode

#: From the first weight a graph is cut at a known place, and from the second at any.
_HEAVY, _HEAVIEST = 128, 192
_MOST_PLACES, _MOST_MISSES = 256, 3

#: For each place of a cut, how many of its latest pieces in a row have been new.
_cuts: dict[Hashable, int] = {}
_eager: dict[Hashable, None] = {}


def bounded(node: LazyNode) -> LazyNode:
    """A new node, which may have been evaluated."""
    if _eager or node.work > WORTH_KEEPING or node.weight > _HEAVY:
        node.place = place = _place(), node.form[1]
        if node.weight > _HEAVY and place not in _eager:
            node.weight = _true_weight(node)
        if place in _eager:
            evaluate(node)
        elif node.weight > (_HEAVY if place in _cuts else _HEAVIEST):
            misses = 0 if is_compiled(node) else _cuts.get(place, 0) + 1
            if remember(_cuts, place, misses, _MOST_PLACES) >= _MOST_MISSES:
                remember(_eager, place, None, _MOST_PLACES)
            evaluate(node)
    return node


def _place() -> Hashable:
    frame: FrameType | None = sys._getframe(3)
    while frame and frame.f_code.co_filename.startswith(OWN_CODE):
        frame = frame.f_back
    return frame and (frame.f_code.co_filename, frame.f_code.co_firstlineno, frame.f_lasti)


def _true_weight(root: LazyNode) -> int:
    """Its weight, counting only once what one shader would compute once."""
    arrays: dict[Hashable, int] = {}

    def at_one_index(node: LazyNode, seen: set[LazyNode]) -> int:
        if is_worth_keeping(node):
            remember(_eager, node.place, None, _MOST_PLACES)
            evaluate(node, False)
        op, detail, operands, numbers = node.form
        if op == LOAD:
            arrays[detail[1]] = node.weight
        if op == LOAD or node in seen:
            return 0
        seen.add(node)
        total = node.cost + len(numbers)
        for position, operand in enumerate(operands):
            is_in_place = op == MAP or (op == UPDATE and position == 0)
            total += at_one_index(operand, seen if is_in_place else set())
        return total

    return at_one_index(root, set()) + sum(arrays.values())
