"""Programs written for a release keep working, and what they stored keeps opening."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
from support.pages import Page
from support.scripts import run_python

import glkernel as gk
from glkernel import cuda, ops, thread

HERE = Path(__file__).parent
VALUES = np.float32([3, -8, 0.5, 7, 1])


def load(stored, name):
    return pickle.loads((stored / f"{name}.pickle").read_bytes())


def accepts_the_same_calls(old, new):
    """Positions, names and defaults stay. Whatever is added has a default, and what had none may gain one."""

    def parse(parameters):
        split = (parameter.partition("=") for parameter in parameters)
        return [(*head.split(), default if equals else None) for head, equals, default in split]

    old, new = parse(old), parse(new)
    by_name = {name: (place, kind, default) for place, (name, kind, default) in enumerate(new)}
    for place, (name, kind, default) in enumerate(old):
        if name not in by_name:
            return False
        new_place, new_kind, new_default = by_name.pop(name)
        moved = new_place != place and kind != "keyword_only" and kind != "var_keyword"
        if moved or new_kind != kind or default not in (None, new_default):
            return False
    return all(default is not None or kind.startswith("var") for _, kind, default in by_name.values())


def test_a_changed_signature_is_noticed():
    old = ["a positional_or_keyword", "b keyword_only=1"]
    assert accepts_the_same_calls(old, ["a positional_or_keyword=0", "c keyword_only=2", old[1]])
    for new in (
        old[:1],
        [old[0], "b keyword_only=2"],
        [*old, "c keyword_only"],
        ["z positional_only=0", *old],
    ):
        assert not accepts_the_same_calls(old, new)


def test_every_public_name_takes_the_same_calls(release):
    released = json.loads((HERE / f"names-{release.name}.json").read_text())
    now = json.loads(run_python(HERE / "surface.py").stdout)
    assert sorted(released.keys() - now.keys()) == []
    changed = [
        name for name, old in released.items() if old and not accepts_the_same_calls(old, now[name] or [])
    ]
    assert changed == []


def test_programs_give_the_same_values_and_dtypes(release, tmp_path):
    old = json.loads(run_python(HERE / "programs.py", cwd=tmp_path, PYTHONPATH=str(release)).stdout)
    assert json.loads(run_python(HERE / "programs.py", cwd=tmp_path).stdout) == old
    assert old["exported"] == ["float32"]


def test_pickled_kernels(stored, device):
    smoothed = 0.25 * np.roll(VALUES, 1) + 0.5 * VALUES + 0.25 * np.roll(VALUES, -1)
    kernel = load(stored, "kernel")
    np.testing.assert_array_equal(kernel(VALUES, shape=5), np.clip(2 * smoothed, -1, 9) * 3 + 1)
    again = pickle.loads(pickle.dumps(kernel))
    np.testing.assert_array_equal(again.check(VALUES, 4.0, shape=5), np.clip(4 * smoothed, -1, 9) * 3 + 1)
    np.testing.assert_array_equal(load(stored, "unchecked")(VALUES, shape=5), VALUES[[1, 2, 3, 4, 4]])
    np.testing.assert_array_equal(load(stored, "from_source")(VALUES, shape=5), 3 * VALUES)


def test_pickled_pipeline(stored, device):
    result, total = load(stored, "pipeline")(VALUES)
    np.testing.assert_array_equal(result, VALUES + 3 * np.arange(5))
    assert total == VALUES.sum() + 30


def test_pickled_cuda_kernel(stored, device):
    total = np.zeros(1, np.float32)
    load(stored, "cuda")[2, 4](VALUES, total)
    assert total[0] == (VALUES**2).sum()


def test_pickled_arrays(stored, device):
    for array, dtype in zip(load(stored, "arrays"), ("f4", "i4", "u1", "?"), strict=True):
        assert isinstance(array, gk.Array)
        np.testing.assert_array_equal(array.numpy(), np.arange(6).reshape(2, 3).astype(dtype), strict=True)
    array = load(stored, "cuda_array")
    assert type(array) is type(cuda.device_array(1))
    np.testing.assert_array_equal(array.copy_to_host(), np.arange(6.0).reshape(2, 3), strict=True)


def test_pickled_errors(stored):
    errors = load(stored, "errors")
    assert len({type(error) for error, *_ in errors}) == 10
    for error, bases, text, attributes in errors:
        assert set(bases) <= {base.__name__ for base in type(error).__mro__}
        assert isinstance(error, gk.Error) and (str(error), vars(error)) == (text, attributes)


def test_pickled_descriptions(stored):
    assert all(repr(report) == text for report, text in load(stored, "reports"))
    assert all(adapter.renderer == name for adapter, name in load(stored, "adapters"))
    limits, fields = load(stored, "limits")
    assert {name: getattr(limits, name) for name in fields} == fields
    explanation, text = load(stored, "explanation")
    assert str(explanation) == text
    assert explanation.stages == pickle.loads(pickle.dumps(explanation)).stages


def test_tuning_cache(stored):
    printed = run_python("tuned.py", cwd=stored, GLKERNEL_CACHE_DIR=str(stored)).stdout
    assert printed.splitlines() == [f"True {r.best} {r.timings}" for r, _ in load(stored, "reports")]


@gk.kernel
def chosen(values, halves, even):
    return values[thread.x] * halves[thread.x] if even[thread.x] else -1.0


@gk.kernel
def negated(a):
    return -a[thread.x]


@pytest.mark.browser
@pytest.mark.parametrize("profile", ["webgl1", "webgl1-minimal", "webgl2"])
def test_handles_pass_between_old_and_new_modules(stored, profile):
    values = np.arange(8209, dtype=np.float32) / 4
    whole = np.arange(8209, dtype=np.int32) - 4000
    gk.export(chosen, stored / f"chosen-{profile}.js", values, whole, whole > 0, shape=5, profile=profile)
    gk.export(negated, stored / f"negated-{profile}.js", values, shape=5, profile=profile)
    page = Page(stored)
    try:
        forwards, backwards, fault = page.run(
            """
            const added = (await load(`old-added-${profile}`))(), options = { shape: values.shape };
            const [halves, chosen, negated] = await Promise.all(["old-halves", "chosen", "negated"].map(
              async (name) => (await load(`${name}-${profile}`))(added.gl)));
            return [
              chosen(added.launch(values, values, options), ...halves.launch(whole, options), options),
              added(negated.launch(values, options), negated.launch(values, options), options),
              thrown(() => negated(added.launch(values, [1], options), options)),
            ];
            """,
            profile=profile,
            values=values,
            whole=whole,
        )
    finally:
        page.close()
    np.testing.assert_array_equal(forwards, np.where(whole % 2 == 0, 2 * values * (whole // 2), -1))
    np.testing.assert_array_equal(backwards, -2 * values)
    assert (fault["name"], fault["kind"]) == ("KernelError", "index")


def test_a_sum_in_64_bits_takes_as_many_elements_as_it_did(open_device):
    counts = (np.arange(2 * 4194319) % 7).reshape(2, -1)
    with open_device("minimal"):
        assert int(ops.sum(counts, dtype=int)) == counts.sum()
        means = ops.mean(counts / 4, axis=1, dtype=float).numpy()
        np.testing.assert_allclose(means, counts.mean(axis=1) / 4, rtol=1e-13)
        with pytest.raises(gk.LimitError):
            ops.sum(counts, axis=(), dtype=int)
