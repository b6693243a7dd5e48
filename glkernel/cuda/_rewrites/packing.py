"""Moves some variables to and from a row of float32s, so that one texture holds all of a thread's state."""

from __future__ import annotations

from collections.abc import Collection, Iterable

from glkernel import _ir as ir
from glkernel._compiler.passes import resumable, state_rows
from glkernel._compiler.passes.builder import Builder, width
from glkernel._compiler.passes.liveness import Name
from glkernel._ir.target.profile import FLOAT_INTEGER_LIMIT


class Packing:
    """`save` assigns the `floats` from the variables, and `restore` the reverse.

    An int takes one float if it is `small`, or if the device's largest int is.
    """

    def __init__(
        self, names: Iterable[Name], span: ir.Span, largest_int: int, small: Collection[Name] = ()
    ) -> None:
        self.names, self.floats = [*dict.fromkeys(names)], list[ir.Var]()
        save, restore = Builder(span), Builder(span)
        for name in self.names:
            count = state_rows.count(name.type, name in small or largest_int <= FLOAT_INTEGER_LIMIT)
            for index in range(width(name)):
                floats = resumable.save(save, name, index, count)
                self.floats += (own := [ir.Var("saved", ir.FLOAT) for _ in floats])
                for target, value in zip(own, floats, strict=True):
                    save.assign(target, "copy", value)
                resumable.restore(restore, name, index, own)
        self.save, self.restore = save.body, restore.body
