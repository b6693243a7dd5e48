"""float64 and int64 constants, in whichever form the shader library holds them."""

from __future__ import annotations

import struct
from collections.abc import Container
from typing import Any

from glkernel import _ir as ir

from .library import Library


def spell(value: Any, type: ir.Type, native: Container[str], library: Library) -> str:
    if type is ir.FLOAT64:
        [bits] = struct.unpack("<q", struct.pack("<d", value))
        return library.call("lfrom_bits", 1, [spell(bits, ir.INT64, native, library)])
    if "int64" in native:
        return f"int64_t({value % 2**64}UL)"
    return f"vec4({', '.join(f'{value >> shift & 0xFFFF}.0' for shift in range(0, 64, 16))})"
