"""Numbers that stand for a pipeline's arguments while it is recorded."""

from __future__ import annotations


class Symbol:
    type: type
