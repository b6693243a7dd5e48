"""An exported module throws, and never returns zeros in place of an error."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.oracle import line_of

import glkernel as gk
from glkernel import thread

FLOATS, INTS = np.arange(5, dtype=np.float32), np.arange(5, dtype=np.int32)


@gk.kernel
def gather(a, order):
    return a[order[thread.x]]


@gk.kernel
def double(a):
    return 2 * a[thread.x]


def test_one_stray_index_among_many(any_visit):
    any_visit.export(gather, FLOATS, INTS, shape=5)
    error, after = any_visit.run("""
        const order = new Int32Array(100003);
        order[77777] = -6;
        const error = thrown(() => gather([1, 2, 3, 4, 5], order, { shape: 100003 }));
        return [error, gather([7], [-1], { shape: 1 })];
    """)
    assert (error["name"], error["kind"], error["thread"]) == ("KernelError", "index", [77777])
    assert (error["file"], error["line"]) == ("test_errors.py", line_of(gather, "return"))
    assert "-6" in error["message"]
    assert "a[order[thread.x]]" in error["message"]
    assert_array_equal(after, [7])


def test_an_input_shorter_than_the_launch(each_visit):
    each_visit.export(double, FLOATS, shape=5)
    error = each_visit.run("return thrown(() => double([1, 2, 3, 4, 5], { shape: 6 }));")
    assert (error["kind"], error["thread"]) == ("index", [5])


def test_braces_in_a_message_stay_text(visit):
    @gk.kernel
    def braces(a, n):
        assert n, "wanted {first}, {value} and {{second}} in {0} }{"
        return a[thread.x]

    visit.export(braces, FLOATS, 1, shape=5)
    text, filled = visit.run("return [0, 1].map((n) => thrown(() => braces([1, 2], n, { shape: 3 })));")
    assert text["message"].splitlines()[0].endswith("wanted {first}, {value} and {{second}} in {0} }{")
    assert filled["message"].startswith("index 2 is out of bounds for axis 0 of 'a' with size 2")


def test_a_fault_follows_the_results_computed_from_it(each_visit):
    each_visit.export(gather, FLOATS, INTS, shape=5)
    each_visit.export(double, FLOATS, shape=5)
    *errors, unrelated = each_visit.run("""
        const good = gather.launch([1, 2], [1, 0], { shape: 2 });
        const bad = gather.launch([1, 2], [0, 2], { shape: 2 });
        let x = bad;
        for (let i = 0; i < 40; i++) x = gather.launch(x, [0, 0], { shape: 2 });
        const unrelated = good.read();
        const actions = [x.read, x.read, bad.read, () => double(bad, { shape: 2 })];
        return [...actions.map(thrown), unrelated];
    """)
    assert [error["thread"] for error in errors] == [[1]] * 4
    assert_array_equal(unrelated, [2, 1])


def test_division_by_zero_and_assertions(each_visit):
    @gk.kernel
    def share(a, limit):
        assert a[thread.y, thread.x] < limit, "too large"
        return 100 // a[thread.y, thread.x]

    each_visit.export(share, INTS[None], 1, shape=(1, 5))
    division, assertion = each_visit.run("""
        const a = { data: [1, 2, 3, 4, 0, 6], shape: [2, 3] };
        return [9, 3].map((limit) => thrown(() => share(a, limit, { shape: a.shape })));
    """)
    assert (division["kind"], division["thread"]) == ("zero_division", [1, 1])
    assert (assertion["kind"], assertion["thread"]) == ("assertion", [0, 2])
    assert "too large" in assertion["message"]


def test_large_integers_are_exact_or_refused(any_visit, request):
    any_visit.export(double, INTS, shape=5)
    if request.node.callspec.id in ("no-extensions", "minimal"):
        error = any_visit.run("return thrown(() => double([1, 12568701], { shape: 2 }));")
        assert (error["kind"], error["thread"]) == ("overflow", [1])
    else:
        assert_array_equal(any_visit.run("return double([1, 987654321], { shape: 2 });"), [2, 1975308642])


@pytest.mark.parametrize("first_endless", [0, 70001])
def test_an_endless_loop_throws(visit, first_endless):
    @gk.kernel(max_iterations=1 << 20)
    def spin(start):
        x = 1.0 if thread.x >= start else 0.0
        while x > 0.5:
            x = x * 0.5 + 0.5
        return x

    visit.export(spin, 0, shape=1)
    error = visit.run("return thrown(() => spin(start, { shape: 300007 }));", start=first_endless)
    assert (error["name"], error["thread"]) == ("LoopLimitError", [first_endless])
    assert error["line"] == line_of(spin, "while")


def test_wrong_arguments(visit):
    visit.export(gather, FLOATS, INTS, shape=5)
    cases = {
        "gather([1], [0])": "TypeError: the last argument must be { shape }",
        "gather([1], { shape: 1 })": "TypeError: argument order is missing",
        "gather([1], [0], 3, { shape: 1 })": "TypeError: expected 2 .* but got 3",
        "gather([1], [0], { shape: [1, 1] })": "TypeError: shape must be 1 whole",
        "gather([1], [0], { shape: -1 })": "TypeError: shape must be",
        "gather([1], [0], { shape: 0.5 })": "TypeError: shape must be",
        "gather([1], [0], { shape: 1e9 })": "LimitError: .* needs 250000000 texels",
        "gather([1], [0], { shape: 2 ** 40 })": "TypeError: shape must be",
        "gather(1, [0], { shape: 1 })": "TypeError: a must be { data, shape }",
        "gather(null, [0], { shape: 1 })": "TypeError: a must be { data, shape }",
        "gather({ data: [1, 2], shape: [3] }, [0], { shape: 1 })": "RangeError: a has 2 elements",
        "gather({ data: [1, 2], shape: [2, 1] }, [0], { shape: 1 })": "TypeError: the shape of a",
        "gather([[1], [2]], [0], { shape: 1 })": "TypeError: a must hold numbers",
        "gather(['1'], [0], { shape: 1 })": "TypeError: a must hold numbers, not string",
        "gather([1], [0.5], { shape: 1 })": "TypeError: order was exported as int32, but holds 0.5",
        "gather([1], Uint32Array.of(2 ** 31), { shape: 1 })": "RangeError: order holds 2147483648",
        "gather([1], gather.launch([0], [0], { shape: 1 }), { shape: 1 })": "TypeError: order must be int32",
        "gather.draw([1], [0], { shape: 1 })": "TypeError: draw needs",
        "create_gather('canvas')": "TypeError: create takes",
        "{ let x = gather.launch([], [], { shape: 0 }); x.dispose(); x.read(); }": "TypeError: .*disposed",
    }
    calls = ", ".join(f"thrown(() => {call})" for call in cases)
    *errors, after = visit.run(f"return [{calls}, gather([3, 4], [1], {{ shape: 1 }})];")
    for (call, pattern), error in zip(cases.items(), errors, strict=True):
        assert re.match(pattern, f"{error['name']}: {error['message']}"), (call, error)
    assert_array_equal(after, [4])


def test_after_a_restored_context_kernels_work_and_old_handles_throw(each_visit):
    each_visit.export(double, FLOATS, shape=5)
    *errors, heard, again, other = each_visit.run(
        """
        const { gl, canvas } = double, x = double.launch([1], { shape: 1 }), heard = [];
        const listening = create_double(gl, { onerror: (error) => heard.push([error.name, error.lost]) });
        const control = Object.getPrototypeOf(gl).getExtension.call(gl, "WEBGL_lose_context");
        const event = (name) => new Promise((resolve) => canvas.addEventListener(name, (happened) => {
            if (shared) happened.preventDefault();
            setTimeout(resolve);
        }));
        const interrupted = double.run([1], { shape: 1 }).catch((error) => thrown(() => { throw error; }));
        control.loseContext();
        const calls = [double, double.launch].map((call) => () => call([1], { shape: 1 }));
        const errors = [x.read, ...calls].map(thrown);
        await event("webglcontextlost");
        control.restoreContext();
        await event("webglcontextrestored");
        errors.push(await interrupted, thrown(x.read), thrown(() => double(x, { shape: 1 })));
        x.dispose();
        return [...errors, heard, double([4], { shape: 1 }), await listening.run([5], { shape: 1 })];
    """,
        shared=bool(each_visit.context),
    )
    assert [(e["name"], e["lost"], "lost" in e["message"]) for e in errors] == [
        ("DeviceError", True, True)
    ] * 6
    assert heard == [["DeviceError", True]]
    assert_array_equal([again, other], [[8], [10]])


def test_a_context_that_reads_zeros_before_it_admits_the_loss(visit):
    visit.export(double, FLOATS, shape=5)
    error = visit.run("double.gl.readPixels = () => {}; return thrown(() => double([1], { shape: 1 }));")
    assert (error["name"], "lost" in error["message"]) == ("DeviceError", True)


def test_a_device_without_highp_is_refused(visit):
    visit.export(double, FLOATS, shape=5)
    error = visit.run("""
        const gl = hiding(/./);
        gl.getShaderPrecisionFormat = () => ({ precision: 0, rangeMin: 0, rangeMax: 0 });
        return thrown(() => create_double(gl));
    """)
    assert (error["name"], "highp" in error["message"]) == ("DeviceError", True)


def test_dispose_frees_everything(each_visit):
    each_visit.export(gather, FLOATS, INTS, shape=5)
    made, alive, error = each_visit.run("""
        const { gl } = gather, made = [];
        for (const kind of ["Texture", "Program", "Shader", "Buffer", "Framebuffer"]) {
            const create = gl["create" + kind].bind(gl);
            gl["create" + kind] = (...args) => made[made.push([kind, create(...args)]) - 1][1];
        }
        const kernel = create_gather(gl), x = kernel.launch([1], [0], { shape: 1 });
        thrown(() => kernel(x, [1], { shape: 1 }));
        kernel.dispose();
        return [made.length, made.filter(([kind, object]) => gl["is" + kind](object)).length, thrown(x.read)];
    """)
    assert made > 10
    assert alive == 0
    assert (error["name"], "dispose" in error["message"]) == ("DeviceError", True)


def test_disposed_kernels_do_not_crowd_out_a_live_one(visit):
    visit.export(double, FLOATS, shape=5)
    result = visit.run("""
        const disposed = [];
        for (let i = 0; i < 20; i++) disposed[disposed.push(create_double()) - 1].dispose();
        return double([4], { shape: 1 });
    """)
    assert_array_equal(result, [8])
