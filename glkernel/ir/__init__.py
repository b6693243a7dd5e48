"""The typed intermediate representation that every front door produces."""

from .nodes import (
    BOOL, ELEMENT_TYPE, FLOAT, INT, Assign, Atomic, Barrier, Block, Body, Buffer, Check, Const, DType,
    Exit, Extent, FaultKind, For, If, Kernel, Label, Load, LocalList, Loop, Result, Scalar, Span,
    Statement, Store, ThreadIndex, Type, Value, Var,
)

__all__ = [
    "BOOL", "ELEMENT_TYPE", "FLOAT", "INT", "Assign", "Atomic", "Barrier", "Block", "Body", "Buffer",
    "Check", "Const", "DType", "Exit", "Extent", "FaultKind", "For", "If", "Kernel", "Label", "Load",
    "LocalList", "Loop", "Result", "Scalar", "Span", "Statement", "Store", "ThreadIndex", "Type",
    "Value", "Var",
]  # fmt: skip
