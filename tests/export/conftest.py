import itertools

import pytest
from support.pages import Page

import glkernel as gk

# The profile to export for, and the context that stands for a visitor's kind of device.
VISITORS = {
    "webgl1": ("webgl1", ""),
    "no-draw-buffers": ("webgl1", "hiding(/draw_buffers/)"),
    "no-extensions": ("webgl1", "hiding(/./)"),
    "minimal": ("webgl1-minimal", ""),
    "webgl2": ("webgl2", ""),
}
HIDING = """
const hiding = (pattern, kind = "webgl") => {
  const gl = document.createElement("canvas").getContext(kind);
  const getExtension = gl.getExtension.bind(gl);
  gl.getExtension = (name) => (pattern.test(name) ? null : getExtension(name));
  return gl;
};
"""
_numbers = itertools.count()


class Visit:
    """Exports kernels, and runs scripts in which each is ready to call under its own name."""

    def __init__(self, page, visitor):
        self.page = page
        self.profile, self.context = VISITORS[visitor]
        self._modules = {}

    def export(self, kernel, *examples, name=None, **options):
        file = f"module{next(_numbers)}"
        gk.export(kernel, self.page.folder / f"{file}.js", *examples, profile=self.profile, **options)
        self._modules[name or kernel.__name__] = file

    def run(self, body, **given):
        opening = "".join(
            f"const create_{name} = await load('{file}'), {name} = create_{name}({self.context});"
            for name, file in self._modules.items()
        )
        closing = "".join(f"{name}.dispose();" for name in self._modules)
        return self.page.run(f"{HIDING}{opening} try {{ {body} }} finally {{ {closing} }}", **given)


@pytest.fixture(scope="session")
def page(tmp_path_factory):
    opened = Page(tmp_path_factory.mktemp("site"))
    yield opened
    opened.close()


@pytest.fixture(params=VISITORS)
def any_visit(request, page):
    return Visit(page, request.param)


@pytest.fixture(params=["webgl1", "no-extensions", "webgl2"])
def each_visit(request, page):
    return Visit(page, request.param)


@pytest.fixture
def visit(page):
    return Visit(page, "webgl1")
