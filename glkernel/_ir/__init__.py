"""The typed intermediate representation that every front door produces."""

from .nodes import (
    DEFAULT_MAX_ITERATIONS,
    Assign,
    Atomic,
    Barrier,
    Block,
    Body,
    Buffer,
    Check,
    Const,
    Exit,
    Extent,
    FaultKind,
    For,
    If,
    Kernel,
    Label,
    Load,
    LocalList,
    Loop,
    Part,
    Precision,
    Result,
    Scalar,
    Span,
    Statement,
    Store,
    ThreadIndex,
    Value,
    Var,
)
from .types import BOOL, ELEMENTS, FLOAT, FLOAT64, INT, INT64, DType, Type

__all__ = [
    "BOOL", "DEFAULT_MAX_ITERATIONS", "FLOAT64", "INT64", "Part", "Precision",
    "ELEMENTS", "FLOAT", "INT", "Assign", "Atomic", "Barrier", "Block", "Body", "Buffer",
    "Check", "Const", "DType", "Exit", "Extent", "FaultKind", "For", "If", "Kernel", "Label", "Load",
    "LocalList", "Loop", "Result", "Scalar", "Span", "Statement", "Store", "ThreadIndex", "Type",
    "Value", "Var",
]  # fmt: skip
