"""Turns on the verifier of grid expressions."""

from contextlib import contextmanager
from unittest import mock

from glkernel.cuda import _passes
from glkernel.cuda._symbolic.emit import Template
from glkernel.cuda._symbolic.verify import verify


@contextmanager
def verified_draws():
    def template(axes, outputs, checks):
        verify([*checks, *(node for output in outputs for node in output.nodes)], axes)
        return Template(axes, outputs, checks)

    with mock.patch.object(_passes, "Template", template):
        yield
