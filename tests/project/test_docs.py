"""The manual's code runs, and its links lead somewhere."""

import re

import pytest
from support.scripts import ROOT, run_python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S))


@pytest.mark.parametrize("page", [page for page in PAGES if code_of(page)], ids=lambda page: page.stem)
def test_code_runs(page, tmp_path):
    (tmp_path / "page.py").write_text(code_of(page), encoding="utf-8")
    assert "Traceback" not in run_python("page.py", cwd=tmp_path, timeout=300).stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_files_that_are_named_exist(page):
    named = re.findall(r"[` ]((?:glkernel|glsl|tests|benchmarks)/[\w/.]*)[` ]", page.read_text("utf-8"))
    assert [path for path in named if not (ROOT / path).exists()] == []


def test_the_architecture_quotes_the_compilers_own_text(tmp_path):
    page = ROOT / "docs/architecture.md"
    (tmp_path / "page.py").write_text(code_of(page), encoding="utf-8")
    printed = run_python("page.py", cwd=tmp_path).stdout.splitlines()
    quoted = "".join(re.findall(r"^```text\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)).splitlines()
    assert quoted and [line for line in quoted if line not in printed] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_demo_agrees_with_numpy_and_writes_its_picture_and_page(tmp_path):
    done = run_python(ROOT / "examples/demo.py", cwd=tmp_path)
    assert done.stdout.count("agrees") == 3 and "Warning" not in done.stderr
    assert (tmp_path / "out/gallery.html").read_text("utf-8").count('"title":"') >= 3
    assert (tmp_path / "out/hillshade.png").read_bytes().startswith(b"\x89PNG")
