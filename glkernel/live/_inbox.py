"""Receiving one widget's messages while a cell is running.

Jupyter's kernel takes messages in turn, so the browser's answer to a cell would wait for that cell to end.
ipykernel has no public way round that. So the kernel's socket is read here: messages for the one widget are
delivered at once, and all others go on to the kernel's own queue, in their order.
"""

from __future__ import annotations

import contextlib
import contextvars
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

Receiver = Callable[[dict[str, Any], Sequence[Any]], None]
_DELIMITER = b"<IDS|MSG>"


@contextlib.contextmanager
def early_delivery(comm: Any, receive: Receiver) -> Iterator[Callable[[float], None] | None]:
    """A function that waits some seconds for a message, and has it received if it is a custom one for `comm`.

    It is None on any other thread than the kernel's, or with a kernel that is not as ipykernel 6 and 7 are.
    """
    kernel = getattr(comm, "kernel", None)
    try:
        stream = _shell_stream(kernel)
        socket, queue, callback = stream.socket, stream._run_callback, stream._recv_callback
    except AttributeError:
        callback = None
    if callback is None or kernel is None or threading.current_thread() is not threading.main_thread():
        yield None
        return
    others: list[Any] = []

    def deliver(seconds: float) -> None:
        if socket.poll(1000 * seconds):
            others.append(socket.recv_multipart(copy=False))
            if _is_for(others[-1], comm.comm_id):
                parts = kernel.session.feed_identities(others.pop(), copy=False)[1]
                message = kernel.session.deserialize(parts, copy=False)
                # Not through the comm, whose hooks would end the cell's matplotlib figures.
                receive(message["content"]["data"]["content"], message["buffers"])

    try:
        yield deliver
    finally:
        for frames in others:
            # The cells that are waiting must not inherit this one's context, such as its `with gk.Device()`.
            contextvars.Context().run(queue, callback, frames)
        stream._rebuild_io_state()


def _shell_stream(kernel: Any) -> Any:
    """The stream from which the main thread takes its cells."""
    if thread := getattr(kernel, "shell_channel_thread", None):
        return thread.manager.get_shell_channel_to_subshell_pair(None).to_stream
    return kernel.shell_stream


def _is_for(frames: list[Any], comm_id: str) -> bool:
    """Only looks: the session, which checks the signature, accepts each message once."""
    start = next((at for at, frame in enumerate(frames) if frame.bytes == _DELIMITER), None)
    if start is None:
        return False
    header, _, _, content = (frame.bytes for frame in frames[start + 2 : start + 6])
    if json.loads(header).get("msg_type") != "comm_msg":
        return False
    body = json.loads(content)
    return bool(body.get("comm_id") == comm_id and body["data"].get("method") == "custom")
