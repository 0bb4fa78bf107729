"""A real JupyterLab on loopback, in the Chromium on PATH."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import pytest

PATIENCE = 180  # seconds; only a failing test waits this long


def until(condition):
    """Wait for something to become true, and return it."""
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.2)
    return found


@dataclass
class Lab:
    page: Any
    folder: Path
    address: str
    until = staticmethod(until)

    def open(self, *cells):
        notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.folder / "work.ipynb")
        self.page.goto(self.address)
        self.await_kernel()

    def await_kernel(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'",
            polling=300,
        )

    def run(self, index):
        """Run a cell, and give its locator."""
        self.page.evaluate(
            """async index => {
                jupyterapp.shell.currentWidget.content.activeCellIndex = index;
                await jupyterapp.commands.execute("notebook:run-cell");
            }""",
            index,
        )
        cell = self.page.locator(".jp-Cell").nth(index)
        errors = cell.locator(".jp-OutputArea-output", has_text="Traceback")
        assert not errors.count(), errors.first.inner_text()
        return cell

    def restart_kernel(self):
        self.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
        self.await_kernel()

    def place(self, cell, x, y):
        """Where a point of the picture lies on the page."""
        canvas = cell.locator("canvas")
        canvas.scroll_into_view_if_needed()
        self.page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        (scale, left, top), box = json.loads(canvas.get_attribute("data-view")), canvas.bounding_box()
        return box["x"] + left + scale * x, box["y"] + top + scale * y

    def drag(self, cell, start, end):
        start, end = self.place(cell, *start), self.place(cell, *end)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()

    def colour(self, cell, x, y):
        """What the canvas shows at a point of the picture."""
        return cell.locator("canvas").evaluate(
            """(canvas, [x, y]) => {
                const [scale, left, top] = JSON.parse(canvas.dataset.view ?? "[0, 0, 0]");
                const pixel = canvas.getContext("2d").getImageData(left + scale * x, top + scale * y, 1, 1);
                return [...pixel.data];
            }""",
            [x, y],
        )

    def screenshot(self, cell, name):
        """Keep a picture of a widget in $WHEATNB_SCREENSHOTS, if that is set."""
        if folder := os.environ.get("WHEATNB_SCREENSHOTS"):
            for theme in ("Dark", "Light"):
                theme = f"JupyterLab {theme}"
                self.page.evaluate(
                    "theme => jupyterapp.commands.execute('apputils:change-theme', {theme})", theme
                )
                self.page.wait_for_selector(f"body[data-jp-theme-name='{theme}']", state="attached")
                self.page.wait_for_selector("#jupyterlab-splash", state="detached")
                cell.locator(".wheatnb-panel").screenshot(path=Path(folder, f"{name} {theme}.png"))


@pytest.fixture
def lab(tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium not found on PATH")
    playwright = pytest.importorskip("playwright.sync_api")
    folder, home, token = tmp_path / "work", tmp_path / "jupyter", secrets.token_hex()
    folder.mkdir()
    settings = home / "lab/user-settings/@jupyterlab"
    for name, values in {
        "notebook-extension/tracker": {"windowingMode": "none"},
        "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    }.items():
        (path := settings / f"{name}.jupyterlab-settings").parent.mkdir(parents=True)
        path.write_text(json.dumps(values))
    places = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | dict.fromkeys(places, str(home)) | {"JUPYTER_TOKEN": token}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--expose-app-in-browser"]
    with (tmp_path / "server.log").open("w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options, "--LabApp.extension_manager=readonly"],
            cwd=folder,
            env=environment,
            stdout=log,
            stderr=log,
        )
    try:
        described = until(lambda: "".join(path.read_text() for path in home.glob("jpserver-*.json")))
        with playwright.sync_playwright() as driver:
            browser = driver.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
            page = browser.new_page(viewport={"width": 1350, "height": 1000}, has_touch=True)
            page.set_default_timeout(1000 * PATIENCE)
            errors = []
            page.on("pageerror", lambda error: "blob:" in (error.stack or "") and errors.append(error))
            yield Lab(page, folder, f"{json.loads(described)['url']}lab/tree/work.ipynb?token={token}")
            browser.close()
        assert not errors, "the canvas's script failed"
    finally:
        server.terminate()
        server.wait()
