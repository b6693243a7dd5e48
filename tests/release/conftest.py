"""The released code, taken from git, and what a user's program stored with it."""

import io
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from support.scripts import ROOT, run_python

RELEASES = ["ffd9009198be0a90ddad8263b8b414815be94737"]
HERE = Path(__file__).parent


@pytest.fixture(scope="session", params=RELEASES, ids=lambda commit: commit[:7])
def release(request, tmp_path_factory):
    """A folder to put on the path, named for the commit."""
    folder = tmp_path_factory.mktemp("release") / request.param[:7]
    command = ["git", "archive", "--format=zip", request.param, "glkernel", "glsl"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True)
    assert archive.returncode == 0, f"these tests need git's history; run `make history`\n{archive.stderr}"
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(folder)
    shutil.move(folder / "glsl", folder / "glkernel")
    return folder


@pytest.fixture(scope="session")
def stored(release, tmp_path_factory):
    """The folder that `store.py` fills when the released code runs it. The script is gone afterwards."""
    folder = tmp_path_factory.mktemp("stored")
    for name in ("store.py", "tuned.py"):
        shutil.copy(HERE / name, folder)
    done = run_python("store.py", cwd=folder, PYTHONPATH=str(release), GLKERNEL_CACHE_DIR=str(folder))
    assert Path(done.stdout.strip()).is_relative_to(release)
    (folder / "store.py").unlink()
    return folder
