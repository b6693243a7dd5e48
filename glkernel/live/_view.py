"""`live.view`, and what it returns."""

from __future__ import annotations

import importlib.util
import inspect
import os
import sys
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from glkernel._api.kernel import Kernel, Shape
from glkernel._api.pipeline import Pipeline
from glkernel._common.errors import DeviceError

from . import _colours, _html
from ._calls import LiveCall
from ._controls import Clock, Control, Slider
from ._scene import Scene

if TYPE_CHECKING:
    from ._widget import ViewWidget


class LiveView:
    """A picture with its controls, from `live.view`. As the last value of a notebook's cell, it is shown."""

    def __init__(self, scene: Scene, title: str, description: str) -> None:
        self._scene, self._title, self._description = scene, title, description
        self._id = uuid.uuid4().hex
        self._widget: ViewWidget | None = None
        self._is_in_frame = False

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one HTML file that needs no server. Its sliders start where they are now."""
        save(path, [self])

    def read(self, *, timeout: float = 30.0) -> NDArray[Any]:
        """The kernel's result for the frame that the notebook is showing, fetched from the browser.

        A view that no browser is showing gives its first frame, computed on the current device. Where the
        browser's frame cannot be had within `timeout` seconds, this raises a DeviceError.
        """
        if not 0 < timeout < float("inf"):
            raise ValueError(f"timeout must be a number of seconds above 0, not {timeout}")
        if self._is_in_frame and (self._scene.labels or self._scene.states):
            raise DeviceError(
                "this view is shown as a plain HTML frame, which tells Python nothing. To read it, "
                "install glkernel with its extra 'live' (or: pip install anywidget), and restart Jupyter."
            )
        shown = self._widget.fetch(timeout) if self._widget else None
        return self._scene.first_frame() if shown is None else shown

    def _script(self) -> str:
        """The view as _js/live/player.js takes it."""
        scene = self._scene
        spec = {
            "id": self._id,
            "title": self._title,
            "description": self._description,
            "shape": scene.result.shape[:2],
            "dtype": scene.result.dtype.name,
            "states": scene.states,
            "controls": [_control_json(control, label) for control, label in scene.labels.items()],
            "scale": None if scene.is_colour else {"stops": _colours.STOPS, "special": _colours.SPECIAL},
        }
        return f"{{ ...{_html.literal(spec)}, create: {scene.create} }}"

    def _repr_mimebundle_(self, **_: Any) -> dict[str, Any]:
        text = {"text/plain": repr(self)}
        if _is_terminal():
            return text
        if importlib.util.find_spec("anywidget") is None:
            self._is_in_frame = True
            height = _html.usual_height(self._scene.result.shape, len(self._scene.labels))
            return text | {"text/html": _html.frame([self._script()], self._title, height)}
        from ._widget import ViewWidget

        if self._widget is None or self._widget.comm is None:
            sliders = [control for control in self._scene.labels if isinstance(control, Slider)]
            self._widget = ViewWidget(self._script(), sliders, self._scene.result.dtype)
        return self._widget.mimebundle() | text

    def __repr__(self) -> str:
        return "<glkernel.live view {!r}, {} x {}>".format(self._title, *self._scene.result.shape)


def view(function: Kernel | Pipeline, /, *args: Any, shape: Shape | None = None, **kwargs: Any) -> LiveView:
    """Show `function(*args, **kwargs)`, a kernel or a pipeline, and compute it again as its controls change.

    An argument, or an item of a tuple, may be a `Slider`, `Clock`, `Pointer` or `State`. All the others,
    and what the function captures, are taken as they are now. A result of `[r, g, b]` or `[r, g, b, a]` is
    painted, and one of a number goes through a colour map. This needs no GL.

    `title=` replaces the function's name as the heading, unless the function has a parameter of that name.
    The first paragraph of its docstring goes under the heading.
    """
    if not isinstance(function, Kernel | Pipeline):
        raise TypeError(f"view takes a @gk.kernel or a @gk.pipeline, not {function!r:.80}")
    title = function.__name__
    if "title" not in inspect.signature(function).parameters:
        title = _text(kwargs.pop("title", title))
    description = " ".join(inspect.cleandoc(function.__doc__ or "").partition("\n\n")[0].split())
    return LiveView(Scene(LiveCall(function, args, kwargs), shape), title, description)


def save(path: str | os.PathLike[str], views: Sequence[LiveView], *, title: str | None = None) -> None:
    """Write several views as one HTML file that needs no server, with `title` as its heading."""
    file = Path(path)
    if file.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"path must end in .html, but is {str(file)!r}")
    if not isinstance(views, Sequence) or not views or not all(isinstance(one, LiveView) for one in views):
        raise TypeError(f"save takes a list of one or more views from live.view, not {views!r:.80}")
    heading = None if title is None else _text(title)
    text = _html.page([one._script() for one in views], heading or views[0]._title, heading)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(text.encode(errors="backslashreplace"))


def _text(title: object) -> str:
    if not isinstance(title, str):
        raise TypeError(f"title must be a string, not {title!r:.80}")
    return title


def _control_json(control: Control, label: str) -> dict[str, Any]:
    if not isinstance(control, Slider):
        return {"kind": "clock" if isinstance(control, Clock) else "pointer", "id": control._id}
    ends = {"low": control._low, "high": control._high, "whole": control._is_int}
    return {"kind": "slider", "id": control._id, "label": label, "value": control.value} | ends


def _is_terminal() -> bool:
    """IPython asks for every form of a value, even where it can show only text."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell is not None and shell.display_formatter.active_types == ["text/plain"]
