"""How many of an image's four channels an argument gets."""

from __future__ import annotations

from typing import Any

from glkernel import _ir as ir
from glkernel._ir import walk

_RGBA = 4


def image_form(example: tuple[int, ...], use: tuple[ir.Kernel, ir.Buffer] | None) -> dict[str, Any]:
    """What _js/pixels.js does for an array like `example`. `use` is None in a pipeline.

    An example with three channels or one asks for RGB or grey. But sizes are free, so it may only stand
    for the rank. A kernel that cannot tell how many channels there are gets all four, which serves both.
    """
    if len(example) != 3 or example[2] not in (1, 3) or example == (1, 1, 1):
        return {}
    counts, highest = _channels_read(*use) if use else (True, 0)
    if highest >= example[2]:
        return {}
    return {"channels": example[2] if counts else _RGBA, "grey": example[2] == 1}


def _channels_read(kernel: ir.Kernel, image: ir.Buffer) -> tuple[bool, int]:
    """Whether a result may depend on the number of channels, and the highest that is surely read."""
    extent = ir.Extent(image, 2)
    statements = list(walk.statements(kernel.body))
    # For indices that are never negative, the highest value that they are known to reach.
    reach: dict[ir.Value, int] = {ir.ThreadIndex(axis): 0 for axis in range(kernel.rank)}
    for s in statements:
        reach |= {v: int(v.value) for v in walk.operands(s) if isinstance(v, ir.Const) and _is_natural(v)}
        if isinstance(s, ir.For) and s.start in reach and s.step in reach:
            reach[s.counter] = reach.get(s.stop, 1) - 1
    counts = extent.axis in dict(image.lengths) or any(extent in result.values for result in kernel.results)
    highest = 0
    for s in statements:
        if isinstance(s, ir.Check) or extent not in walk.operands(s):
            continue
        if isinstance(s, ir.Assign) and s.op in ("in_bounds", "wrap_index", "clamp_index"):
            highest = max(highest, reach.get(s.args[0], 0))
            counts |= s.args[0] not in reach
        else:
            counts = True
    return counts, highest


def _is_natural(constant: ir.Const) -> bool:
    return constant.type is ir.INT and constant.value >= 0
