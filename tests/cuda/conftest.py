import pytest

from tests.cuda.verifying import verified_draws


@pytest.fixture(autouse=True)
def every_draw_is_verified():
    with verified_draws():
        yield
