"""A notebook in JupyterLab, with the ways in which these tests look at it and change it."""

import json
import sys
from pathlib import Path

import pytest
from support.lab import PANEL


class Editor:
    """Adds to `support.lab.Notebook`. Cells are those of the notebook in front."""

    def __init__(self, notebook):
        self._notebook = notebook
        self.toolbar = notebook.page.locator(".acp-lab-toolbar:visible")

    def __getattr__(self, name):
        return getattr(self._notebook, name)

    def cells(self):
        return self.page.evaluate(f"{PANEL}.model.toJSON().cells")

    def sources(self):
        return [cell["source"] for cell in self.cells()]

    def text(self, index):
        return "".join(output.get("data", {}).get("text/plain", "") for output in self.cells()[index]["outputs"])

    def set_source(self, index, source):
        self.page.evaluate(f"text => {PANEL}.model.sharedModel.cells[{index}].setSource(text)", source)

    def play(self, index, *steps):
        """Make the cell a prompt for these steps of the simulator, and start it."""
        self.set_source(index, f"%%acp\n/simulate {json.dumps(steps)}")
        self.run(index)

    def answer(self, index, *steps):
        self.play(index, *steps)
        self.wait_idle()
        return self.text(index)

    def finish(self, index):
        self.run(index)
        self.wait_idle()

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def configure(self, setting, value):
        """Change one of the extension's settings, as the settings editor does."""
        self.page.evaluate(
            """async ([setting, value]) => {
                const id = "@jupyterlab/apputils-extension:settings";
                const registry = jupyterapp.pluginRegistry._plugins.get(id).service;
                await (await registry.load("acp-notebook:plugin")).set(setting, value);
            }""",
            [setting, value],
        )


@pytest.fixture
def edit(lab):
    """Opens a notebook as `lab.open` does. No page may throw, and no setting outlasts the test."""
    if not Path(sys.prefix, "share/jupyter/labextensions/acp-notebook").is_dir():
        pytest.skip("the Lab extension is not installed")
    opened = []

    def open_notebook(*arguments, **options):
        opened.append(Editor(lab.open(*arguments, **options)))
        return opened[-1]

    yield open_notebook
    (lab.server.home / "lab/user-settings/acp-notebook/plugin.jupyterlab-settings").unlink(missing_ok=True)
    # anywidget throws when a quick turn closes its model before that has loaded.
    errors = [error for notebook in opened for error in notebook.errors]
    assert [error for error in errors if "[anywidget] Failed to initialize model" not in error] == []
