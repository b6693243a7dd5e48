import io
import json
import os
import sys

import numpy as np
import pytest
from support.scripts import run_python

import glkernel as gk
from glkernel._ir.target.program import Options
from glkernel._launch import tuning_cache, variants
from glkernel._launch.tuning import timing

SOURCE = """
from glkernel import thread
def product(a, b):
    total = 0.0
    for k in range(a.shape[1]):
        total += a[thread.y, k] * b[k, thread.x]
    return total
"""
A, B = (np.random.default_rng(n).integers(0, 9, s).astype("f4") for n, s in enumerate([(37, 23), (23, 71)]))
SHAPE = (37, 71)
FORMAT_1 = {
    "version": 1,
    "options": {"lanes": None, "rows": 2, "unroll": None, "stretch": 1},
    "best": "2 rows a fragment",
    "timings": {"default": 0.002, "2 rows a fragment": 0.001},
    "timer": "a synchronised clock",
}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GLKERNEL_CACHE_DIR", str(tmp_path))
    return tmp_path / "tuning"


def plant(device, text, source=SOURCE):
    launcher, _, _ = gk.from_source(source)._prepare((A, B), {}, SHAPE)
    path = launcher.tuning_path(device._runtime, SHAPE)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text)


def lanes_of(source=SOURCE, a=A):
    return gk.from_source(source).explain(a, B, shape=(len(a), 71)).threads_per_fragment


def test_the_report_names_the_fastest_and_is_stored(default_device, cache):
    kernel = gk.from_source(SOURCE)
    report = kernel.tune(A, B, shape=SHAPE)
    assert not report.cached
    assert report.best == min(report.timings, key=report.timings.get)
    for varied in ("default", "rows", "unroll", "wide", "lane"):
        assert any(varied in label for label in report.timings)
    assert "#" in str(report) and report.best in str(report)
    np.testing.assert_array_equal(kernel(A, B, shape=SHAPE), A @ B)
    again = gk.from_source(SOURCE).tune(A, B, shape=SHAPE)
    assert (again.cached, again.best, again.timings) == (True, report.best, report.timings)
    [entry] = cache.iterdir()
    assert json.loads(entry.read_text())["version"] == 1


@pytest.mark.parametrize("name", ["minimal", "browser-webgl1"])
def test_other_devices_tune(open_device, name):
    with open_device(name):
        kernel = gk.from_source("from glkernel import thread\ndef double(a):\n    return 2 * a[thread.index]")
        assert len(kernel.tune(B, shape=B.shape).timings) > 1
        np.testing.assert_array_equal(kernel(B, shape=B.shape), 2 * B)


def test_a_format_1_entry_steers_only_its_kernel_and_size_class(default_device):
    plant(default_device, json.dumps(FORMAT_1).encode())
    assert lanes_of() == 8
    assert lanes_of(a=A[:33]) == 8
    assert lanes_of(a=A[:5]) == 4
    assert lanes_of(SOURCE.replace("0.0", "1.0")) == 4
    np.testing.assert_array_equal(gk.from_source(SOURCE)(A, B, shape=SHAPE), A @ B)


def test_another_process_uses_the_winner(default_device):
    plant(default_device, json.dumps(FORMAT_1).encode())
    script = (
        f"import numpy as np, glkernel as gk; k = gk.from_source({SOURCE!r})\n"
        f"a, b = np.ones({A.shape}), np.ones({B.shape})\n"
        f"print(k.explain(a, b, shape={SHAPE}).threads_per_fragment, k.tune(a, b, shape={SHAPE}).cached)"
    )
    assert run_python("-c", script).stdout.split() == ["8", "True"]


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"\xff\xfe{",
        b"[]",
        json.dumps(FORMAT_1).encode()[:50],
        *(
            json.dumps(FORMAT_1 | change).encode()
            for change in (
                {"version": 2},
                {"options": {"rows": -4}},
                {"options": {"what": 1}},
                {"timings": {}},
            )
        ),
    ],
)
def test_a_damaged_entry_is_ignored(default_device, text):
    plant(default_device, text)
    assert lanes_of() == 4


def test_a_cache_that_cannot_be_written_still_tunes_this_process(default_device, cache):
    cache.write_text("a file where the folder should be")
    kernel = gk.from_source("from glkernel import thread\ndef k():\n    return 0.5 * thread.x")
    assert not kernel.tune(shape=1021).cached
    assert kernel.tune(shape=1021).cached
    np.testing.assert_array_equal(kernel(shape=1021), 0.5 * np.arange(1021))


@pytest.mark.parametrize("verify", [False, True])
def test_a_candidate_with_another_result_never_wins(monkeypatch, alarms, verify):
    compile_kernel = variants.compile_kernel
    wrong = gk.from_source("from glkernel import thread\ndef k():\n    return 0.25 * thread.x")._prepare(
        (), {}, 1021
    )[0]

    def miscompile(kernel, target, options, *rest):
        return compile_kernel(kernel if options == Options() else wrong.kernel, target, options, *rest)

    monkeypatch.setattr(variants, "compile_kernel", miscompile)
    kernel = gk.from_source("from glkernel import thread\ndef k():\n    return 0.75 * thread.x")
    with gk.Device(verify=verify):
        report = kernel.tune(shape=1021)
    assert bool(alarms) == verify
    alarms.clear()
    assert list(report.timings) == ["default"]
    assert "result differs" in str(report)


@pytest.mark.parametrize(
    ("last", "name", "seconds"), [(0.04, "a synchronised clock", 1), (0.9, "GPU timer queries", 0.95)]
)
def test_timer_queries_are_used_only_if_all_agree_with_the_clock(
    default_device, monkeypatch, last, name, seconds
):
    ticks, queries = iter(range(100)), iter([0.95, 0.95, last])
    monkeypatch.setattr(timing, "perf_counter", lambda: next(ticks))
    monkeypatch.setattr(type(default_device._runtime.executor), "measure", lambda _, run: next(queries))
    timer = timing.Timer(default_device._runtime, lambda: None)
    first, _ = timer.read(lambda: None), timer.read(lambda: None)
    assert (timer.name, timer.seconds(first)) == (name, seconds)


def test_a_terminal_gets_a_progress_bar(default_device, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    gk.from_source("def constant():\n    return 1.5").tune(shape=7)
    assert "tuning constant [######" in terminal.getvalue()
    assert os.listdir(tuning_cache.folder())
