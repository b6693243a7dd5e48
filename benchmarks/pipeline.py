"""The cost of one step of a recorded pipeline, beside a bare moderngl draw of the same shader.

python benchmarks/pipeline.py
"""

import moderngl
import numpy as np
from timing import race, table

import glkernel as gk
from glkernel import thread
from glkernel._runtime import binding, desktop


@gk.kernel
def step(u, rate):
    y, x = thread.index
    if y == 0 or x == 0 or y == u.shape[0] - 1 or x == u.shape[1] - 1:
        return u[y, x]
    return u[y, x] + rate * (u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1] - 4 * u[y, x])


def launches(u, rate, steps):
    for _ in range(steps):
        u = step.launch(u, rate, shape=u.shape)
    return u


class Bare:
    """Two textures and a loop of draws, with the uniforms set once and nothing checked."""

    def __init__(self, gl, u, rate):
        launcher, arguments, _ = step._prepare((u, rate), {}, u.shape)
        launch = launcher.plan(u.device._runtime, [u._resident.placement], arguments.scalars, u.shape)
        (only,) = launch.steps
        program = gl.program(
            desktop.vertex_source(launch.program.vertex), desktop.fragment_source(only.source.fragment)
        )
        special = np.float32([1, 0, np.inf, np.nan]).tobytes()
        for name, data in ("gk_floats", only.floats([rate])), ("gk_ints", only.ints), ("gk_special", special):
            if uniform := program.get(name, None):
                uniform.write(data[: uniform.array_length * uniform.element_size])
        corners = gl.buffer(np.float32([-1, -1, 3, -1, -1, 3]))
        self.gl, self.vertices = gl, gl.vertex_array(program, [(corners, "2f", "gk_corner")])
        self.textures = [gl.texture(launch.results[0].size[:2], 4, u.numpy(), dtype="f4") for _ in range(2)]
        for texture in self.textures:
            texture.filter = moderngl.NEAREST, moderngl.NEAREST
            texture.repeat_x = texture.repeat_y = False
        self.targets = [gl.framebuffer(texture) for texture in self.textures[::-1]]

    def run(self, steps):
        for index in range(steps):
            self.targets[index & 1].use()
            self.textures[index & 1].use(0)
            self.vertices.render()
        self.gl.finish()

    def read(self):
        return np.frombuffer(self.textures[0].read(), np.float32)


def measure(gl, side, steps):
    u = gk.asarray(np.random.default_rng(0).random((side, side)))
    recorded = gk.pipeline(lambda u, rate: launches(u, rate, steps))
    bare = Bare(gl, u, 0.2)
    bare.run(steps)
    np.testing.assert_array_equal(recorded(u, 0.2).ravel(), bare.read())
    times = race(
        {
            "bare": lambda: bare.run(steps),
            "pipeline": lambda: (recorded.launch(u, 0.2), u.device.synchronize()),
            "launches": lambda: (launches(u, 0.2, steps), u.device.synchronize()),
        },
        repeats=15,
        patience=4,
    )
    each = {name: time.median / steps * 1e6 for name, time in times.items()}
    ratios = [f"{each[name]:.1f} ({each[name] / each['bare']:.2f}×)" for name in ("pipeline", "launches")]
    return [f"{side} x {side}", steps, f"{each['bare']:.1f}", *ratios]


def main():
    adapter = gk.adapters()[0]
    settings = {"backend": "egl", "device_index": adapter.index} if binding.USES_EGL else {}
    gl = moderngl.create_context(standalone=True, **settings)
    with gk.Device("webgl1", backend="gl", adapter=adapter):
        rows = [measure(gl, side, steps) for side, steps in ((64, 1000), (256, 1000), (1024, 100))]
    print(f"Microseconds for each step, on {adapter.renderer}\n")
    print(table(["Field", "Steps", "Bare draw", "Pipeline", "Loop of launches"], rows))


if __name__ == "__main__":
    main()
