"""The browser backend beside a program's own event loop."""

import pytest
from support.scripts import run_script


@pytest.mark.browser
def test_the_backend_works_in_jupyters_event_loop(tmp_path):
    script = """
        import asyncio
        import glkernel as gk

        # Jupyter's choice on Windows, where such a loop cannot start a process.
        class Loop(asyncio.SelectorEventLoop):
            async def subprocess_exec(self, *args, **kwargs):
                raise NotImplementedError

        class Policy(asyncio.DefaultEventLoopPolicy):
            new_event_loop = Loop

        async def cell():
            with gk.Device(backend="browser"):
                print(gk.kernel(lambda: gk.thread.x * 2)(shape=3))

        asyncio.set_event_loop_policy(Policy())
        asyncio.run(cell())
    """
    assert run_script(tmp_path, script).stdout == "[0 2 4]\n"
