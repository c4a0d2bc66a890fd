"""A real Chromium or Firefox, and a real JupyterLab or Notebook on loopback."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager

import nbformat
from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FIREFOX = next(filter(None, map(shutil.which, ("firefox-esr", "firefox"))), None)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)
        yield browser
        browser.close()


@contextmanager
def firefox():
    """The one that is installed, through WebDriver BiDi."""
    with sync_playwright() as playwright:
        browser = playwright.firefox.launch(channel="moz-firefox", executable_path=FIREFOX)
        yield browser
        browser.close()


def _wait_for(url):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    for _ in range(600):
        try:
            return opener.open(url, timeout=5).close()
        except OSError:
            time.sleep(0.1)
    raise TimeoutError("JupyterLab did not start")


@contextmanager
def saved_notebook(browser, folder, cells, theme="JupyterLab Light", program="jupyterlab"):
    """A page with these cells, not yet run and not trusted. The other `program` is `notebook`."""
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), folder / "n.ipynb")
    settings = folder / ".home/settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True, exist_ok=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false", "checkForUpdates": false}')
    (settings / "themes.jupyterlab-settings").write_text(json.dumps({"theme": theme}))
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    token = secrets.token_hex(8)
    app, route = ("LabApp", "doc/tree") if program == "jupyterlab" else ("JupyterNotebookApp", "notebooks")
    options = [f"--port={port}", f"--IdentityProvider.token={token}", f"--{app}.expose_app_in_browser=True"]
    options += ["--ip=127.0.0.1", "--no-browser", "--allow-root", "--LabApp.extension_manager=readonly"]
    homes = {"HOME": str(folder / ".home"), "JUPYTERLAB_SETTINGS_DIR": str(settings.parent.parent)}
    path = {"PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}
    command = [sys.executable, "-m", program, *options]
    with subprocess.Popen(command, cwd=folder, env=os.environ | homes | path, stderr=subprocess.DEVNULL) as server:
        try:
            _wait_for(f"http://127.0.0.1:{port}/api/status?token={token}")
            page = browser.new_page(viewport={"width": 1500, "height": 1700})
            page.set_default_timeout(60_000)
            page.goto(f"http://127.0.0.1:{port}/{route}/n.ipynb?token={token}")
            page.wait_for_function(
                "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
            )

            yield page
            page.close()
        finally:
            server.terminate()


@contextmanager
def notebook(browser, folder, sources, theme="JupyterLab Light", program="jupyterlab"):
    """A page on which cells with these sources have been run."""
    with saved_notebook(browser, folder, list(map(nbformat.v4.new_code_cell, sources)), theme, program) as page:
        page.evaluate("jupyterapp.shell.collapseLeft(); jupyterapp.commands.execute('notebook:run-all-cells')")
        yield page


def evaluate(page, expression):
    """The repr of an expression in the notebook's kernel."""
    script = """async (code) => {
        const kernel = jupyterapp.shell.currentWidget.sessionContext.session.kernel;
        const reply = await kernel.requestExecute({code: "", user_expressions: {value: code}}).done;
        return reply.content.user_expressions.value;
    }"""
    return page.evaluate(script, expression)["data"]["text/plain"]
