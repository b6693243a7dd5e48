"""Reads array elements from textures, with as few fetches as their indices allow."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from glkernel import _ir as ir
from glkernel._ir.graph import Graph, Node
from glkernel._ir.target import formula as f

from .host import Host, SymbolicLayout

#: Below this, a float holds a texel's number and the half that points at its centre.
_EXACT_TEXELS = 1 << 23
#: Constant parts of an index are moved about only while that cannot strain float integers.
_SMALL_OFFSET = 1 << 16


class Ramp(NamedTuple):
    """An int that is `base + stride * lane` in each lane."""

    base: Node
    stride: int


class Loader:
    def __init__(self, g: Graph, host: Host) -> None:
        self._g = g
        self._host = host
        self._own: tuple[SymbolicLayout, list[Node], Node, Node] | None = None

    def note_pixel(self, place: SymbolicLayout, texel: list[Node], x: Node, y: Node) -> None:
        """The texel with this index, in any array placed like the target, is at the fragment's pixel."""
        self._own = place, texel, x, y

    def load(
        self,
        buffer: ir.Buffer,
        part: ir.Part,
        type: ir.Type,
        indices: Sequence[Node],
        ramps: Mapping[Node, Ramp],
    ) -> Node:
        """That part of an element for each lane. An int that is stored as a float stays one."""
        g, stored = self._g, self._host.placements[buffer].encoding
        *leading, column = indices or [g.const(0)]
        if stored.lanes == 1:
            column = g("add", g("mul", column, stored.words), part.word)
            type = ir.FLOAT if ir.ELEMENTS[buffer.dtype].stored == "float32" else type
            decode = f"decode_{type.value}{part.half}"
            return g.vector([g(decode, texel) for texel in self._texels(buffer, leading, column)])
        if any(index.width > 1 for index in leading):
            return self._load(buffer, leading, column, ramps.get(column))

        if leading and column.width > 1 and (clamped := self._load_clamped(buffer, leading, column, ramps)):
            return clamped

        # An index that is clamped or wrapped at the edges is a ramp elsewhere. Loading each case and
        # choosing afterwards keeps whole-texel fetches, which a stencil's neighbours then share.
        def by_cases(index: Node) -> Node:
            if index.width == 1 or index in ramps:
                return self._load(buffer, leading, index, ramps.get(index))
            *condition, a, b = index.args
            chosen = condition[0] if condition else g("lt" if index.op == "min" else "gt", a, b)
            return g("select", chosen, by_cases(a), by_cases(b))

        if self._fetches_by_cases(column, ramps) <= 4:
            return by_cases(column)
        return self._load(buffer, leading, column, None)

    def _load_clamped(
        self, buffer: ir.Buffer, leading: Sequence[Node], column: Node, ramps: Mapping[Node, Ramp]
    ) -> Node | None:
        """A ramp that is clamped to the row's ends, where each row is a line of the texture.

        The sampler clamps too, so a lane beyond an end has fetched the texel that holds that end.
        """
        g, place = self._g, self._host.placements[buffer]
        length = place.shape[-1]
        last = g("sub", self._extent(length, f"{buffer.name}_shape"), 1)
        clamps, index = [], column
        while index.op in ("min", "max") and (end := last if index.op == "min" else g.const(0)) in index.args:
            index, op = index.args[index.args[0] is end], index.op
            clamps.append((g("lt" if op == "min" else "gt", index, end), end))
        ramp = ramps.get(index)
        aligned = self.quarter(ramp.base) if ramp and ramp.stride == 1 else None
        if not (clamps and aligned and self._host.prefer(f.equal(place.width, place.row_texels))):
            return None
        places = [divmod(aligned[1] + lane, 4) for lane in range(4)]
        texels = [self._texels(buffer, leading, g("add", aligned[0], step))[0] for step, _ in places]
        elements = g.vector(
            [g.lane(texel, channel) for texel, (_, channel) in zip(texels, places, strict=True)]
        )
        for inside, end in reversed(clamps):
            channel = self._extent(length - 1 - (length - 1) // 4 * 4, "last_channel") if end is last else end
            ends = [g.pick(channel, [g.lane(texel, i) for i in range(4)]) for texel in texels]
            elements = g("select", inside, elements, g.vector(ends))
        return self._decode(buffer, elements)

    def _extent(self, size: f.Expr, name: str) -> Node:
        return self._g.const(size.constant) if size.is_constant else self._g.uniform(size, ir.INT, name)

    def _fetches_by_cases(self, index: Node, ramps: Mapping[Node, Ramp], depth: int = 4) -> float:
        if index.width == 1:
            return 1
        if index in ramps:
            return 2 if abs(ramps[index].stride) == 1 else 4
        if depth and index.op in ("select", "min", "max"):
            return sum(self._fetches_by_cases(arg, ramps, depth - 1) for arg in index.args[-2:])
        return math.inf

    def _load(self, buffer: ir.Buffer, leading: Sequence[Node], column: Node, ramp: Ramp | None) -> Node:
        g = self._g
        lanes = range(max(index.width for index in (*leading, column)))
        if column.width == 1:
            ramp = Ramp(column, 0)
        if ramp and (aligned := self.quarter(ramp.base)):
            elements = []
            for lane in lanes:
                step, channel = divmod(aligned[1] + ramp.stride * lane, 4)
                [texel] = self._texels(buffer, [g.lane(i, lane) for i in leading], g("add", aligned[0], step))
                elements.append(g.lane(texel, channel))
            return self._decode(buffer, g.vector(elements))

        consecutive = ramp and ramp.stride == 1 and all(index.width == 1 for index in leading)
        start = ramp.base if ramp and consecutive else column
        position = g("floordiv", start, 4)
        channel_at = g("sub", start, g("mul", position, 4))
        texels = self._texels(buffer, leading, position)
        if consecutive:
            texels += self._texels(buffer, leading, g("add", position, 1))
            run = [g.lane(texel, channel) for texel in texels for channel in range(4)]
            choices = [g.vector(run[shift : shift + 4]) for shift in range(4)]
        else:
            choices = [g.vector([g.lane(texel, channel) for texel in texels]) for channel in range(4)]
        return self._decode(buffer, g.pick(channel_at, choices))

    def quarter(self, index: Node, depth: int = 16) -> tuple[Node, int] | None:
        """(q, c) such that the index is 4 * q + c for a constant c, if its form shows that."""
        g = self._g
        if index.op == "const":
            return g.const(index.data // 4), index.data % 4
        if not depth or index.op not in ("add", "sub", "mul"):
            return None
        a, b = index.args
        if index.op == "mul" and b.op == "const" and b.data % 4 == 0:
            return g("mul", a, b.data // 4), 0
        left = self.quarter(a, depth - 1)
        if left is None:
            return None
        if index.op == "mul":
            if b.op != "const" or abs(left[1] * b.data) > _SMALL_OFFSET:
                return None
            return g("mul", left[0], b), left[1] * b.data
        right = self.quarter(b, depth - 1)
        return right and (
            g(index.op, left[0], right[0]),
            left[1] + (right[1] if index.op == "add" else -right[1]),
        )

    def _decode(self, buffer: ir.Buffer, channels: Node) -> Node:
        g = self._g
        if buffer.type is ir.BOOL:
            return g("gt", channels, 0.5 / 255)
        if buffer.type is ir.INT:
            return g("as_int", g("floor", g("add", g("mul", channels, 255), 0.5)))
        return channels

    def _texels(self, buffer: ir.Buffer, leading: Sequence[Node], position: Node) -> list[Node]:
        """The texel at `position` in a row: one for each lane, or just one if the lanes agree."""
        g = self._g
        u, v = self._coordinates(buffer, leading, position)
        fetches = [
            g.node("fetch", ir.FLOAT, 4, (g.lane(u, lane), g.lane(v, lane)), buffer)
            for lane in range(max(u.width, v.width))
        ]
        for fetch in fetches:
            fetch.name = f"{buffer.name}_texel"
        return fetches

    def _coordinates(self, buffer: ir.Buffer, leading: Sequence[Node], position: Node) -> tuple[Node, Node]:
        g, place = self._g, self._host.placements[buffer]

        def scale(a: f.Expr | int, b: f.Expr, name: str) -> Node:
            return g.uniform(f.ratio(a, b), ir.FLOAT, f"{buffer.name}_{name}")

        def centre(whole: Node, size: f.Expr, name: str) -> Node:
            return g("mul", g("add", whole, 0.5), scale(1, size, name))

        def at(column: Node, line: Node) -> tuple[Node, Node]:
            return centre(column, place.width, "u_scale"), centre(line, place.height, "v_scale")

        def flattened(indices: Sequence[Node], extents: Sequence[f.Expr]) -> Node:
            number = g.const(0)
            for index, extent in zip(indices, extents, strict=True):
                number = g("add", g("mul", number, self._extent(extent, f"{buffer.name}_shape")), index)
            return number

        if self._own and self._own[:2] == (place, [*leading, position]):
            return at(*self._own[2:])
        one_row_a_line = f.equal(place.width, place.row_texels)
        if leading and self._host.prefer(one_row_a_line):
            return at(g("as_float", position), g("as_float", flattened(leading, place.shape[:-1])))

        # Number the texels as if each line of the texture were `wrap` long, a power of two. Scaled
        # by 1 / wrap, which is exact, the whole part is then the line and the fraction the column.
        wrap = f.power_of_two(place.width)
        pitch = f.choose(one_row_a_line, wrap, place.row_texels)
        regular = f.maximum(one_row_a_line, f.equal(wrap, place.width))
        if self._host.assume(regular * f.at_most(pitch * place.rows, _EXACT_TEXELS)):
            terms = [centre(g("as_float", position), wrap, "step")]
            for axis in reversed(range(len(leading))):
                if not leading[axis].equals(0):
                    terms.insert(0, g("mul", g("as_float", leading[axis]), scale(pitch, wrap, "stride")))
                pitch *= place.shape[axis]
            # Outer loops' terms first, so that their sum leaves the inner loop.
            total, *rest = sorted(terms, key=lambda term: (term.depth, term.width))
            for term in rest:
                total = g("add", total, term)
            line = g("floor", total)
            u = g("mul", g("sub", total, line), scale(wrap, place.width, "u_scale"))
            return u, centre(line, place.height, "v_scale")

        number = flattened([*leading, position], [*place.shape[:-1], place.row_texels])
        line, column = divide(g, self._host, number, place.texels, place.width, f"{buffer.name}_width")
        return at(g("as_float", column), g("as_float", line))


def divide(
    g: Graph, host: Host, number: Node, bound: f.Expr, divisor: f.Expr, name: str
) -> tuple[Node, Node]:
    """Exact quotient and remainder of a natural number below `bound`.

    The textbook `floor(n / d)` is wrong on NVIDIA from 33 / 33, and `floor((n + 0.5) / d)` from about
    five million. The library's float form is exact to 2**24; beyond that this takes integer division.
    """
    if divisor is f.ONE:
        return number, g.const(0)
    by = g.const(divisor.constant) if divisor.is_constant else g.uniform(divisor, ir.INT, name)
    narrow = host.target.integers == "float" or host.assume(f.at_most(bound, 1 << 24))
    quotient = g("floordiv_narrow" if narrow else "floordiv", number, by)
    return quotient, g("sub", number, g("mul", quotient, by))
