"""Running a test's script in a Python process of its own."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
#: For a test of EGL, fork, resource limits or real signals. CI runs on Linux, so none is skipped there.
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


def run_python(*arguments, cwd=None, timeout=120, **environment):
    """What the process printed. It must exit with status 0."""
    paths = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": paths, **environment},
        capture_output=True,
        text=True,
        timeout=timeout,
    )
    assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def run_script(folder, text, **environment):
    path = folder / "script.py"
    path.write_text(textwrap.dedent(text))
    return run_python(path, cwd=folder, **environment)
