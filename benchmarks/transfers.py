"""64 MB to the device and back, beside bare moderngl's direct calls on a texture that already exists."""

import numpy as np
from handwritten import context
from timing import Time, race, table

import glkernel as gk

SIDE = 2048


def run(options):
    values = np.random.default_rng(0).random(SIDE * SIDE * 4, np.float32)
    out, gl = np.empty_like(values), context()

    def up():
        array = gk.asarray(values)
        array.device.synchronize()
        return array

    def bare_up():
        with gl:
            texture.write(values)
            gl.finish()

    def bare_down():
        with gl:
            target.read_into(out, components=4, dtype="f4")

    resident = up()
    np.testing.assert_array_equal(resident.numpy(), values)
    with gl:
        texture = gl.texture((SIDE, SIDE), 4, dtype="f4")
        target = gl.framebuffer([texture])
    ours = {"Up": up, "Down": resident.numpy, "Down, with `out=`": lambda: resident.numpy(out=out)}
    return {
        "glkernel": race(ours, patience=0.5),
        "bare": race({"Up": bare_up, "Down": bare_down}, patience=0.5),
        "target": "≤ 7" if options.on_gpu else None,
    }


def report(results):
    lines = [
        [name, Time(*taken), Time(*results["bare"][name.partition(",")[0]]), results["target"]]
        for name, taken in results["glkernel"].items()
    ]
    return table(["64 MB", "glkernel", "Bare moderngl", "Target"], lines)
