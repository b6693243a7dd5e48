"""GL does not survive `fork`: the driver's threads stay behind, so the child hangs at its first draw."""

from __future__ import annotations

import ctypes
import os
import sys

from glkernel._common.errors import DeviceError

_used_gl = False
_inherited_gl = False


def refuse_after_fork() -> None:
    """Call this before taking any lock, since a lock's holder may have stayed behind too."""
    if _inherited_gl:
        raise DeviceError(
            "this process was forked from one that had used a GL device, and GL does not survive fork. "
            'Start processes with multiprocessing.get_context("spawn") or "forkserver" instead.'
        )


def inherited_gl() -> bool:
    return _inherited_gl


def note_gl_use() -> None:
    global _used_gl
    refuse_after_fork()
    _used_gl = True


def _in_child() -> None:
    global _inherited_gl
    # The host program's own moderngl context starts the same threads.
    hosts_context = getattr(getattr(sys.modules.get("moderngl"), "_store", None), "default_context", None)
    _inherited_gl = _used_gl or hosts_context is not None
    if _used_gl and sys.platform == "linux" and os.path.exists("/dev/nvidiactl"):
        _skip_native_exit_handlers()


def _skip_native_exit_handlers() -> None:
    """NVIDIA's would free the parent's context, and crash the parent. Python's own still run."""
    libc = ctypes.CDLL(None)
    if hasattr(libc, "on_exit"):  # it passes the exit status to the handler, and runs the newest first
        libc.on_exit(libc._exit, None)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_in_child)
