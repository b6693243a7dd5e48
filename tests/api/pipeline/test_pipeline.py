"""Recording and replaying."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from support.scripts import ROOT, run_python

import glkernel as gk
from glkernel import ops, thread
from glkernel._api.pipeline.decorator import record_for_any_size
from glkernel._ir.target.program import Options
from glkernel._launch import tuning_cache
from glkernel._launch.launcher import Launcher


@gk.kernel
def roll_and_add(u, amount):
    return u[thread.x - 1] + amount


@gk.kernel
def mix(u, v):
    return (u[thread.x] + 2 * v[thread.x - 1]) % 1024, u[thread.x]


@gk.kernel
def lookup(table, u):
    return table[int(u[thread.x])]


@gk.kernel
def count_down(u):
    left, count = u[thread.x], 1.0
    while left > 0:
        left -= 1
        count += 1
    return count


def counted(function):
    """The pipeline, with a list that grows each time that it is recorded."""
    recordings = []

    def body(*args):
        recordings.append(None)
        return function(*args)

    return gk.pipeline(lambda u, amount: body(u, amount)), recordings


def steps(u, amount, count=50):
    for _ in range(count):
        u = roll_and_add.launch(u, amount * 0.5 + 1, shape=u.shape)
    return u


def test_it_records_once_and_scalars_stay_uniforms(any_device):
    run, recordings = counted(steps)
    u = np.arange(37, dtype=np.float32)
    for amount in (2.0, -6.0, 0.5):
        assert_array_equal(run(u, amount), np.roll(u, 50) + 50 * (amount * 0.5 + 1), strict=True)
    assert len(recordings) == 1
    assert_array_equal(run(u[:11], 0.0), np.roll(u[:11], 50) + 50)
    assert_array_equal(run(u, 0.0), np.roll(u, 50) + 50)
    assert len(recordings) == 2


def test_a_replay_does_no_compiler_or_layout_work(default_device, monkeypatch):
    run = gk.pipeline(lambda u, amount: steps(u, amount))
    run(np.zeros(5), 1.0)
    for owner, name in ((Launcher, "plan"), (Launcher, "launch"), (gk.Kernel, "_prepare")):
        monkeypatch.setattr(owner, name, None)
    assert_array_equal(run(np.zeros(5), 2.0), np.full(5, 100))


def test_a_replay_is_laid_out_again_after_tuning(default_device, monkeypatch):
    run = gk.pipeline(lambda u: steps(u, 2.0, 3))
    u = np.zeros(4099)
    run(u)
    monkeypatch.setattr(tuning_cache, "is_empty", lambda: False)
    monkeypatch.setattr(tuning_cache, "load", lambda _: tuning_cache.Entry(Options(stretch=4), "", {}, ""))
    launcher = run._recorded[0].recording.commands[0].launcher
    before = run.launch(u)
    launcher.forget()
    after = run.launch(u)
    launcher.forget()
    assert after._resident.placement.size[0] == 4 * before._resident.placement.size[0]
    assert_array_equal(after, np.full(4099, 6))


def test_a_thousand_steps_use_two_textures_for_each_field():
    @gk.pipeline
    def simulate(u, v):
        for _ in range(1000):
            u, v = mix.launch(u, v, shape=u.shape)
        return u, v

    u, v = np.arange(1024.0), np.ones(1024)
    with gk.Device() as device:
        arguments = gk.asarray(u), gk.asarray(v)
        one_each = device.memory_used
        results = simulate.launch(*arguments)
        assert device.memory_used - one_each == 2 * one_each
    assert_array_equal(arguments, (u, v))
    for _ in range(1000):
        u, v = (u + 2 * np.roll(v, 1)) % 1024, u
    assert_array_equal(results, (u, v))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 99), st.integers(0, 99)), max_size=12), st.data())
def test_any_graph_of_launches_matches_numpy(open_device, program, data):
    def build(arrays, both, one):
        for kind, i, j in program:
            u, v = arrays[i % len(arrays)], arrays[j % len(arrays)]
            if kind == 0:
                arrays += both(u, v)
            else:
                arrays.append(one(u, float(j)) if kind == 1 else u.reshape(kind, -1).reshape(12))
        return arrays

    start = [np.arange(12.0), np.arange(12.0)[::-1] * 3]
    expected = build(
        list(start), lambda u, v: ((u + 2 * np.roll(v, 1)) % 1024, u), lambda u, c: np.roll(u, 1) + c
    )
    kept = data.draw(st.lists(st.integers(0, len(expected) - 1), min_size=1, max_size=3))

    @gk.pipeline
    def run(u, v):
        arrays = build(
            [u, v], lambda *a: mix.launch(*a, shape=12), lambda *a: roll_and_add.launch(*a, shape=12)
        )
        return tuple(arrays[index] for index in kept)

    with open_device("webgl1"):
        assert_array_equal(run(*start), [expected[index] for index in kept])


def test_results_are_never_overwritten_or_aliased(default_device):
    run = gk.pipeline(lambda u, amount: (steps(u, amount, 3), u))
    u = gk.asarray(np.zeros(5))
    results = [run.launch(u, amount) for amount in (0.0, 2.0, 4.0)]
    u.write(np.ones(5))
    assert [(a.numpy()[0], b.numpy()[0]) for a, b in results] == [(3, 0), (6, 0), (9, 0)]


def test_arithmetic_on_scalars_follows_python(default_device):
    def formulas(x, n, flag):
        ints = [n // 4, -n % 5, n**2, (n << 2) ^ 5, abs(n) + flag, divmod(n, 3)[1], np.maximum(n, 0)]
        floats = [
            1 / x,
            x**0.5,
            2**x,
            n / 2,
            n**-1,
            np.float64(3) * x,
            np.sqrt(x) - np.cos(n),
            np.minimum(x, 2),
        ]
        return [*ints, *floats, x > n, (n == 7) | flag]

    @gk.pipeline
    def run(pair, *, flag=True):
        return tuple(roll_and_add.launch([0.0], value, shape=1) for value in formulas(*pair, flag))

    for x, n, flag in ((2.25, 7, True), (0.3, -9, False), (1.0, 2, False)):
        assert_allclose(np.ravel(run((x, n), flag=flag)), formulas(x, n, flag), rtol=1e-6)
    with pytest.raises(ZeroDivisionError):
        run((0.0, 1))
    with pytest.raises(OverflowError, match="'amount' of kernel 'roll_and_add'"):
        run((1.0, 50_000))


def test_a_scalar_may_set_a_shape(default_device):
    @gk.pipeline
    def head(u, n):
        return steps(roll_and_add.launch(u, 0.0, shape=n + 1), 0.0, 1)

    for n in (2, 4, -1, 2):
        assert_array_equal(head(np.arange(9.0), n), np.roll(np.roll(np.arange(9.0), 1)[: n + 1], 1) + 1)
    with pytest.raises(ValueError, match="negative length"):
        head(np.arange(9.0), -5)


def test_operations_and_other_pipelines_record(any_device):
    @gk.kernel
    def divide(a, by):
        return a[thread.index] / by

    @gk.pipeline
    def normalise(a):
        return divide.launch(a, ops.sum(a), shape=a.shape)

    @gk.pipeline
    def distribution(a):
        return ops.cumsum(normalise.launch(a)), ops.argmax(a, axis=0)

    for seed in (0, 1):
        a = np.random.default_rng(seed).random((7, 13), np.float32)
        running, largest = distribution(a)
        assert_allclose(running, np.cumsum(a / a.sum(dtype=float)), rtol=1e-5)
        assert_array_equal(largest, a.argmax(axis=0))


def test_a_fault_in_the_middle_names_its_thread(any_device):
    @gk.pipeline
    def walk(table, u):
        for _ in range(30):
            u = roll_and_add.launch(lookup.launch(table, u, shape=u.shape), 0.0, shape=u.shape)
        return u

    table, u = np.arange(1.0, 41.0), np.zeros(7)
    bad, good = walk.launch(table, u + (np.arange(7) == 1) * 25), walk.launch(table, u)
    assert_array_equal(good, np.full(7, 30))
    for result in (walk.launch(table, bad), bad, bad):
        with pytest.raises(IndexError, match=r"(?s)40.*thread \(2,\)"):
            result.numpy()


def test_open_ended_loops_replay_and_fail_too(device):
    @gk.pipeline
    def run(u):
        for _ in range(3):
            u = count_down.launch(u, shape=u.shape)
        lookup.launch(np.zeros(1000), u, shape=u.shape)
        return u.reshape(-1, 1)

    assert_array_equal(run([0.0, 700.0]), [[3], [703]])
    with pytest.raises(IndexError, match="1003"):
        run([0.0, 1000.0])


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda u, n: u.numpy(), "read an array"),
        (lambda u, n: np.asarray(u), "read an array"),
        (lambda u, n: float(ops.sum(u)), "read an array"),
        (lambda u, n: ops.flatnonzero(u), "being recorded"),
        (lambda u, n: u.write(np.zeros(3)), "write to an array"),
        (lambda u, n: roll_and_add(u, 1.0, shape=3), r"roll_and_add\.launch"),
        (lambda u, n: range(n), "argument 'n' as a count"),
        (lambda u, n: u if n * 2 > 1 else u, "argument 'n' in a condition"),
        (lambda u, n: float(n), "argument 'n' as a Python float"),
        (lambda u, n: np.ones(3) * n, "argument 'n' in numpy.multiply"),
        (lambda u, n: gk.asarray([n]), "argument 'n'"),
        (lambda u, n: {2: u}[n], "argument 'n' as a key"),
    ],
)
def test_looking_at_a_value_while_recording_is_a_clear_error(default_device, mistake, words):
    with pytest.raises(gk.CompileError, match=f"(?s){words}") as caught:
        gk.pipeline(mistake)(np.zeros(3), 2)
    assert f'{__file__}", line {mistake.__code__.co_firstlineno}' in str(caught.value)
    assert roll_and_add([1.0], 1.0, shape=1) == [2]


def test_other_mistakes(default_device):
    with pytest.raises(TypeError, match="must return an array"):
        gk.pipeline(lambda u: None)([1.0])
    kept = []
    gk.pipeline(lambda u: kept.append(u) or u)([1.0])
    for use in (
        kept[0].numpy,
        lambda: roll_and_add(kept[0], 1.0, shape=1),
        lambda: gk.pipeline(lambda: kept[0])(),
    ):
        with pytest.raises(gk.CompileError, match="kept from"):
            use()


def test_it_pickles_with_its_kernels(default_device):
    count = 4
    run = gk.pipeline(lambda u: steps(u, 2.0, count))
    run([0.0])
    assert pickle.loads(pickle.dumps(run))([0.0]) == [8]


def test_a_recording_for_any_size_holds_where_python_would_do_the_same():
    @gk.pipeline
    def run(u, n):
        flat = u.reshape(-1)
        return roll_and_add.launch(flat, n / len(u.shape), shape=len(flat) // 2 if flat.size > 10 else n)

    _, recording, _ = record_for_any_size(run, (np.zeros((4, 5)), 3))
    values, last = recording.values([(7, 9)], [5]), recording.commands[-1]
    assert [values[slot] for slot in (*last.shape, *last.scalars)] == [31, 2.5]
    assert recording.values([(2, 5)], [5]) is None


def test_the_heat_example(tmp_path):
    printed = run_python(ROOT / "examples" / "heat.py", "--size", 67, "--steps", 500, cwd=tmp_path).stdout
    assert "agree with numpy" in printed
    assert len(Image.open(tmp_path / "heat.png").getcolors(67 * 67)) > 50
