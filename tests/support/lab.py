"""JupyterLab and Notebook 7 in Chromium.

    def test_run_all(lab):
        notebook = lab.open(["x = 6", "x * 7"], theme="dark")
        notebook.run_all()  # Returns at once, so that the test can click while a cell runs.
        expect(notebook.cell(1)).to_contain_text("42")
        notebook.wait_idle()
        assert notebook.save()["cells"][1]["outputs"]
        assert not notebook.errors

One server serves all tests. Its kernels start in `workspace`, with the environment as it was at `lab.open`.
"""

import json
import os
import secrets
import subprocess
import sys

import nbformat
import pytest

from support.kernel import kernel_environment, write_kernelspec
from support.wait import TIMEOUT, until

PANEL = "window.jupyterapp?.shell.currentWidget"
OPTIONS = {
    "ServerApp": {
        "ip": "127.0.0.1",
        "port": 0,
        "allow_root": True,
        "log_level": "WARN",
        "jpserver_extensions": {"jupyter_lsp": False},
        "tornado_settings": {"page_config_data": {"buildCheck": False}},
    },
    "LabApp": {
        "open_browser": False,
        "expose_app_in_browser": True,
        "news_url": None,
        "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "extension_manager": "readonly",
    },
    "JupyterNotebookApp": {"expose_app_in_browser": True},
}


class Notebook:
    """One notebook in one tab. `errors` lists the page's uncaught exceptions."""

    def __init__(self, page, path, url):
        self.page = page
        self.path = path
        self.errors = []
        page.on("pageerror", self._note_error)
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(url)
        self._wait_open()
        self.wait_idle()

    def cell(self, index):
        """A locator for the cell, input and output."""
        return self.page.locator(f'.jp-Notebook .jp-Cell[data-windowed-list-index="{index}"]')

    def output(self, index):
        return self.cell(index).locator(".jp-Cell-outputArea")

    def command(self, id, args=None, wait=True):
        """Run a JupyterLab command. One that opens a dialog or runs cells needs `wait=False`."""
        self.page.evaluate(
            "async ([id, args, wait]) => { const done = jupyterapp.commands.execute(id, args); if (wait) await done }",
            [id, args or {}, wait],
        )

    def run_all(self):
        self._start("notebook:run-all-cells")

    def run(self, index):
        self.page.evaluate(f"({PANEL}.content).activeCellIndex = {index}; {PANEL}.content.deselectAll()")
        self._start("notebook:run-cell")

    def wait_idle(self):
        """Wait until every run that was started here has ended, and the kernel is idle."""
        self.page.wait_for_function(f"!window.openRuns && {PANEL}.sessionContext.kernelDisplayStatus === 'idle'")

    def save(self):
        self.page.evaluate(f"{PANEL}.context.save()")
        return nbformat.read(self.path, as_version=4)

    def reload(self):
        """Reload the page, dropping what is unsaved. The kernel may still be busy."""
        self.page.reload()
        self._wait_open()

    def screenshot(self, path):
        self.page.screenshot(path=path)

    def _note_error(self, error):
        text = error.stack or error.message
        # Notebook 7.7 throws this by itself while it loads its settings.
        if not ("reading 'schema'" in text and "/static/notebook/" in text):
            self.errors.append(text)

    def _start(self, command):
        self.page.evaluate(
            """id => {
                window.openRuns = (window.openRuns ?? 0) + 1;
                jupyterapp.commands.execute(id).finally(() => window.openRuns--);
            }""",
            command,
        )

    def _wait_open(self):
        self.page.wait_for_function(f"{PANEL}?.sessionContext?.session?.kernel?.connectionStatus === 'connected'")
        self.page.evaluate(f"Promise.all([jupyterapp.restored, {PANEL}.revealed]).then(() => null)")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")


class Server:
    def __init__(self, root, home):
        self.root = root
        self.home = home
        self.token = secrets.token_hex()
        (home / "jupyter_config.json").write_text(json.dumps(OPTIONS))
        self.set("apputils-extension/notification", fetchNews="false", checkForUpdates=False)
        # Kernels inherit these, and every test's environment replaces them all.
        names = ("HOME", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR")
        env = {"PATH": os.environ["PATH"], "JUPYTER_PREFER_ENV_PATH": "0", **dict.fromkeys(names, str(home))}
        command = [sys.executable, "-m", "jupyterlab", f"--IdentityProvider.token={self.token}"]
        self.process = subprocess.Popen(command, cwd=root, env=env, stdin=subprocess.DEVNULL)

    def wait_ready(self):
        # The server writes this page right after the file that holds its address.
        until(lambda: any(self.home.glob("jpserver-*-open.html")) or self.process.poll() is not None, "the server")
        assert self.process.poll() is None, "The Jupyter server exited."
        self.url = json.loads(next(self.home.glob("jpserver-*.json")).read_text())["url"]

    def set(self, plugin, **settings):
        """Replace the user settings of one of JupyterLab's plugins."""
        path = self.home / "lab/user-settings/@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))


class Lab:
    def __init__(self, server, browser, workspace):
        self.server = server
        self.browser = browser
        self.workspace = workspace

    def open(self, cells=None, name="test.ipynb", theme="light", app="lab", python=sys.executable):
        """Open a notebook of `cells` (code, or nbformat cells); without them, the file `name` in the workspace."""
        path, server = self.workspace / name, self.server
        if cells is not None:
            nodes = [nbformat.v4.new_code_cell(cell) if isinstance(cell, str) else cell for cell in cells]
            metadata = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
            nbformat.write(nbformat.v4.new_notebook(cells=nodes, metadata=metadata), path)
        env = {name: value.replace("$", "$$") for name, value in kernel_environment().items()}
        write_kernelspec(server.home / "kernels", python, env)
        server.set("apputils-extension/themes", theme=f"JupyterLab {theme.title()}")
        route = {"lab": f"lab/workspaces/{secrets.token_hex(4)}/tree", "notebook": "notebooks"}[app]
        url = f"{server.url}{route}/{path.relative_to(server.root).as_posix()}?token={server.token}"
        return Notebook(self.browser.new_page(), path, url)

    def close(self):
        for page in self.browser.pages:
            page.close()
        sessions, headers = f"{self.server.url}api/sessions", {"Authorization": f"token {self.server.token}"}
        for session in self.browser.request.get(sessions, headers=headers).json():
            self.browser.request.delete(f"{sessions}/{session['id']}", headers=headers)


@pytest.fixture(scope="session")
def jupyter_server(chromium, tmp_path_factory):
    server = Server(tmp_path_factory.getbasetemp(), tmp_path_factory.mktemp("jupyter"))
    try:
        server.wait_ready()
        yield server
    finally:
        server.process.terminate()
        server.process.wait(TIMEOUT)


@pytest.fixture
def lab(jupyter_server, agent_environment, browser, workspace):
    lab = Lab(jupyter_server, browser, workspace)
    yield lab
    lab.close()
