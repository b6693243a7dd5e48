"""A slice of `python -m browsers`, and the proof that it would see a difference."""

import collections
import contextlib

import numpy as np
import pytest
from fuzz.case import Case
from fuzz.generator import generate
from support.browsers import BROWSERS, open_page

import glkernel as gk

from .fuzzing import judge
from .visitor import ROUTES, FellBack, Visitor

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def pages(site):
    with contextlib.ExitStack() as stack:
        yield {name: stack.enter_context(open_page(name, site)) for name in BROWSERS}


@pytest.mark.parametrize(("number", "profile"), list(enumerate(ROUTES)))
def test_random_programs(pages, number, profile):
    tally = collections.Counter()
    for seed, theme in enumerate(["faults", *["mixed"] * 9], 100 * number):
        case = generate(seed, 5, theme)
        finding = judge(case, pages, profile, tally)
        assert finding is None, f"{finding}\n{case}"
        if seed % 100 >= 2 and tally["device threads compared exactly"] > 100:
            break
    assert tally["device threads compared exactly"] > 100


def test_a_wrong_shader_is_found(pages, monkeypatch):
    export = Visitor.export

    def spoilt(*args, **options):
        module = export(*args, **options)
        module.write_text(module.read_text().replace("3.625", "3.5"))
        return module

    case = Case("def kernel(a):\n    return a[thread.x] * 3.625", (((101,), 0),))
    assert judge(case, pages, "webgl1") is None
    monkeypatch.setattr(Visitor, "export", spoilt)
    assert "in firefox" in judge(case, pages, "webgl1").kind


def test_a_module_cannot_hide_a_wrong_shader_by_using_another(pages):
    visitor, a = Visitor(pages["webkit"], "webgl1-minimal"), np.arange(101, dtype=np.float32)
    kernel = gk.from_source("def scale(a):\n    return a[thread.x] * 3.625")
    module = visitor.export(kernel, a, shape=101)
    # The last shader is the general one, which stays right.
    tuned, factor, general = module.read_text().rpartition("*3.625")
    module.write_text(tuned.replace("*3.625", "*3.5") + factor + general)
    with pytest.raises(FellBack, match="is wrong about scale"):
        visitor.run(module, a, shape=101)
    np.testing.assert_array_equal(visitor.run(module, a, shape=101), a * 3.625)
