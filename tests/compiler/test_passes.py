"""The list of passes: each is verified in the tests, and `explain` shows each."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from support.scripts import run_script

import glkernel as gk
from glkernel import _ir as ir
from glkernel import thread
from glkernel._compiler import compilation
from glkernel._ir.verify import InvalidIR

VALUES = np.arange(37, dtype=np.float32)


def prefix_sum(a):
    total = 0.0
    for k in range(thread.x):
        total += a[k]
    return total


def _mistype_result(kernel):
    return replace(kernel, results=(ir.Result("float32", (ir.Const(1, ir.INT),)),))


def _mistype(node, made):
    node.type = ir.BOOL
    return made


DAMAGE = {
    "frontend": _mistype_result,
    "lookups": _mistype_result,
    "scalars": _mistype_result,
    "wide": _mistype_result,
    "ranges": _mistype_result,
    "unroll": _mistype_result,
    "unscaled": _mistype_result,
    "subnormals": _mistype_result,
    "flatten": lambda made: _mistype(made.results[0][0], made),
    "bits": lambda made: _mistype(made.results[0][0], made),
    "draws": lambda made: _mistype(made.draws[0].job.results[0][1][0], made),
    "lanes": lambda made: _mistype(made[1][0].colours[0], made),
}


@pytest.mark.parametrize("broken", compilation.PASSES[:-1], ids=lambda stage: stage.name)
def test_a_broken_pass_is_named(default_device, monkeypatch, broken):
    damaging = replace(broken, run=lambda *args: DAMAGE[broken.name](broken.run(*args)))
    monkeypatch.setattr(compilation, "PASSES", [damaging if s is broken else s for s in compilation.PASSES])
    with pytest.raises(InvalidIR, match=f"prefix_sum, after the pass '{broken.name}': invalid"):
        gk.kernel(prefix_sum)(VALUES, shape=37)


def test_users_pay_for_no_verifier_and_no_unread_text(tmp_path):
    script = """
        import sys
        import glkernel as gk

        called = set()
        sys.setprofile(lambda frame, *_: called.add(frame.f_code.co_name))
        report = gk.kernel(lambda: gk.thread.x * 2).explain(shape=3)
        watched = {"compile_kernel", "verify_graph", "dump_graph"}
        print(sorted(called & watched))
        report.stages
        print(sorted(called & watched))
    """
    printed = run_script(tmp_path, script).stdout
    assert printed == "['compile_kernel']\n['compile_kernel', 'dump_graph']\n"


def test_explain_shows_every_stage(default_device):
    report = gk.kernel(prefix_sum).explain(VALUES, shape=37)
    stages = report.stages
    names = "frontend lookups scalars wide ranges unroll unscaled subnormals flatten bits draws lanes glsl"
    assert list(stages) == names.split()
    assert "check " in stages["frontend"] and "check " not in stages["ranges"]
    assert [stages[name].count("= a[") for name in ("ranges", "unroll")] == [1, 5]
    assert "load[a]" in stages["flatten"] and "load[a]" in stages["draws"]
    assert "fetch[a]" in stages["lanes"] and "load" not in stages["lanes"]
    assert stages["glsl"] == "\n".join(report.shaders)
    with pytest.raises(TypeError):
        stages["glsl"] = ""
    with pytest.raises(AttributeError):
        report.stages = {}


def test_stages_are_those_of_the_variant_that_runs(default_device, monkeypatch):
    monkeypatch.setattr("glkernel._launch.variants._MOST_VARIANTS", 1)
    kernel = gk.kernel(prefix_sum)
    checked, general = kernel.explain(VALUES, shape=99), kernel.explain(VALUES, shape=37)
    for report in (checked, general):
        assert "check " in report.stages["ranges"]
        assert report.stages["glsl"] == "\n".join(report.shaders)


def test_a_report_pickles_with_its_stages(default_device):
    report = gk.kernel(prefix_sum).explain(VALUES, shape=37)
    copied = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(report))))
    assert (copied, str(copied), list(copied.stages.items())) == (
        report,
        str(report),
        [*report.stages.items()],
    )
