"""The hooks through which another front door, such as `glkernel.cuda`, extends the language."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from glkernel import _ir as ir

from .values import Value, View

if TYPE_CHECKING:
    from .context import Context


class Dialect:
    """The language of `@gk.kernel`. Subclasses override what differs."""

    # The kernel stores into its arrays, returns nothing and has no `thread`.
    writes_arrays = False
    # Reading a variable that only some paths assign is checked when the kernel runs, not refused.
    allows_unassigned = False

    def argument(self, buffer: ir.Buffer, number: int) -> None:
        """Called for each array among the arguments, which are numbered from 0, before `begin`."""

    def dtype(self, view: View) -> np.dtype[Any]:
        """What the kernel sees as an array's `.dtype`."""
        return np.dtype(view.dtype)

    def begin(self, t: Context) -> None:
        """Called at the start of each pass. Translation starts over whenever a type has to widen."""

    def lift(self, t: Context, obj: Any) -> Any:
        """The Python object, or the View, to use in place of a captured one."""
        return obj

    def attribute(self, t: Context, obj: Any, name: str) -> Value:
        """The value of a captured object's attribute, or NotImplemented to read it as Python does."""
        return NotImplemented

    def call(self, t: Context, obj: Any, args: list[Value], kwargs: dict[str, Value]) -> Value:
        """The value of a call to a captured object, or NotImplemented to leave it to the frontend."""
        return NotImplemented
