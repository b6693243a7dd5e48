import pytest


@pytest.fixture(params=["webgl1", "minimal"])
def unlike_device(request, open_device):
    """The two devices that differ in integers, storage and draw buffers, for tests with many shaders."""
    with open_device(request.param) as current:
        yield current
