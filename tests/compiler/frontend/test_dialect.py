"""What a dialect can change."""

import pytest
from support.translating import in_python, run

import glkernel as gk
from glkernel import thread
from glkernel._compiler import frontend


class Lenient(frontend.Dialect):
    allows_unassigned = True


def assigned_on_some_paths():
    if thread.x % 2:
        odd = thread.x
    for i in range(6):
        if i > thread.x:
            break
        if i % 3 == 0:
            last = i / 2
    return last + (odd if thread.x % 2 else 0)


def test_a_lenient_dialect_reads_what_was_assigned():
    found = run(assigned_on_some_paths, shape=9, dialect=Lenient())
    assert found.tolist() == in_python(assigned_on_some_paths, shape=9).tolist()
    with pytest.raises(gk.CompileError, match="may not have a value"):
        run(assigned_on_some_paths, shape=9)


def test_a_lenient_dialect_still_checks():
    with pytest.raises(gk.KernelError, match="'odd' is read before") as caught:
        run("def k():\n    if thread.x != 2:\n        odd = 1\n    return odd", shape=4, dialect=Lenient())
    assert caught.value.thread == (2,)
