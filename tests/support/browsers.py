"""Firefox, WebKit and Chromium, each as a page over a folder of files.

    with open_page("firefox", folder) as page:
        gk.export(double, folder / "double.js", a, shape=3)
        page.run("return (await load('double'))()(a, { shape: 3 });", a=a)

Firefox has no WebGL when headless, so it and WebKitGTK's MiniBrowser get a virtual display. They need no
driver: the page asks our server for each script. That server is also their proxy, and forwards nothing.
"""

import contextlib
import functools
import http.server
import json
import os
import queue
import secrets
import shutil
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from . import pages

BROWSERS = ("firefox", "webkit", "chromium")
_PATIENCE_SECONDS = 300

_PAGE = b"""<!doctype html><title>glkernel</title><script type="module">
for (let reply = { value: null }; ; ) {
  const job = await (await fetch("next", { method: "POST", body: JSON.stringify(reply) })).json();
  try {
    reply = job ? { value: (await (0, eval)(job.script)(job.given)) ?? null } : {};
  } catch (error) {
    reply = { error: `${error}\\n${error?.stack}` };
  }
}
</script>"""

_FIREFOX_PREFERENCES = {
    "webgl.force-enabled": True,  # llvmpipe may be on its blocklist
    "dom.max_script_run_time": 0,
    "browser.aboutwelcome.enabled": False,
    "browser.newtabpage.enabled": False,
    "browser.preonboarding.enabled": False,
    "browser.shell.checkDefaultBrowser": False,
    "browser.startup.homepage_override.mstone": "ignore",
    "dom.ipc.processPrelaunch.enabled": False,
    "termsofuse.bypassNotification": True,
    # Its services are off, and any that is not can reach only our proxy.
    "app.normandy.enabled": False,
    "browser.newtabpage.activity-stream.showSponsored": False,
    "browser.newtabpage.activity-stream.showSponsoredTopSites": False,
    "browser.newtabpage.activity-stream.unifiedAds.spocs.enabled": False,
    "browser.newtabpage.activity-stream.unifiedAds.tiles.enabled": False,
    "browser.region.network.url": "",
    "browser.safebrowsing.downloads.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "datareporting.usage.uploadEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.getAddons.cache.enabled": False,
    "extensions.systemAddon.update.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.allow_bypass": False,
    "network.proxy.failover_direct": False,
    "services.settings.server": "data:,#remote-settings-dummy/v1",
}


class BrowserError(Exception):
    """A script threw, or the browser is missing, has died or does not answer."""


@contextlib.contextmanager
def open_page(browser, folder):
    """A page with the `folder` and `run` of `pages.Page`."""
    with contextlib.ExitStack() as stack:
        if browser == "chromium":
            yield stack.enter_context(contextlib.closing(pages.Page(folder)))
        else:
            yield _PollingPage({"firefox": _firefox, "webkit": _webkit}[browser], folder, stack)


def _firefox(home, port):
    """Ubuntu's own Firefox is a snap, which cannot read a profile in /tmp. Playwright's stands in."""
    found = [Path(path) for path in map(shutil.which, ("firefox-esr", "firefox")) if path]
    found = [path for path in found if not _is_snap(path)]
    found += sorted(Path.home().glob(".cache/ms-playwright/firefox-*/firefox/firefox"), reverse=True)
    preferences = _FIREFOX_PREFERENCES | {"network.proxy.http_port": port, "network.proxy.ssl_port": port}
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in preferences.items())
    (home / "profile").mkdir()
    (home / "profile" / "user.js").write_text("".join(lines))
    return [_first(found, "Firefox"), "--no-remote", "--profile", home / "profile"]


def _is_snap(program):
    with program.open("rb") as file:
        return program.resolve().name == "snap" or b"/snap/bin/" in file.read(4096)


def _webkit(home, port):
    found = [
        path for lib in ("lib/*", "libexec") for path in Path("/usr").glob(f"{lib}/webkit2gtk-4.*/Mini*")
    ]
    return [
        _first(found, "WebKitGTK's MiniBrowser"),
        f"--proxy=http://127.0.0.1:{port}",
        "--ignore-host=127.0.0.1",
        "--enable-webgl=true",
    ]


def _first(found, what):
    if not any(found):
        raise BrowserError(
            f"{what} is not installed. Run `.ci/system-packages browser`, or use --no-browser."
        )
    return found[0]


class _Handler(http.server.SimpleHTTPRequestHandler):
    """Answers only under the server's secret `root`, and so refuses whatever it is asked as a proxy."""

    disable_nagle_algorithm = True

    def do_GET(self):
        if self.path == self.server.root:
            self._send("text/html", _PAGE)
        elif self.path.startswith(self.server.root):
            self.path = self.path.removeprefix(self.server.root)
            super().do_GET()
        else:
            self.send_error(403)

    def do_POST(self):
        if self.path != f"{self.server.root}next":
            return self.send_error(403)
        if reply := json.loads(self.rfile.read(int(self.headers["Content-Length"]))):
            self.server.replies.put(reply)
        try:
            job = self.server.jobs.get(timeout=5)
        except queue.Empty:  # a browser gives up on a request that is left waiting
            job = None
        self._send("application/json", json.dumps(job).encode())

    def _send(self, kind, body):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


class _Server(http.server.ThreadingHTTPServer):
    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), functools.partial(_Handler, directory=folder))
        self.root = f"/{secrets.token_hex(16)}/"
        self.jobs, self.replies = queue.Queue(), queue.Queue()

    def handle_error(self, *_):
        """A browser that is stopped leaves a request unanswered."""


class _PollingPage:
    def __init__(self, command, folder, stack):
        self.folder, self._stack = folder, stack
        self._home = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        self._log = stack.enter_context((self._home / "log").open("ab"))
        self._server = server = stack.enter_context(_Server(folder))
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        stack.callback(server.shutdown)

        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("XDG_", "WAYLAND_", "MOZ_"))}
        environment = inherited | {
            "HOME": str(self._home),
            "DISPLAY": self._open_display(),
            "GDK_BACKEND": "x11",
            "DBUS_SESSION_BUS_ADDRESS": "disabled:",
            "NO_AT_BRIDGE": "1",
            "MOZ_CRASHREPORTER_DISABLE": "1",
            "MOZ_REMOTE_SETTINGS_DEVTOOLS": "1",  # or services.settings.server is ignored
        }
        url = f"http://127.0.0.1:{server.server_port}{server.root}"
        arguments = [*command(self._home, server.server_port), url]
        self._browser = self._start(arguments, env=environment, stdout=self._log)
        self._reply()

    def _start(self, arguments, **options):
        process = subprocess.Popen(arguments, stdin=subprocess.DEVNULL, stderr=self._log, **options)
        self._stack.enter_context(process)
        self._stack.callback(_stop, process)
        return process

    def _open_display(self):
        xvfb = _first([shutil.which("Xvfb")], "Xvfb")
        options = "-displayfd 1 -nolisten tcp -noreset -screen 0 640x480x24".split()
        number = self._start([xvfb, *options], stdout=subprocess.PIPE).stdout.readline()
        if not number:
            raise self._failure("Xvfb did not start")
        return f":{int(number)}"

    def run(self, body, **given):
        script = pages._WRAPPER.replace("NAMES", ", ".join(given)).replace("BODY", body)
        arguments = {name: pages._pack(value) for name, value in given.items()}
        json.dumps(arguments, allow_nan=False)  # NaN and the infinities can cross only in arrays
        self._server.jobs.put({"script": script, "given": arguments})
        reply = self._reply()
        if "error" in reply:
            raise BrowserError(reply["error"])
        return pages._unpack(reply["value"])

    def _reply(self):
        deadline = time.monotonic() + _PATIENCE_SECONDS
        try:
            while self._browser.poll() is None and time.monotonic() < deadline:
                with contextlib.suppress(queue.Empty):
                    return self._server.replies.get(timeout=0.5)
            raise self._failure("the browser has died, or does not answer")
        except BaseException:
            _stop(self._browser)  # or a late reply would be taken for the next script's
            raise

    def _failure(self, what):
        return BrowserError(f"{what}:\n{(self._home / 'log').read_text(errors='replace')[-2000:]}")


def _stop(process):
    """A browser's other processes end with it."""
    process.terminate()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(10)
    process.kill()
