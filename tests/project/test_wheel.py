"""A wheel built from the sdist holds everything, and works away from the checkout."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from support.pages import Page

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
        if path.is_file() and path.suffix not in (".pyc", ".mjs") and path.name != "private_names.json"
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


IN_NODE = """
import { loadPyodide } from "pyodide";

const [folder, ...wheels] = process.argv.slice(1);
const pyodide = await loadPyodide();
await pyodide.loadPackage(wheels);
pyodide.mountNodeFS("/site", folder);
process.on("uncaughtException", (error) => (console.error(error.message), process.exit(1)));
await pyodide.runPythonAsync(process.env.PROGRAM);
"""
IN_PYODIDE = """
import glob, micropip
await micropip.install("emfs:" + glob.glob("/site/*.whl")[0])

import numpy as np, glkernel as gk

@gk.kernel(precision="full")
def lehmer(seeds):
    return seeds[gk.thread.x] * 48271 % 2147483647

@gk.pipeline
def scrambled(seeds):
    return np.max(lehmer.launch(seeds))

gk.export(scrambled, "/site/scrambled.js", np.ones(3, np.int64))
try:
    lehmer(np.ones(3, np.int64))
except gk.DeviceError as error:
    print(error)
"""


@pytest.mark.browser
def test_it_installs_and_exports_under_pyodide(wheel, tmp_path):
    shutil.copy(wheel, tmp_path)
    command = ["node", "--input-type=module", "-e", IN_NODE, tmp_path, *ROOT.glob(".venv/pyodide/*.whl")]
    printed = subprocess.check_output(command, cwd=ROOT, env=os.environ | {"PROGRAM": IN_PYODIDE}, text=True)
    assert "no device under Pyodide" in printed

    seeds = np.random.default_rng(0).integers(2**31, size=1009)
    with closing(Page(tmp_path)) as page:
        found = page.run("return (await load('scrambled'))()(seeds);", seeds=seeds)
    assert found == np.max(seeds * 48271 % 2147483647)
