"""The shaders that a program draws, on a device whose limits are the same for every driver."""

import dataclasses
from pathlib import Path
from unittest import mock

import glkernel as gk

from .kernels import PROGRAMS

FOLDER = Path(__file__).parent / "glsl"
_DEVICES = {
    "webgl1": {"profile": "webgl1", "integers": "int"},
    "webgl1-float": {"profile": "webgl1", "integers": "float"},
    "minimal": {"profile": "webgl1-minimal"},
    "webgl2": {"profile": "webgl2"},
}


def shaders_of(name):
    kind, run = PROGRAMS[name]
    with gk.Device(**_DEVICES[kind], backend="gl", max_texture_size=4096, verify=False) as device:
        # No other test uses these limits, so no kernel has variants for them yet.
        limits = {} if kind == "minimal" else {"draw_buffers": 4, "texture_units": 16, "uniform_vectors": 221}
        driver = {"trusted": frozenset(), "skips_branches": False}
        device._runtime.target = dataclasses.replace(device._runtime.target, **driver, **limits)
        executor = device._runtime.executor
        with mock.patch.object(executor, "create_shader", wraps=executor.create_shader) as create:
            run()
    device.close()
    sources = [call.args[1] for call in create.call_args_list]
    return "\n".join(f"// Shader {n} of {name}, on {kind}\n{text}" for n, text in enumerate(sources, 1))
