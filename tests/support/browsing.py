"""A real Chromium or Firefox, and a real JupyterLab or Notebook on loopback."""

import atexit
import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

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


class _Server(NamedTuple):
    url: str
    token: str
    home: Path


@cache
def _server(root, theme, program):
    """Start a server for the notebooks under `root`. It stays until Python ends, since starting one takes seconds."""
    home = Path(tempfile.mkdtemp())
    settings = home / "settings/@jupyterlab/apputils-extension"
    settings.mkdir(parents=True)
    (settings / "notification.jupyterlab-settings").write_text('{"fetchNews": "false", "checkForUpdates": false}')
    (settings / "themes.jupyterlab-settings").write_text(json.dumps({"theme": theme}))
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    token = secrets.token_hex(8)
    app = "LabApp" if program == "jupyterlab" else "JupyterNotebookApp"
    options = [f"--port={port}", f"--IdentityProvider.token={token}", f"--{app}.expose_app_in_browser=True"]
    options += ["--ip=127.0.0.1", "--no-browser", "--allow-root", "--LabApp.extension_manager=readonly"]
    variables = {
        "HOME": str(home),
        "JUPYTERLAB_SETTINGS_DIR": str(home / "settings"),
        "JUPYTERLAB_WORKSPACES_DIR": str(home / "workspaces"),
        "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"],
    }
    command = [sys.executable, "-m", program, *options]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(command, cwd=root, env=os.environ | variables, **quiet)

    @atexit.register
    def stop():
        process.terminate()
        process.wait()
        shutil.rmtree(home, ignore_errors=True)

    _wait_for(f"http://127.0.0.1:{port}/api/status?token={token}")
    return _Server(f"http://127.0.0.1:{port}", token, home)


@cache
def _context(browser):
    """Give one context for all of a browser's notebooks, so that Jupyter's scripts are fetched and compiled once."""
    return browser.new_context(viewport={"width": 1500, "height": 1700})


@contextmanager
def saved_notebook(browser, folder, cells, theme="JupyterLab Light", program="jupyterlab"):
    """A page with these cells, not yet run and not trusted. The other `program` is `notebook`."""
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), folder / "n.ipynb")
    url, token, home = _server(folder.parent, theme, program)
    shutil.rmtree(home / "workspaces", ignore_errors=True)  # or the last notebook would open too
    context = _context(browser)
    page = context.new_page()
    try:
        page.set_default_timeout(60_000)
        route = "doc/tree" if program == "jupyterlab" else "notebooks"
        page.goto(f"{url}/{route}/{folder.name}/n.ipynb?token={token}")
        page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )
        yield page
    finally:
        page.close()
        headers = {"Authorization": f"token {token}"}
        for session in context.request.get(f"{url}/api/sessions", headers=headers).json():
            context.request.delete(f"{url}/api/sessions/{session['id']}", headers=headers)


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
