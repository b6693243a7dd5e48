"""A real JupyterLab on 127.0.0.1, with one notebook open in Chromium. It calls no other host."""

import contextlib
import json
import os
import secrets
import subprocess
import sys
import time

from support.pages import requests_of

from glkernel._runtime.browser.chromium import shared_chromium

from .browsers import _stop

PATIENCE_SECONDS = 120
_OPTIONS = (
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LabApp.expose_app_in_browser=True",
    "--ServerApp.tornado_settings={'page_config_data': {'buildCheck': False, 'buildAvailable': False}}",
    "--ServerApp.terminals_enabled=False",
    "--ServerApp.jpserver_extensions=jupyter_lsp=False",
)
_SETTINGS = {"apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False}}
_NOTEBOOK = {
    "nbformat": 4,
    "nbformat_minor": 4,
    "cells": [],
    "metadata": {"kernelspec": {"name": "python3", "display_name": "Python 3"}},
}
_PANEL = "window.jupyterapp?.shell.currentWidget"
# The cells are all sent to the kernel at once, as by "Run All".
_RUN = """async (sources) => {
  const { content, model } = jupyterapp.shell.currentWidget;
  const first = model.cells.length;
  model.sharedModel.insertCells(first, sources.map((source) => ({ cell_type: "code", source })));
  content.deselectAll();
  content.activeCellIndex = first;
  content.extendContiguousSelectionTo(model.cells.length - 1);
  await jupyterapp.commands.execute("notebook:run-cell").catch(() => {});
  content.deselectAll();
  return [...model.cells].slice(first).map((cell) => cell.toJSON().outputs);
}"""


class Lab:
    def __init__(self, url, **options):
        chromium = shared_chromium()
        self.wait = chromium.run
        self.tab = self.wait(chromium.browser.new_page(**options))
        self.tab.set_default_timeout(1000 * PATIENCE_SECONDS)
        self.errors = []
        self.tab.on("pageerror", lambda error: self.errors.append(error))
        self.requests = self.wait(requests_of(self.tab))
        self.wait(self.tab.goto(url))
        self.until(f"{_PANEL}?.sessionContext?.session?.kernel?.status === 'idle'")

    def until(self, condition):
        self.wait(self.tab.wait_for_function(condition, polling=50))

    def evaluate(self, script, argument=None):
        return self.wait(self.tab.evaluate(script, argument), PATIENCE_SECONDS)

    def run(self, *sources):
        """Runs new cells, and returns what they print. An exception in one fails the test."""
        outputs = [output for cell in self.evaluate(_RUN, sources) for output in cell]
        failures = [line for output in outputs for line in output.get("traceback", ())]
        assert not failures, "\n".join(failures)
        return "".join("".join(output.get("text", "")) for output in outputs).strip()

    def command(self, name):
        self.evaluate("async (name) => void (await jupyterapp.commands.execute(name))", name)


@contextlib.contextmanager
def open_lab(folder, **options):
    for name, settings in _SETTINGS.items():
        path = folder / "settings" / "@jupyterlab" / f"{name}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    (folder / "work").mkdir()
    (folder / "work" / "live.ipynb").write_text(json.dumps(_NOTEBOOK))
    token = secrets.token_hex(16)
    homes = ("JUPYTER_CONFIG", "JUPYTER_DATA", "JUPYTER_RUNTIME", "JUPYTERLAB_WORKSPACES")
    environment = os.environ | {f"{name}_DIR": str(folder / name.lower()) for name in homes}
    environment |= {"JUPYTERLAB_SETTINGS_DIR": str(folder / "settings"), "JUPYTER_TOKEN": token}
    environment |= {"IPYTHONDIR": str(folder / "ipython")}
    with contextlib.ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("wb"))
        command = [sys.executable, "-m", "jupyterlab", *_OPTIONS]
        server = subprocess.Popen(command, cwd=folder / "work", env=environment, stdout=log, stderr=log)
        stack.enter_context(server)
        stack.callback(_stop, server)
        lab = Lab(f"http://127.0.0.1:{_port(server, folder)}/lab/tree/live.ipynb?token={token}", **options)
        stack.callback(lambda: lab.wait(lab.tab.context.close()))
        yield lab


def _port(server, folder):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        for path in folder.glob("jupyter_runtime/jpserver-*.json"):
            with contextlib.suppress(ValueError):  # half written
                return json.loads(path.read_text())["port"]
        time.sleep(0.05)
    raise RuntimeError(f"JupyterLab did not start:\n{(folder / 'log').read_text()[-2000:]}")
