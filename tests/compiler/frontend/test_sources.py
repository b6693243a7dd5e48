"""Kernels from files, notebooks, `python -c`, lambdas and text."""

import functools
import gc
import importlib
import linecache
import sys

import numpy as np
import pytest
from support.scripts import run_python
from support.translating import run

import glkernel as gk
from glkernel import thread
from glkernel._compiler import frontend


@pytest.fixture
def modules(tmp_path, monkeypatch):
    """Writes and imports a module of kernels that calls a module of helpers."""
    (tmp_path / "edited_helpers.py").write_text("def helper():\n    return 20\n")
    (tmp_path / "edited_kernels.py").write_text(
        "import glkernel as gk, edited_helpers\n"
        "@gk.kernel\ndef kernel():\n    return edited_helpers.helper() + later()\n"
        "def later():\n    return 3\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path
    for name in ("edited_helpers", "edited_kernels"):
        sys.modules.pop(name, None)


def test_files_edited_after_import_do_not_change_a_kernel(modules):
    kernel = importlib.import_module("edited_kernels").kernel
    for path in modules.glob("*.py"):
        path.write_text("\n\n" + path.read_text().replace("return", "return 100 +"))
    linecache.clearcache()
    assert kernel.reference(shape=1)[0] == 23


def test_a_reloaded_helper_is_used(modules):
    kernel = importlib.import_module("edited_kernels").kernel
    assert kernel.reference(shape=1)[0] == 23
    (modules / "edited_helpers.py").write_text("def helper():\n    return 5000\n")
    importlib.reload(sys.modules["edited_helpers"])
    assert kernel.reference(shape=1)[0] == 5003


def test_source_that_was_lost_to_an_edit_is_refused(modules):
    helper = importlib.import_module("edited_helpers").helper
    (modules / "edited_helpers.py").write_text("def helper():\n    return 21\n")
    with pytest.raises(gk.CompileError, match="has changed since Python loaded it"):
        gk.kernel(helper)


def test_a_function_that_only_moved_is_found(modules):
    helper = importlib.import_module("edited_helpers").helper
    (modules / "edited_helpers.py").write_text("# A new comment.\ndef helper():\n    return 20\n")
    assert gk.kernel(helper).reference(shape=1)[0] == 20


def test_lambdas_on_one_line():
    step = 10
    functions = [lambda: 1, lambda: thread.x + 2, lambda: step + 3, (lambda: lambda: 4.5)()]
    assert [run(function)[0] for function in functions] == [1, 2, 13, 4.5]


def test_a_decorated_kernel_compiles_with_its_decorator():
    def doubled(function):
        @functools.wraps(function)
        def wrapper(*args, **kwargs):
            return 2 * function(*args, **kwargs)

        return wrapper

    @gk.kernel
    @doubled
    def kernel(a, *, offset=1):
        return a[thread.x] + offset

    assert kernel.reference(np.arange(3), shape=3).tolist() == [2, 4, 6]


def test_python_dash_c():
    program = (
        "import glkernel as gk\n@gk.kernel\ndef k():\n    return gk.thread.x * 3\nprint(k.reference(shape=3))"
    )
    assert run_python("-c", program).stdout.strip() == "[0 3 6]"


def test_notebook_cells(tmp_path):
    cells = [
        "import math, glkernel as gk\n%time pass\ndef helper(x):\n    return math.sqrt(x)",
        "import math\n@gk.kernel\ndef k():\n    return math.floor(helper(16.0))",
        "print('result', k.reference(shape=1))",
        "def helper(x):\n    return x",
        "print('result', k.reference(shape=1))",
    ]
    program = (
        f"import IPython\nshell = IPython.InteractiveShell()\nfor c in {cells!r}: shell.run_cell(c, True)"
    )
    printed = run_python("-c", program, IPYTHONDIR=str(tmp_path)).stdout
    assert [line for line in printed.splitlines() if "result" in line] == ["result [4]", "result [16]"]


@pytest.mark.skipif(sys.version_info < (3, 14), reason="earlier Pythons refuse indented text")
def test_python_dash_c_with_indented_text():
    program = """
        import glkernel as gk

        @gk.kernel
        def k():
            return gk.thread.x * 3

        print(k.reference(shape=3))
    """
    assert run_python("-c", program).stdout.strip() == "[0 3 6]"


def test_cells_with_magics(tmp_path):
    def cell(magic, number):
        return (
            f"{magic}\nimport math\n%time pass\ndef helper():\n    return {number}\n"
            "@gk.kernel\ndef k():\n    return math.floor(helper() * one)\n"
            "kernels.append(k)"
        )

    magics = ["%%time", "%%time", "%%timeit -n1 -r1 one = 1", "%%prun -q", "%%capture", "%%capture\n%%time"]
    cells = ["import pickle, glkernel as gk\nkernels, one = [], 1"]
    for number, magic in enumerate([*magics, "%%time\n%%prun -q"]):
        cells += [cell(magic, number), "print('result', kernels[-1].reference(shape=1))"]
    cells += [
        "%time print('result', gk.kernel(lambda: 7).reference(shape=1))",
        "%timeit -n 1 -r 1 print('result', gk.kernel((lambda: 0, lambda: 8)[1]).reference(shape=1))",
        "%%time\ndef later():\n    return 9",
        "k = gk.kernel(lambda: later())\nprint('result', k.reference(shape=1))",
        "def later():\n    return 10\nprint('result', k.reference(shape=1))",
        "print('result', pickle.loads(pickle.dumps(kernels[2])).reference(shape=1) + 9)",
    ]
    program = (
        f"import IPython\nshell = IPython.InteractiveShell.instance()\nfor c in {cells!r}: shell.run_cell(c)"
    )
    printed = run_python("-c", program, IPYTHONDIR=str(tmp_path)).stdout
    results = [line.strip() for line in printed.splitlines() if "result" in line]
    assert results == [f"result [{number}]" for number in range(12)], printed


def test_a_function_without_source_is_refused_at_once():
    namespace = {}
    exec(f"def kernel():\n    return {len(namespace)}", namespace)
    with pytest.raises(gk.CompileError, match="from_source"):
        gk.kernel(namespace["kernel"])


def test_from_source_takes_the_last_function_of_indented_text():
    text = """
        SCALE = 2
        def helper(x):
            return SCALE * x
        @gk.kernel
        def kernel():
            return helper(thread.x)
    """
    assert gk.from_source(text).reference(shape=3).tolist() == [0, 2, 4]


@pytest.mark.parametrize("text", ["x = 1", "", "def f():\n    return '\0'"])
def test_from_source_refuses_what_is_not_a_function(text):
    with pytest.raises(gk.CompileError):
        gk.from_source(text)


def test_dropped_text_is_forgotten():
    file = frontend.function_from_source("def kernel():\n    return 1").__code__.co_filename
    gc.collect()
    assert file not in linecache.cache
