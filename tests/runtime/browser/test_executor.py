"""The browser executor on its own, with hand-written shaders."""

import asyncio
import re
import subprocess
import sys
import textwrap
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.scripts import run_script
from support.webgl import link_all

from glkernel._common.errors import DeviceError
from glkernel._ir.target.profile import PROFILES
from glkernel._runtime.browser import BrowserExecutor
from glkernel._runtime.browser.chromium import shared_chromium
from glkernel._runtime.executor import Draw

VERTEX = "attribute vec2 gk_corner; void main() { gl_Position = vec4(gk_corner, 0.0, 1.0); }"
HEADER = "precision highp float; precision highp int; precision highp sampler2D;\n"
COPY_EXCEPT = f"""{HEADER} uniform sampler2D a; uniform vec4 gk_floats[1];
void main() {{
    vec2 at = gl_FragCoord.xy;
    if (floor(at) == gk_floats[0].zw) discard;
    gl_FragColor = texture2D(a, at / gk_floats[0].xy);
}}"""
DTYPES = {"rgba8": np.uint8, "rgba32f": np.float32}


@pytest.fixture(scope="module")
def executor():
    opened = BrowserExecutor(PROFILES["webgl1"])
    yield opened
    opened.close()


def upload(executor, data):
    height, width, _ = data.shape
    texture = executor.create_texture(width, height, "rgba8" if data.dtype == np.uint8 else "rgba32f")
    executor.write(texture, (0, 0, width, height), data)
    return texture


def download(executor, texture, like):
    out = np.empty_like(like)
    executor.read(texture, (0, 0, like.shape[1], like.shape[0]), out)
    return out


def copy(executor, data, skip=(-1, -1), **options):
    height, width, _ = data.shape
    target = upload(executor, np.zeros_like(data))
    floats = np.float32([width, height, *skip]).tobytes()
    shader = executor.create_shader(VERTEX, COPY_EXCEPT)
    query = executor.draw(Draw(shader, [("a", upload(executor, data))], [target], floats, **options))
    executor.delete_shader(shader)
    return target, query


def noise(width, height, dtype):
    return np.random.default_rng(0).uniform(1, 255, (height, width, 4)).astype(dtype)


@pytest.mark.parametrize("dtype", DTYPES.values())
@pytest.mark.parametrize("size", [(1, 1), (3, 5), (2053, 131)])
def test_texels_survive_the_trip(executor, size, dtype):
    data = noise(*size, dtype)
    target, _ = copy(executor, data)
    np.testing.assert_array_equal(download(executor, target, data), data)


@pytest.mark.parametrize("dtype", DTYPES.values())
def test_a_checked_draw_notices_one_missing_texel(executor, dtype):
    data = noise(2053, 67, dtype)
    texels = 2053 * 66 + 7
    cases = {(-1, -1): True, (0, 0): False, (2052, 65): False, (6, 66): False, (7, 66): True}
    queries = [copy(executor, data, skip, texels=texels)[1] for skip in cases]
    assert [executor.complete(query) for query in queries] == list(cases.values())


def test_a_checked_draw_answers_for_its_rect_alone(executor):
    data = noise(13, 11, np.uint8)
    target, outside = copy(executor, data, (5, 2), texels=143, rect=(0, 3, 13, 4))
    assert executor.complete(outside)
    expected = np.zeros_like(data)
    expected[3:7] = data[3:7]
    np.testing.assert_array_equal(download(executor, target, data), expected)
    assert not executor.complete(copy(executor, data, (5, 6), texels=143, rect=(0, 3, 13, 4))[1])


@pytest.mark.parametrize("dtype", DTYPES.values())
def test_results_that_look_like_the_sentinels_are_no_faults(executor, dtype):
    data = noise(13, 11, dtype)
    target, query = copy(executor, data, (0, 0), texels=143)
    first = download(executor, target, data)[0, 0]
    assert not executor.complete(query)
    second = download(executor, target, data)[0, 0]
    assert not np.array_equal(first, second)

    data[::2, ::3], data[1::2, 1::3] = first, second
    target, query = copy(executor, data, texels=143)
    assert executor.complete(query)
    np.testing.assert_array_equal(download(executor, target, data), data)
    assert not executor.complete(copy(executor, data, (11, 9), texels=143)[1])


def test_a_run_of_draws_remembers_a_fault_that_was_drawn_over(executor):
    data = noise(13, 11, np.uint8)
    shader = executor.create_shader(VERTEX, COPY_EXCEPT)
    samplers, targets = [("a", upload(executor, data))], [upload(executor, data)]
    good, bad = (
        Draw(shader, samplers, targets, np.float32([13, 11, x, 3]).tobytes(), texels=143) for x in (-1, 5)
    )
    queries = [executor.draw_all(run) for run in ([good, good], [good, bad, good], [good])]
    executor.delete_texture(targets[0])
    assert [executor.complete(query) for query in queries] == [True, False, True]


@pytest.mark.parametrize(("blend", "combine"), [("add", np.add), ("min", np.minimum), ("max", np.maximum)])
def test_points_scatter_and_blend(executor, blend, combine):
    rng = np.random.default_rng(1)
    items = np.zeros((1, 1511, 4), np.float32)
    items[0, :, 0], items[0, :, 1] = rng.integers(0, 7, 1511), rng.integers(-999, 999, 1511)
    shader = executor.create_shader(
        """attribute float gk_point; uniform highp sampler2D items; varying float value;
        void main() {
            vec4 item = texture2D(items, vec2((gk_point + 0.5) / 1511.0, 0.5));
            value = item.y;
            gl_Position = vec4((item.x + 0.5) / 3.5 - 1.0, 0.0, 0.0, 1.0);
            gl_PointSize = 1.0;
        }""",
        HEADER + "varying float value; void main() { gl_FragColor = vec4(value); }",
    )
    expected = np.zeros((1, 7, 4), np.float32)
    bins = upload(executor, expected)
    executor.draw(Draw(shader, [("items", upload(executor, items))], [bins], points=1511, blend=blend))
    combine.at(expected[0], items[0, :, 0].astype(int), items[0, :, 1:2])
    np.testing.assert_array_equal(download(executor, bins, expected), expected)


def test_the_minimal_profile_enables_no_extension():
    minimal = BrowserExecutor(PROFILES["webgl1-minimal"])
    found = minimal.capabilities
    assert (found.float_textures, found.draw_buffers, found.texture_units) == (False, 1, 8)
    with pytest.raises(DeviceError, match="GL_EXT_draw_buffers"):
        minimal.create_shader(VERTEX, "#extension GL_EXT_draw_buffers : require\nvoid main() {}")
    with pytest.raises(DeviceError, match="could not allocate"):
        minimal.create_texture(1024, 1024, "rgba32f")
    minimal.close()
    with pytest.raises(DeviceError, match="closed"):
        minimal.finish()


def test_a_refused_texture_leaves_the_device_usable(executor):
    data = noise(3, 5, np.float32)
    texture = upload(executor, data)
    with pytest.raises(DeviceError, match="could not allocate"):
        executor.create_texture(executor.capabilities.max_texture_size + 1, 1, "rgba8")
    np.testing.assert_array_equal(download(executor, texture, data), data)


def test_a_queued_command_that_failed_spoils_every_later_read():
    executor = BrowserExecutor(PROFILES["webgl1"])
    data = noise(3, 5, np.uint8)
    texture = upload(executor, data)
    executor.write(texture, (1, 1, 3, 5), data)
    for _ in range(2):
        with pytest.raises(DeviceError, match="0x501"):
            download(executor, texture, data)
    executor.close()


def test_more_devices_than_a_page_may_have_contexts():
    executors = [BrowserExecutor(PROFILES["webgl1-minimal"]) for _ in range(18)]
    data = noise(3, 5, np.uint8)
    for executor in executors:
        np.testing.assert_array_equal(download(executor, upload(executor, data), data), data)
        executor.close()


def test_threads_and_a_running_event_loop(executor):
    def round_trip(width, on=executor):
        data = noise(width, 3, np.float32)
        with on.active():
            return np.array_equal(download(on, upload(on, data), data), data)

    async def notebook_cell():
        return round_trip(5, BrowserExecutor(PROFILES["webgl2"]))

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(round_trip, range(1, 40)))
    assert asyncio.run(notebook_cell())


def test_the_server_is_on_loopback_behind_a_secret():
    server = shared_chromium()._server
    [(host, port)] = [socket.getsockname() for socket in server.listener.sockets]
    assert host == "127.0.0.1"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert direct.open(server.url + "backend.js").status == 200
    with pytest.raises(urllib.error.HTTPError, match="404"):
        direct.open(f"http://{host}:{port}/backend.js")


def test_a_workers_address_serves_once():
    from websockets.exceptions import InvalidStatus
    from websockets.sync.client import connect

    server = shared_chromium()._server
    address, arrival = server.expect()
    with connect(address, proxy=None):
        arrival.result(60).close()
    for refused in (address, server.url.replace("http", "ws") + "guess"):
        with pytest.raises(InvalidStatus, match="404"), connect(refused, proxy=None):
            pass


@pytest.mark.parametrize("package", ["playwright", "websockets"])
def test_a_missing_package_names_the_fix(package, tmp_path):
    script = f"""
        import sys
        sys.modules["{package}"] = None
        import glkernel as gk
        try:
            gk.Device(backend="browser")
        except gk.DeviceError as error:
            print(error)
    """
    done = run_script(tmp_path, script)
    assert re.search(f"extra 'browser', or run: pip install '?{package}", done.stdout) and not done.stderr


def test_a_missing_browser_names_the_fix(monkeypatch, tmp_path):
    monkeypatch.setenv("GLKERNEL_CHROMIUM", str(tmp_path / "absent"))
    with pytest.raises(DeviceError, match="GLKERNEL_CHROMIUM.*absent"):
        BrowserExecutor(PROFILES["webgl1"])
    monkeypatch.setenv("GLKERNEL_CHROMIUM", "false")
    with pytest.raises(DeviceError, match="did not start.*Install Chromium"):
        BrowserExecutor(PROFILES["webgl1"])


def test_crashes_raise_and_a_new_device_works():
    """In a process of its own, with its own browser, which it also must leave without a word."""
    script = """
        import os, signal
        import numpy as np, pytest
        from glkernel._common.errors import DeviceError
        from glkernel._runtime.browser import BrowserExecutor
        from glkernel._runtime.browser.chromium import shared_chromium
        from glkernel._ir.target.profile import PROFILES

        def holding_sevens():
            executor = BrowserExecutor(PROFILES["webgl1"])
            texture = executor.create_texture(1, 1, "rgba8")
            executor.write(texture, (0, 0, 1, 1), np.full(4, 7, np.uint8))
            read = lambda out=np.zeros(4, np.uint8): executor.read(texture, (0, 0, 1, 1), out) or out
            assert list(read()) == [7] * 4
            return read

        async def own_process(browser, kind):
            session = await browser.new_browser_cdp_session()
            found = (await session.send("SystemInfo.getProcessInfo"))["processInfo"]
            return next(process["id"] for process in found if process["type"] == kind)

        for kind, message in [("GPU", "context was lost"), ("browser", "crashed|context was lost")]:
            read = holding_sevens()
            chromium = shared_chromium()
            os.kill(chromium.run(own_process(chromium.browser, kind)), signal.SIGKILL)
            with pytest.raises(DeviceError, match=message):
                while list(read()) == [7] * 4:
                    pass
        alive_at_exit = holding_sevens()
        print("recovered")
    """
    command = [sys.executable, "-c", textwrap.dedent(script)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (done.stdout, done.stderr, done.returncode) == ("recovered\n", "", 0)


def test_link_all_applies_webgl_rules():
    es300 = "#version 300 es\n"
    loop = "uniform int n; void main() { for (int i = 0; i < n; i++) {} }"
    pairs = [(VERTEX, COPY_EXCEPT), (VERTEX, loop), (es300 + "void main() {}", es300 + loop)]
    [failure] = link_all(pairs)
    assert failure.fragment == loop
    assert "non-constant" in failure.log
