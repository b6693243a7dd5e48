"""A module in a web project's tools: Node, for rendering on a server, TypeScript and Vite."""

import json
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support.scripts import ROOT
from support.typescript import assert_type_checks

import glkernel as gk
from glkernel import thread

APP = """
import create, { type Handle, type KernelError } from "./filters.js";

export default async function main(gl?: WebGLRenderingContext) {
  const faults: KernelError[] = [];
  const { fade, twice, dispose } = create(gl, {
    onerror: (error) => error.name === "DeviceError" ? console.log(error.lost) : faults.push(error),
  });
  const image = { data: [10, 20, 30], shape: [1, 1, 3] };
  const faded: Handle<"float32"> = await fade.launchAsync(image, 2, { shape: [1, 1] });
  const texture: WebGLTexture = faded.texture();
  twice.draw({ texture, shape: [1, 1] });
  const data: Float32Array = (await twice.run({ texture, shape: [1, 1] })).data;
  const results = [await faded.readAsync(), { data, shape: [1, 1, 3] }];
  dispose();
  return results;
}

export function mistakes({ fade, twice, ...rest }: ReturnType<typeof create>) {
  // @ts-expect-error
  fade.run({ data: [1], shape: [1, 1, 1] }, { shape: [1, 1] });
  // @ts-expect-error
  twice.run({ texture: {} });
  // @ts-expect-error
  rest.blur;
}
"""


@gk.kernel
def fade(image, by):
    return image[thread.y, thread.x, :3] / by


@gk.pipeline
def twice(image):
    return fade.launch(fade.launch(image, 2.0, shape=image.shape[:2]), 2.0, shape=image.shape[:2])


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder, image = tmp_path_factory.mktemp("project"), np.zeros((5, 7, 3), np.float32)
    module = gk.Module()
    module.add(fade, image, 2.0, shape=(5, 7))
    module.add(twice, image)
    module.save(folder / "filters.js")
    (folder / "package.json").write_text('{ "type": "module" }')
    (folder / "app.ts").write_text(APP)
    return folder


def node(folder, *arguments):
    done = subprocess.run(["node", *arguments], cwd=folder, capture_output=True, text=True, timeout=120)
    assert (done.stderr, done.returncode) == ("", 0)
    return done.stdout


def test_it_imports_under_node_and_create_says_why_it_cannot_run(project):
    script = """import create from "./filters.js";
    try { create(); } catch ({ name, message }) { console.log(JSON.stringify([name, message])); }"""
    name, message = json.loads(node(project, "--input-type=module", "--eval", script))
    assert name == "DeviceError"
    assert "no WebGL outside a browser" in message


def test_the_declarations_are_strict(project):
    assert_type_checks(project / "app.ts")


def test_what_vite_builds_runs(project, page):
    (project / "index.html").write_text('<script type="module" src="./main.ts"></script>')
    (project / "main.ts").write_text('import main from "./app"; Object.assign(globalThis, { built: main });')
    node(project, ROOT / "node_modules/vite/bin/vite.js", "build", "--logLevel", "warn")
    [bundle] = (project / "dist/assets").glob("*.js")
    (page.folder / "built.js").write_bytes(bundle.read_bytes())
    faded, again = page.run("await load('built'); return built();")
    assert_array_equal(faded, [[[5, 10, 15]]])
    assert_array_equal(again, faded / 4)
