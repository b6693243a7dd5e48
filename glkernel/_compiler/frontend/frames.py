"""The frames of inlined calls, and the jumps within them. What a variable can hold is in `values`."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from types import FunctionType
from typing import Any

from glkernel import _ir as ir

from .draft import Draft
from .source import Source


@dataclass(eq=False)
class Edge:
    """A control-flow edge into a join. Statements put in `tail` run just before it arrives."""

    tail: Draft
    variables: dict[str, Any]
    value: Any
    node: ast.AST


@dataclass(eq=False)
class JumpTarget:
    """Somewhere that `break`, `continue` or `return` jumps to."""

    label: ir.Label
    edges: list[Edge] = field(default_factory=list)


@dataclass(eq=False)
class Frame:
    """One inlined call, or one comprehension."""

    name: str
    source: Source
    function: FunctionType  # Whose globals and closure it reads.
    local_names: frozenset[str]
    parent: Frame | None = None  # Where it was defined, if that is inside the kernel.
    caller: ir.Span | None = None
    hidden: bool = False  # Part of glkernel, so faults and errors belong to the caller's line.
    variables: dict[str, Any] = field(default_factory=dict)
    assignments: list[str] = field(default_factory=list)
    returns: JumpTarget = field(default_factory=lambda: JumpTarget(ir.Label("return")))
    loops: list[tuple[JumpTarget, JumpTarget]] = field(default_factory=list)  # (break, continue)
    spans: dict[ast.AST, ir.Span] = field(default_factory=dict)
