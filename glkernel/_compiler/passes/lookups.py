"""Puts a long sequence that a loop steps through into a list, which is filled before the loop.

The frontend reads `items[k]` with a select for every item, so such a loop would take quadratic time.
A load from a list is one statement, and is free once the loop is unrolled.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from glkernel import _ir as ir
from glkernel._ir import walk

from .builder import Builder
from .unroll import varying_in

#: A loop over no more items than this is unrolled with its selects.
_LONGEST_RUN = 32


def hoist_lookups(kernel: ir.Kernel) -> ir.Kernel:
    inside = list(walk.statements(kernel.body))
    if sum(isinstance(s, ir.Assign) and s.op == "select" for s in inside) < _LONGEST_RUN:
        return kernel
    mentions = Counter(value for s in inside for value in (walk.target(s), *walk.operands(s)))
    mentions.update(value for result in kernel.results for value in result.values)

    def rewrite(body: ir.Body, counters: frozenset[ir.Value]) -> ir.Body:
        out: list[ir.Statement] = []
        for statement in body:
            inner = counters
            if isinstance(statement, ir.For):
                inner = counters | {statement.counter}
                *stores, statement = _Hoister(statement, inner, mentions).run()
                out += stores
            out.append(walk.map_children(statement, lambda child: rewrite(child, inner)))  # noqa: B023
        return tuple(out)

    return replace(kernel, body=rewrite(kernel.body, frozenset()))


class _Hoister:
    def __init__(
        self, loop: ir.For, counters: frozenset[ir.Value], mentions: Counter[ir.Value | None]
    ) -> None:
        self._loop, self._mentions = loop, mentions
        self._varying = varying_in(loop.body, lambda value: isinstance(value, ir.Const) or value in counters)
        self._written = {loop.counter, *walk.written(loop.body)}
        self._before = Builder(loop.span)

    def run(self) -> ir.Body:
        """The stores that fill the lists, and then the loop."""
        loop = replace(self._loop, body=self._body(self._loop.body))
        return *self._before.body, loop

    def _body(self, body: ir.Body) -> ir.Body:
        out, at = Builder(self._loop.span), 0
        while at < len(body):
            options = self._options(body, at)
            if len(options) <= _LONGEST_RUN:
                out.add(walk.map_children(body[at], self._body))
                at += 1
                continue
            index = walk.operands(body[at])[0]
            at += 2 * (len(options) - 1)
            last = body[at - 1]
            assert isinstance(last, ir.Assign)
            items = ir.LocalList("items", last.target.type, len(options))
            for position, option in enumerate(options):
                self._before.store(items, position, option)
            within = out.op("and", out.op("ge", index, 0), out.op("lt", index, len(options)))
            out.add(ir.Load(last.target, items, (out.op("select", within, index, 0),), last.span))
        return out.body

    def _options(self, body: ir.Body, start: int) -> list[ir.Value]:
        """What a run of `test = eq(index, n); chosen = select(test, option, chosen)` chooses from."""
        options: list[ir.Value] = []
        chosen: ir.Value | None = None
        for position, at in enumerate(range(start, len(body) - 1, 2), 1):
            match body[at : at + 2]:
                case (
                    ir.Assign(test, "eq", (index, ir.Const(number, ir.INT))),
                    ir.Assign(target, "select", (condition, option, other)),
                ) if (
                    number == position
                    and condition is test
                    and index is walk.operands(body[start])[0]
                    and index not in self._varying
                    and option not in self._written
                    and self._is_private(test)
                    and (
                        other is chosen and self._is_private(other) if chosen else other not in self._written
                    )
                ):
                    options += [option] if chosen else [other, option]
                    chosen = target
                case _:
                    break
        return options

    def _is_private(self, value: ir.Value) -> bool:
        """Whether it is assigned once and read once."""
        return self._mentions[value] == 2
