"""Shaders spoiled on purpose: wrong in the fast form gives the right answer, and wrong in both raises."""

import json
import pickle
import re

import numpy as np
import pytest
from support.oracle import integers, quarters

import glkernel as gk
from glkernel import cuda, ops, thread
from glkernel._common.caches import cache_folder
from glkernel._launch import launcher
from glkernel._launch.verification import sampling

A = quarters(7, 2053)
DEVICES = {
    "webgl1": {},
    "minimal": {"profile": "webgl1-minimal"},
    "webgl2": {"profile": "webgl2"},
    "browser": {"backend": "browser"},
}
_OUTPUT = re.compile(r"((?:gl_FragColor|gl_FragData\[0\]|gk_out0) = )(.*);")


def output(form):
    """Spoils what a shader writes. `form` has `{}` for the right value."""
    return lambda text: _OUTPUT.sub(lambda found: f"{found[1]}{form.format(found[2])};", text)


ALWAYS = output("({}) * 0.5 + 0.25")


class Driver:
    """Opens devices whose compiler applies `spoil` to each kernel's shader, or only to its fast forms."""

    def __init__(self, options, monkeypatch):
        self.options, self.monkeypatch, self.devices = options, monkeypatch, []
        self.plain, self.examined = set(), 0
        compile_, examine = launcher.Launcher._compile, launcher.examine

        def compiling(launcher, form, *rest):
            launch = compile_(launcher, form, *rest)
            self.plain.update(launch.program.sources if form[2] else ())
            return launch

        def examining(*arguments):
            self.examined += 1
            return examine(*arguments)

        monkeypatch.setattr(launcher.Launcher, "_compile", compiling)
        monkeypatch.setattr(launcher, "examine", examining)

    def open(self, spoil=str, *, plain_too=False, vertex=str, **options):
        device = gk.Device(**{"backend": "gl", **self.options, **options})
        create = device._runtime.executor.create_shader

        def creating(vertex_text, text):
            ours = "gk_special;  //" in text and (plain_too or text not in self.plain)
            return create(vertex(vertex_text), spoil(text) if ours else text)

        device._runtime.executor.create_shader = creating
        self.devices.append(device)
        return device


@pytest.fixture(params=DEVICES)
def driver(request, monkeypatch, tmp_path, alarms):
    monkeypatch.setenv("GLKERNEL_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("GLKERNEL_VERIFY", raising=False)
    made = Driver(DEVICES[request.param], monkeypatch)
    yield made
    alarms.clear()
    for device in made.devices:
        device.close()


native = pytest.mark.parametrize("driver", ["webgl1"], indirect=True)


@gk.kernel
def scaled(a, factor):
    return a[thread.y, thread.x] * factor + thread.x


@gk.kernel
def gather(a, where):
    return a[where[thread.x]]


def test_wrong_in_the_fast_form_gives_the_right_answer(driver, alarms):
    expected = A * 3 + np.arange(2053)
    with driver.open(ALWAYS, verify=False):
        assert (scaled(A, 3.0, shape=A.shape) != expected).any()
    with driver.open(ALWAYS):
        for _ in range(2):
            np.testing.assert_array_equal(scaled(A, 3.0, shape=A.shape), expected)
    assert len(alarms) == 1


def test_wrong_in_both_forms_raises(driver):
    with driver.open(output("vec4(0.0 * ({}).x)"), plain_too=True) as device:
        for run in (scaled, scaled.launch):
            with pytest.raises(gk.DriverError) as caught:
                run(A, 3.0, shape=A.shape)
            assert device.renderer in str(caught.value) and isinstance(caught.value, gk.DeviceError)
            assert f"thread (6, 2052) gives 0.0, and the reference {A[6, 2052] * 3 + 2052}" in str(
                caught.value
            )
        np.testing.assert_array_equal(gk.asarray(A).numpy(), A)
    assert type(pickle.loads(pickle.dumps(caught.value))) is gk.DriverError


SUBTLE = {
    "the first texel": output("({}) + float(gl_FragCoord.x + gl_FragCoord.y < 1.5)"),
    "the last row": output("({}) + float(gl_FragCoord.y > 6.0)"),
    "one lane": output("({}) + vec4(0.0, 0.0, 1.0, 0.0)"),
    "16-bit floats": output("({}) * 1.0005"),
}


@native
@pytest.mark.parametrize("name", SUBTLE)
def test_a_small_error_is_found(driver, alarms, name):
    with driver.open(SUBTLE[name]):
        np.testing.assert_array_equal(scaled(A, 3.0, shape=A.shape), A * 3 + np.arange(2053))
    assert alarms


@native
def test_a_lost_fault_is_found(driver):
    def lose(text):
        return re.sub(r"if \(.*\) discard;", "if (texel_1 >= texels_1) discard;", text)

    with driver.open(lose, plain_too=True), pytest.raises(gk.DriverError, match=r"\(36,\).*fails at line"):
        gather(A[0, :36], np.arange(37), shape=37)


@native
@pytest.mark.parametrize(
    ("right", "wrong"),
    [("greaterThanEqual(", "lessThan("), ("lessThan(", "equal("), ("discard;", "discard; discard;")],
    ids=["blamed on a thread", "blamed on no thread", "unexplained"],
)
def test_a_spurious_fault_is_not_raised(driver, alarms, right, wrong):
    where = integers(37, low=0, high=35)
    with driver.open(lambda text: text.replace(right, wrong)):
        np.testing.assert_array_equal(gather(A[0, :36], where, shape=37), A[0, where])
    assert alarms


@native
def test_a_true_fault_still_travels_and_passes_nothing(driver):
    with driver.open(lambda text: text if "gk_control.y" in text else ALWAYS(text)):
        failed = gather.launch(A[0, :36], np.arange(37), shape=37)
        with pytest.raises(IndexError):
            scaled(failed.reshape(1, 37), 2.0, shape=(1, 37))
        np.testing.assert_array_equal(gather(A[0, :37], np.arange(37), shape=37), A[0, :37])


@native
def test_a_fault_that_the_driver_cannot_place_is_still_an_error(driver):
    with driver.open(ALWAYS):
        with pytest.raises(gk.DeviceError, match="nonsense"):
            gather(A[0, :36], np.arange(37), shape=37)
        np.testing.assert_array_equal(gather(A[0, :37], np.arange(37), shape=37), A[0, :37])


@gk.pipeline
def twice(a):
    for _ in range(3):
        a = scaled.launch(a, 2.0, shape=a.shape)
    return a, ops.max(a)


@cuda.jit
def tally(keys, weights, totals, last):
    i = cuda.grid(1)
    cuda.atomic.add(totals, keys[i], weights[i])
    last[keys[i]] = i


def run_tally():
    keys, weights = integers(1009, low=0, high=52), quarters(1009)
    totals, last = np.zeros(53, np.float32), np.zeros(53, np.int32)
    tally[1009, 1](keys, weights, totals, last)
    np.testing.assert_array_equal(totals, np.bincount(keys, weights, 53))
    np.testing.assert_array_equal(last, [np.flatnonzero(keys == key)[-1] for key in range(53)])


def run_pipeline():
    for _ in range(2):
        result, peak = twice(A)
        np.testing.assert_array_equal(result, A * 8 + 7 * np.arange(2053))
        assert peak == result.max()


def run_ops():
    np.testing.assert_array_equal(ops.cumsum(A[0]).numpy(), np.cumsum(A[0]))


@pytest.mark.parametrize("driver", ["webgl1", "browser"], indirect=True)
@pytest.mark.parametrize("run", [run_pipeline, run_ops, run_tally])
def test_every_kind_of_launch_is_covered(driver, alarms, run, tmp_path, monkeypatch):
    with driver.open(ALWAYS):
        run()
    assert alarms
    monkeypatch.setenv("GLKERNEL_CACHE_DIR", str(tmp_path / "another driver"))
    with driver.open(ALWAYS, plain_too=True), pytest.raises(gk.DriverError):
        run()


@pytest.mark.parametrize("driver", ["webgl1", "browser"], indirect=True)
def test_points_that_land_in_the_wrong_place_give_way_to_sorting(driver, alarms):
    with driver.open(vertex=lambda text: text.replace("(texel + 0.5)", "(texel + vec2(1.5, 0.5))")):
        run_tally()
        run_tally()
    assert len(alarms) == 2 and all("in element" in alarm for alarm in alarms)


@native
def test_what_was_found_is_remembered_on_disk(driver):
    with driver.open(ALWAYS):
        scaled(A, 3.0, shape=A.shape)
        assert driver.examined == 2
        scaled(A[:5, :11], 1.0, shape=(5, 11))
    driver.examined = 0
    with driver.open(ALWAYS):
        np.testing.assert_array_equal(scaled(A, 3.0, shape=A.shape), A * 3 + np.arange(2053))
    assert driver.examined == 0


@native
def test_another_driver_is_examined_afresh(driver):
    for version in ("4.5 Mesa 1", "4.5 Mesa 2"):
        with driver.open() as device:
            object.__setattr__(device._runtime.executor.capabilities, "version", version)
            scaled(A, 3.0, shape=A.shape)
    assert driver.examined == 2


@native
@pytest.mark.parametrize("content", ["", "[]", '{"version": 2, "difference": null}', '{"version": 1}'])
def test_a_damaged_record_counts_as_missing(driver, content):
    with driver.open():
        scaled(A, 3.0, shape=A.shape)
    [record] = cache_folder("verified").iterdir()
    record.write_text(content)
    with driver.open():
        scaled(A, 3.0, shape=A.shape)
    assert driver.examined == 2 and json.loads(record.read_text()) == {"version": 1, "difference": None}


@native
def test_it_works_with_no_folder_to_write_to(driver, tmp_path):
    (tmp_path / "verified").write_text("a file is in the way")
    with driver.open(ALWAYS):
        for _ in range(2):
            np.testing.assert_array_equal(scaled(A, 3.0, shape=A.shape), A * 3 + np.arange(2053))
    assert driver.examined == 2


@native
def test_a_thread_too_slow_for_the_reference_is_tried_once_and_leaves_no_pass(driver, monkeypatch):
    @gk.kernel
    def count(n):
        total = 0.0
        for _ in range(n):
            total += 0.5
        return total

    monkeypatch.setattr(sampling._Allowance, "processor_seconds", lambda _: -1.0)
    with driver.open():
        for _ in range(2):
            assert count(1009, shape=1) == 504.5
    assert driver.examined == 1 and not cache_folder("verified").exists()


@native
def test_it_can_be_turned_off(driver, monkeypatch):
    monkeypatch.setenv("GLKERNEL_VERIFY", "0")
    with driver.open():
        scaled(A, 3.0, shape=A.shape)
    assert driver.examined == 0
    with driver.open(verify=True):
        scaled(A, 3.0, shape=A.shape)
    assert driver.examined == 1
    monkeypatch.setenv("GLKERNEL_VERIFY", "maybe")
    with pytest.raises(ValueError, match="GLKERNEL_VERIFY"):
        gk.Device()
    with pytest.raises(ValueError, match="verify"):
        gk.Device(verify="no")
