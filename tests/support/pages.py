"""A page in Chromium over a folder of files, as a visitor to a site would have it."""

import base64
import functools
import http.server
import threading

import numpy as np

from glkernel._runtime.browser.chromium import shared_chromium

# JSON has no NaN and loses -0, so arrays cross as bytes.
_WRAPPER = """async (given) => {
  const named = (dtype) =>
    `${/int64/.test(dtype) ? "Big" : ""}${dtype[0].toUpperCase()}${dtype.slice(1)}Array`;
  const unpack = (value) => {
    if (Array.isArray(value)) return value.map(unpack);
    if (value?.bigint) return BigInt(value.bigint);
    if (value?.base64 === undefined) return value;
    const bytes = Uint8Array.from(atob(value.base64), (letter) => letter.charCodeAt(0));
    return { data: new globalThis[named(value.dtype)](bytes.buffer), shape: value.shape };
  };
  const pack = (value) => {
    if (Array.isArray(value)) return value.map(pack);
    if (!ArrayBuffer.isView(value?.data)) return value;
    const dtype = value.data.constructor.name.match(/(Float|Int|Uint)\\d+/)[0].toLowerCase();
    const letters = Array.from(new Uint8Array(value.data.buffer), (byte) => String.fromCharCode(byte));
    return { base64: btoa(letters.join("")), dtype, shape: value.shape };
  };
  const load = async (name) => (await import(`./${name}.js`)).default;
  const thrown = (action) => {
    try { action(); } catch (error) { return { ...error, name: error.name, message: error.message }; }
    return { name: "nothing was thrown", message: "" };
  };
  const { NAMES } = Object.fromEntries(Object.entries(given).map(([name, value]) => [name, unpack(value)]));
  return pack(await (async () => { BODY })());
}"""


def _pack(value):
    if isinstance(value, list | tuple):
        return [_pack(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, complex):
        return [value.real, value.imag]
    if not isinstance(value, np.ndarray):
        return {"bigint": str(value)} if isinstance(value, int) and abs(value) >= 2**53 else value
    value = value.astype({"bool": np.uint8, "float16": np.float32}.get(value.dtype.name, value.dtype))
    return {
        "base64": base64.b64encode(value.tobytes()).decode(),
        "dtype": value.real.dtype.name,
        "shape": value.shape,
    }


def _unpack(value):
    if isinstance(value, list):
        return [_unpack(item) for item in value]
    if isinstance(value, dict) and "base64" in value:
        data = np.frombuffer(base64.b64decode(value["base64"]), value["dtype"])
        is_complex = data.size > np.prod(value["shape"])
        return (data.view(f"c{2 * data.itemsize}") if is_complex else data).reshape(value["shape"])
    return value


class _QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


async def requests_of(tab):
    """A list that gets each address that the tab asks for. Playwright subscribes only on its own loop."""
    addresses = []
    tab.on("request", lambda request: addresses.append(request.url))
    return addresses


class Page:
    def __init__(self, folder, **options):
        self.folder = folder
        handler = functools.partial(_QuietHandler, directory=folder)
        self._server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        chromium = shared_chromium()
        self.wait = chromium.run
        self.tab = self.wait(chromium.browser.new_page(**options))
        self.errors = []
        self.tab.on("pageerror", lambda error: self.errors.append(error))
        self.wait(self.tab.goto(f"http://127.0.0.1:{self._server.server_port}/"))

    def run(self, body, **given):
        """Run the body of an async function. Numpy arrays arrive, and come back, as { data, shape }.

        It may use `load(name)` for a module's default export, and `thrown(action)` for an error.
        """
        script = _WRAPPER.replace("NAMES", ", ".join(given)).replace("BODY", body)
        arguments = {name: _pack(value) for name, value in given.items()}
        return _unpack(self.wait(self.tab.evaluate(script, arguments), timeout=300))

    def close(self):
        self.wait(self.tab.context.close())
        self._server.shutdown()
        self._server.server_close()
