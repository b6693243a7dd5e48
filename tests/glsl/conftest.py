"""The forms of the shader library, each on a device that can run it."""

import pytest
from support.fast_math import FastMathRig
from support.shader_library import Rig

from glkernel._ir.target.profile import Target

#: Name, then the device (None for a fast-math compiler) and how the library is built for it.
FORMS = {
    "portable": ("webgl1", {"portable": True, "as_it_stands": True}),
    "rough": ("webgl1", {"portable": True, "rough": True}),
    "webgl1": ("webgl1", {}),
    "webgl2": ("webgl2", {}),
    "browser-portable": ("browser-webgl1", {"portable": True}),
    "browser-webgl1": ("browser-webgl1", {}),
    "browser-webgl2": ("browser-webgl2", {}),
    "browser-fast-math": (None, {"rough": True}),
}
#: Those with the driver's own float64.
DESKTOP_FORMS = {
    "opengl": ("opengl", {}),
    "opengl-portable": ("opengl", {"portable": True}),
    "opengl-no-int64": ("opengl-no-int64", {}),
}


@pytest.fixture(scope="session")
def open_rig(open_device):
    rigs = {}

    def opened(name):
        if name not in rigs:
            device, options = (FORMS | DESKTOP_FORMS)[name]
            rigs[name] = Rig(open_device(device), **options) if device else FastMathRig(Target(), **options)
        return rigs[name]

    yield opened
    for rig in rigs.values():
        rig.close()


@pytest.fixture(params=FORMS)
def rig(request, open_rig):
    return open_rig(request.param)


@pytest.fixture(params=[name for name in FORMS if name != "browser-webgl1"])
def maths_rig(request, open_rig):
    return open_rig(request.param)


@pytest.fixture(params=["portable", "rough", "browser-portable", "browser-fast-math"])
def float_integer_rig(request, open_rig):
    return open_rig(request.param)
