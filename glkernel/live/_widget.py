"""A view as an anywidget. _js/live/widget.js is the other end."""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import anywidget
import numpy as np
import traitlets
from numpy.typing import NDArray

from glkernel._common import errors

from . import _html
from ._controls import Slider
from ._inbox import early_delivery

#: A notebook that is run with no browser is taken for one after this long.
_SILENT_SECONDS = 10.0
_POLL_SECONDS = 0.005


@dataclass
class _Reply:
    number: int
    #: The result's bytes come in parts before it, since a server limits the size of a message.
    head: dict[str, Any] | None = None
    parts: list[bytes] = field(default_factory=list)


class ViewWidget(anywidget.AnyWidget):
    #: The value and revision of each, by its id.
    sliders = traitlets.Dict().tag(sync=True)
    #: The number of the read that is waiting, or 0. A message would be lost on a page that is still loading.
    request = traitlets.Int(0).tag(sync=True)

    def __init__(self, view: str, sliders: Sequence[Slider], dtype: np.dtype[Any]) -> None:
        self._esm, self._css = _html.widget_module(view), _html.style()
        self._sliders, self._dtype = {slider._id: slider for slider in sliders}, dtype
        self._reply, self._numbers, self._reading = _Reply(0), itertools.count(1), threading.Lock()
        self._has_heard = self._has_waited = False
        super().__init__(sliders=self._slider_values())
        self.on_msg(lambda _, message, buffers: self._receive(message, buffers))
        for slider in sliders:
            slider._watchers.add(self)

    def mimebundle(self) -> dict[str, Any]:
        bundle: Any = self._repr_mimebundle_()
        return dict(bundle[0] if isinstance(bundle, tuple) else bundle)

    def _slider_values(self) -> dict[str, Any]:
        return {name: [slider.value, slider._revision] for name, slider in self._sliders.items()}

    def send_sliders(self) -> None:
        self.sliders = self._slider_values()

    def _receive(self, message: dict[str, Any], buffers: Sequence[Any]) -> None:
        self._has_heard = True
        for name, (value, revision) in message.get("sliders", {}).items():
            self._sliders[name]._move(value, revision, message["time"])
        reply = self._reply
        if message.get("request") == reply.number and reply.head is None:
            reply.parts += map(bytes, buffers)
            reply.head = message.get("head")

    def fetch(self, timeout: float) -> NDArray[Any] | None:
        """The result that a browser is showing, or None if none is showing it."""
        with self._reading, early_delivery(self.comm, self._receive) as deliver:
            if self.comm is None or not (deliver or self._has_heard or _has_kernel()):
                return None
            self._reply = reply = _Reply(next(self._numbers))
            # Silence proves that there is no browser only if its messages could get through.
            silence = (0.1 if self._has_waited else _SILENT_SECONDS) if deliver else float("inf")
            began = time.monotonic()
            try:
                self.request = reply.number
                while reply.head is None and (waited := time.monotonic() - began) < timeout:
                    if waited > silence and not self._has_heard:
                        self._has_waited = True
                        return None
                    (deliver or time.sleep)(_POLL_SECONDS)
            finally:
                self.request, self._reply = 0, _Reply(0)
        if reply.head is None:
            cause = "it may be closed or busy"
            if deliver is None:
                cause = "this Jupyter kernel may pass on no message while a cell is running"
            raise errors.DeviceError(f"the browser did not send the view's result in {timeout:g} s: {cause}")
        return self._result(reply.head, b"".join(reply.parts))

    def _result(self, head: dict[str, Any], data: bytes) -> NDArray[Any] | None:
        if error := head.get("error"):
            raise _exception(error)
        if "shape" not in head:
            return None
        # A browser with no Float16Array has sent float32.
        sent = np.float32 if self._dtype == np.float16 and head["itemsize"] == 4 else self._dtype
        return np.frombuffer(data, sent).reshape(head["shape"]).astype(self._dtype)


def _has_kernel() -> bool:
    """Without one, as in a script or a test, nothing can have been shown."""
    from IPython.core.getipython import get_ipython

    return hasattr(get_ipython(), "kernel")


def _exception(error: dict[str, Any]) -> Exception:
    """The one that Python would have raised."""
    if "thread" in error:
        kind = type(errors.kernel_error(error["kind"], "", "", 0, "", ()))
        return kind(error["message"], error["file"], error["line"], tuple(error["thread"]))
    known = {"LimitError": errors.LimitError, "DriverError": errors.DriverError, "RangeError": ValueError}
    return known.get(error["name"], errors.DeviceError)(f"in the browser: {error['message']}")
