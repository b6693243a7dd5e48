"""What one attempt at a translation hands on to the next."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .values import Kind, Value


@dataclass
class Facts:
    """What earlier attempts found out too late to use. Facts only grow, so they reach a fixed point."""

    kinds: dict[Hashable, Kind] = field(default_factory=dict)  # Of loop variables.
    stored: dict[Hashable, Kind] = field(default_factory=dict)  # Of lists that need storage.
    optional: dict[Hashable, Value] = field(default_factory=dict)  # Loop variables that may be None.
    unset: dict[Hashable, Value] = field(default_factory=dict)  # Loop variables that start unassigned.
    conflicts: dict[Hashable, Value] = field(default_factory=dict)  # Variables no loop can carry.
    aliases: dict[Hashable, set[Hashable]] = field(default_factory=dict)  # Between lists.
    looped: set[Hashable] = field(default_factory=set)  # Reduced comprehensions that are long.
    listed: set[ast.AST] = field(default_factory=set)  # Those that must be lists all the same.
    paths: dict[Hashable, int] = field(default_factory=dict)  # The numbers that `Context.path` takes.
    materialised: set[Hashable] = field(default_factory=set)  # Arrays that cannot stay lazy.
    demanded: set[Hashable] = field(default_factory=set)  # See `Unusable`.
    copied: dict[Hashable, Any] = field(default_factory=dict)  # The forms of arrays that a loop replaces.
    resized: set[Hashable] = field(default_factory=set)  # Views whose constant lengths a loop changes.
    swapped: set[Hashable] = field(default_factory=set)  # Variables whose arrays a CUDA loop exchanges.
    shapes: Sequence[tuple[int, ...]] = ()  # Those of this call's arrays, where the caller gives them.
    lengths: dict[tuple[int, int], int] = field(default_factory=dict)  # By array and axis, those compiled in.
