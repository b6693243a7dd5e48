"""A wheel built from the sdist holds everything, and works away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    source = tmp_path_factory.mktemp("source")
    for folder in ("glkernel", "glsl"):
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("setup.cfg", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation"], cwd=source, check=True, capture_output=True
    )
    [built] = source.glob("dist/*.whl")
    return built


def test_it_holds_every_file_of_the_package(wheel):
    folders = {"glkernel": "glkernel", "glsl": "glkernel/glsl"}
    expected = {
        f"{inside}/{path.relative_to(ROOT / folder).as_posix()}"
        for folder, inside in folders.items()
        for path in (ROOT / folder).rglob("*")
        if path.is_file() and path.suffix not in (".pyc", ".mjs")
    }
    assert expected - set(zipfile.ZipFile(wheel).namelist()) == set()


def test_it_runs_the_first_example_and_exports_it(wheel, tmp_path):
    site = tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--target", site, wheel],
        check=True,
    )
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.S)[1]
    export = "gk.export(matmul, 'matmul.js', a, b, shape=c.shape)"
    (tmp_path / "first.py").write_text(f"{example}\n{export}\nprint(gk.__file__)")
    environment = os.environ | {"PYTHONPATH": str(site)}
    printed = subprocess.check_output([sys.executable, "first.py"], cwd=tmp_path, env=environment, text=True)
    assert Path(printed.splitlines()[-1]).is_relative_to(site)
    assert "gl_FragCoord" in (tmp_path / "matmul.js").read_text(encoding="utf-8")
