"""Calls exported modules in a browser, and lets none of them fall back."""

import itertools
import json

import glkernel as gk

#: These browsers have all that each profile can use.
ROUTES = {
    "webgl1": "float textures, int integers",
    "webgl1-minimal": "RGBA8, float integers",
    "webgl2": "float textures, int integers",
}
_numbers = itertools.count()
_modules = {}

# A module that gets a known answer wrong makes an error, keeps it to itself, and tries its next shader.
_CALL = """
const made = [], Plain = Error;
const note = (...args) => made[made.push(Reflect.construct(...args)) - 1];
globalThis.Error = new Proxy(Plain, { construct: note });
let results;
try {
  if (globalThis.held?.name !== name) {
    globalThis.held?.kernel.dispose();
    globalThis.held = null;
    globalThis.held = { name, kernel: (await load(name))() };
  }
  results = held.kernel(...JSON.parse(spelled).map((text, i) => text ? Number(text) : args[i]), ...options);
} catch (error) {
  if (!made.includes(error) && error.name !== "RangeError") throw error;
  const { kind, line, thread, message } = error;
  results = { name: error.name, kind, line, thread, message };
} finally {
  globalThis.Error = Plain;
}
const objections = made.filter((error) => /DriverError|DeviceError/.test(error.name));
return [globalThis.held?.kernel.route, objections.map((error) => error.message), results];
"""


class FellBack(AssertionError):
    """The module found fault with the browser, or did not take its best route."""


class Visitor:
    """One browser, calling modules that are exported for one profile."""

    def __init__(self, page, profile):
        self.page, self.profile = page, profile
        self.integers = "float" if "float integers" in ROUTES[profile] else "int"
        self.largest_int = 2**24 if self.integers == "float" else 2**31 - 1

    def export(self, kernel, *examples, shape=None):
        path = self.page.folder / f"module{next(_numbers)}.js"
        gk.export(kernel, path, *examples, shape=shape, profile=self.profile)
        return path

    def run(self, module, *args, shape=None):
        """The results, or the error as a dict."""
        # JSON has no NaN or infinity.
        spelled = [json.dumps(arg) if isinstance(arg, float) else None for arg in args]
        route, objections, results = self.page.run(
            _CALL,
            name=module.stem,
            args=[None if text else arg for arg, text in zip(args, spelled, strict=True)],
            spelled=json.dumps(spelled),
            options=[{"shape": shape}] * (shape is not None),
        )
        if objections or (route and route.removesuffix(", draw buffers") != ROUTES[self.profile]):
            raise FellBack("\n".join([f"the route is {route}", *objections]))
        return tuple(results) if isinstance(results, list) else results


def call(visitor, kernel, *args, shape=None):
    """A kernel is exported once for each profile, with its first call as the example."""
    key = kernel, visitor.profile
    if key not in _modules:
        _modules[key] = visitor.export(kernel, *args, shape=shape)
    return visitor.run(_modules[key], *args, shape=shape)
