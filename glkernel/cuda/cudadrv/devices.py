"""The device and its context."""

from glkernel.cuda._devices import close as reset
from glkernel.cuda._devices import current_context as get_context
from glkernel.cuda._devices import gpus

__all__ = ["get_context", "gpus", "reset"]
