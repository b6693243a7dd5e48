"""These show a change, and prove no result right: the conformance tests do that."""

import pytest

from snapshots.kernels import PROGRAMS
from snapshots.shaders import FOLDER, shaders_of


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_shaders_are_those_in_the_tree(name):
    stored = (FOLDER / f"{name}.frag").read_text(encoding="utf-8")
    assert shaders_of(name) == stored, "if the change is meant, run `make snapshots` and read the diff"


def test_every_snapshot_has_a_program():
    assert {path.stem for path in FOLDER.iterdir()} == set(PROGRAMS)
