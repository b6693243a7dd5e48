"""The files that `gk.export` writes."""

import gzip
import json
import random
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.typescript import assert_type_checks

import glkernel as gk
from glkernel import thread
from glkernel._export.formulas import MergedFormula
from glkernel._export.module import script
from glkernel._ir.target.formula import Formula

ROOT = Path(__file__).parents[2]
VECTOR, MATRIX, IMAGE = np.zeros(3), np.zeros((3, 3)), np.zeros((3, 3, 4), np.uint8)


@gk.kernel
def saxpy(alpha, a, b):
    return alpha * a[thread.x] + b[thread.x]


@gk.kernel
def matmul(a, b):
    total = 0.0
    for k in range(a.shape[1]):
        total += a[thread.y, k] * b[k, thread.x]
    return total


@gk.kernel
def awkward(new, __proto__, options, π=0.5):
    """Ends a comment */ and a </script>, opens `${one}` <!-- \\ \u2028 globalThis.leaked = 1; //"""
    # A backslash joins lines in GLSL \
    assert π < 1.0, "*/ `${globalThis.leaked = 1}` </script> $& {value} \u2028 \"'"
    return [new[thread.y, thread.x, 0] / 255, __proto__[0] + options, π]


def plan_of(path):
    return json.loads(re.search(r"^const plan = (.*);$", path.read_text(), re.MULTILINE)[1])


@pytest.mark.parametrize("profile", ["webgl1", "webgl1-minimal", "webgl2"])
@pytest.mark.parametrize(
    ("kernel", "examples", "shape"), [(saxpy, (1.0, VECTOR, VECTOR), 3), (matmul, (MATRIX, MATRIX), (3, 3))]
)
def test_a_small_kernel_is_small_and_self_contained(tmp_path, kernel, examples, shape, profile):
    path = tmp_path / "new" / "kernel.js"
    gk.export(kernel, path, *examples, shape=shape, profile=profile)
    text = path.read_text()
    assert sorted(file.name for file in path.parent.iterdir()) == ["kernel.d.ts", "kernel.js"]
    assert len(gzip.compress(text.encode(), 6)) < 24_800
    assert not re.search(r"\b(import|require|fetch|eval)\s*[({\"']", text)
    assert str(Path(__file__).parent) not in text
    assert plan_of(path)["version"] == 4


def test_a_mangled_name_is_known_only_within_the_runtime():
    """One that Python writes, or that a user or another module reads, must keep its spelling."""
    sources = ROOT / "glkernel/_js"
    listed = json.loads((sources / "bundles/private_names.json").read_text())
    private = {name for line in listed.values() for name in line.split()}

    @gk.pipeline
    def twice(a):
        return matmul.launch(a, np.ones((3, 3), np.float32), shape=a.shape)

    module = gk.Module("webgl1-minimal")
    module.add(twice, MATRIX)
    module.add(awkward, IMAGE, (1.0, 2), 1.0, shape=(1, 1))
    written = set(re.findall(r'"(\w+)":', script(module).partition("const plan = ")[2]))
    declared = set(re.findall(r"(?m)^ +(?:readonly )?(\w+)\??[:(]", (sources / "types.d.ts").read_text()))
    # What a module reads of an array that a module of any other version made.
    lent = set("gl lanes rowTexels texels retain release status settled causes error parts".split())
    lent |= set("texture handle framebuffer width height float type".split())
    assert {"commands", "base64", "preset"} <= written
    assert {"onerror", "readAsync", "thread"} <= declared
    assert not private & (written | declared | lent)
    assert ".throwIfBroken" not in (sources / "bundles/module.js").read_text()


def test_a_tiny_example_gives_the_shaders_of_a_large_one(tmp_path):
    large = np.zeros((512, 512))
    gk.export(matmul, tmp_path / "tiny.js", np.zeros((1, 2)), np.zeros((1, 1)), shape=(3, 3))
    gk.export(matmul, tmp_path / "large.js", large, large, shape=large.shape)
    assert "gl_FragData[3]" in str(plan_of(tmp_path / "tiny.js")["shaders"])
    assert plan_of(tmp_path / "tiny.js")["shaders"] == plan_of(tmp_path / "large.js")["shaders"]


def test_a_plan_of_another_version_is_refused(page):
    path = page.folder / "future.js"
    gk.export(saxpy, path, 1.0, VECTOR, VECTOR, shape=3)
    path.write_text(path.read_text().replace('"version":4,', '"version":5,'))
    assert "version 5" in page.run("return thrown(await load('future'));")["message"]


def test_the_users_words_stay_text(page):
    path = page.folder / "awkward.js"
    gk.export(awkward, path, IMAGE, (1.0, 2), 1.0, shape=(1, 1))
    assert not re.search("</script|<!--", path.read_text())
    result, error, leaked = page.run("""
        const kernel = (await load("awkward"))();
        const call = (last) => kernel(new ImageData(1, 1), [1, 2], 4, last, { shape: [1, 1] });
        return [call(), thrown(() => call(2)), "leaked" in globalThis];
    """)
    assert_array_equal(result, [[[0, 5, 0.5]]])
    assert "*/ `${globalThis.leaked = 1}` </script> $& {value} \u2028 \"'" in error["message"]
    assert not leaked


def test_the_declarations_accept_right_calls_only(tmp_path):
    @gk.pipeline
    def both(a):
        return saxpy.launch(1.0, a, a, shape=len(a)), a

    gk.export(saxpy, tmp_path / "saxpy.js", 1.0, VECTOR, VECTOR, shape=3)
    gk.export(awkward, tmp_path / "awkward.js", IMAGE, (1.0, 2), 1.0, shape=(1, 1))
    gk.export(both, tmp_path / "both.mjs", np.int32([1]))
    (tmp_path / "use.ts").write_text("""
        import createAwkward from "./awkward.js";
        import createBoth from "./both.mjs";
        import createSaxpy, { type KernelError } from "./saxpy.js";

        const saxpy = createSaxpy(), awkward = createAwkward(saxpy.gl), both = createBoth();
        const [floats, ints] = both.launch([1, 2]);
        const data: Float32Array = saxpy(2, floats, { data: [1, 2], shape: [2] }, { shape: 2 }).data;
        const whole: Int32Array = ints.read().data;
        awkward.draw(document.createElement("video"), [1, 2], 3);
        awkward(new ImageData(1, 1), [1, 2], 3, 0.5, { shape: [1, 1] });
        try { saxpy.dispose(); } catch (error) { (error as KernelError).thread[0].toFixed(); }
        // @ts-expect-error
        saxpy(2, ints, floats, { shape: 2 });
        // @ts-expect-error
        saxpy(2, floats, floats);
        // @ts-expect-error
        saxpy.draw(2, floats, floats, { shape: 2 });
        // @ts-expect-error
        awkward(new ImageData(1, 1), [1], 3, { shape: [1, 1] });
    """)
    assert_type_checks(tmp_path / "use.ts")


def test_formulas_mean_the_same_in_javascript(page):
    rng = random.Random(7)
    edges = [0, 1, 2, 3, 7, 16, 17, 2**31, 2**53 + 1, 4**30, 4**30 + 1]
    steps = [(op, 0, 1) for op in ("add", "sub", "mul", "min", "max", "le", "floordiv_or_zero")]
    steps += [
        ("const", 2, 0),
        ("root2", 0, len(steps) + 2),
        ("const", 2**60 + 1, 0),
        ("add", 3, len(steps) + 4),
    ]
    at = len(steps) + 2
    steps += [("const", -1, 0), ("mul", 1, at), ("add", at + 1, 0), ("const", 0, 0), ("le", at + 2, at + 3)]
    formula = Formula(2, tuple(steps))
    slots = range(2, 2 + len(steps))
    merged = MergedFormula([(formula, slots)])
    calls = [[rng.choice(edges) * rng.choice([1, -1]) for _ in range(2)] for _ in range(400)]
    (page.folder / "formula.js").write_text((ROOT / "glkernel/_js/formula.js").read_text())
    results = page.run(
        """const { evaluate } = await import("./formula.js");
        return calls.map((call) => slots.map(evaluate(formula, call.map(BigInt))).map(String));""",
        formula=merged.to_json(),
        slots=list(map(merged.expressions_of(formula), slots)),
        calls=[list(map(str, call)) for call in calls],
    )
    assert results == [[str(int(value)) for value in formula.evaluate(call)[2:]] for call in calls]


def test_a_kernel_beyond_the_minimal_limits(visit, tmp_path):
    @gk.kernel
    def nine(a, b, c, d, e, f, g, h, i):
        return a[0] + b[0] + c[0] + d[0] + e[0] + f[0] + g[0] + h[0] + i[0]

    with pytest.raises(gk.LimitError, match="9 texture units"):
        gk.export(nine, tmp_path / "nine.js", *[VECTOR] * 9, shape=1, profile="webgl1-minimal")
    assert not list(tmp_path.iterdir())
    with pytest.warns(UserWarning, match="weakest.*9 texture units"):
        visit.export(nine, *[VECTOR] * 9, shape=1)
    result, error = visit.run("""
        const gl = hiding(/./), getParameter = gl.getParameter.bind(gl);
        gl.getParameter = (name) => (name === gl.MAX_TEXTURE_IMAGE_UNITS ? 8 : getParameter(name));
        return [create_nine(hiding(/./))(...Array(9).fill([2]), { shape: 1 }), thrown(() => create_nine(gl))];
    """)
    assert_array_equal(result, [18])
    assert (error["name"], "texture_units" in error["message"]) == ("DeviceError", True)


@pytest.mark.parametrize(
    ("what", "name", "options", "error", "words"),
    [
        (gk.kernel(saxpy, shape=lambda a: 1), "k.js", {}, TypeError, "shape option of saxpy"),
        (saxpy, "k.py", {"shape": 1}, ValueError, "end in .js"),
        (saxpy, "k.js", {"shape": 1, "profile": "webgl3"}, ValueError, "webgl1-minimal"),
        (matmul, "k.js", {"shape": (1, 1)}, TypeError, "too many"),
        (print, "k.js", {"shape": 1}, TypeError, "@gk.kernel"),
    ],
)
def test_mistakes_write_nothing(tmp_path, what, name, options, error, words):
    with pytest.raises(error, match=words):
        gk.export(what, tmp_path / name, 1.0, VECTOR, VECTOR, **options)
    assert not list(tmp_path.iterdir())
