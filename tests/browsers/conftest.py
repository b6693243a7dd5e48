import itertools

import pytest
from support.browsers import BROWSERS, open_page

import glkernel as gk

#: These browsers have all that each profile can use. Another route would be a fallback, hiding a fault.
ROUTES = {
    "webgl1": "float textures, int integers",
    "webgl1-minimal": "RGBA8, float integers",
    "webgl2": "float textures, int integers",
}
_numbers = itertools.count()
_modules = {}


class Visitor:
    """One browser, calling modules that were exported for one profile."""

    def __init__(self, page, profile):
        self._page, self._profile = page, profile
        self.largest_int = 2**24 if "float integers" in ROUTES[profile] else 2**31 - 1

    def call(self, kernel, *args, shape=None):
        """The results, or the error as a dict. A kernel is exported once, with its first call as the example."""
        key = kernel, self._profile
        if key not in _modules:
            name = f"module{next(_numbers)}"
            gk.export(kernel, self._page.folder / f"{name}.js", *args, shape=shape, profile=self._profile)
            _modules[key] = name
        route, results = self._page.run(
            """if (globalThis.held?.name !== name) {
                globalThis.held?.kernel.dispose();
                globalThis.held = null;
                globalThis.held = { name, kernel: (await load(name))() };
            }
            const { kernel } = globalThis.held;
            try {
                return [kernel.route, kernel(...args, ...(shape ? [{ shape }] : []))];
            } catch (error) {
                if (!error.kind) throw error;
                const { kind, line, thread, message } = error;
                return [kernel.route, { kind, line, thread, message }];
            }""",
            name=_modules[key],
            args=args,
            shape=shape,
        )
        assert route.removesuffix(", draw buffers") == ROUTES[self._profile]
        return tuple(results) if isinstance(results, list) else results


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    return tmp_path_factory.mktemp("modules")


@pytest.fixture(scope="module", params=BROWSERS)
def page(request, site):
    with open_page(request.param, site) as opened:
        yield opened


@pytest.fixture(params=ROUTES)
def visitor(request, page):
    return Visitor(page, request.param)
