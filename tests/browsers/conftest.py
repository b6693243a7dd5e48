import pytest
from support.browsers import BROWSERS, open_page

from .visitor import ROUTES, Visitor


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
