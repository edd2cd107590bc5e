"""Real kernels, clients and JupyterLab in a scratch directory, on the tests' harness."""

import itertools
import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from unittest.mock import patch

from support.kernel import Kernel
from support.lab import Lab, Server
from support.wait import TIMEOUT

from . import clients
from .figure import timed

LOAD = "%load_ext acp_notebook"
START = f"%acp start --command {shlex.quote(shlex.join(clients.AGENT))}"
_HOMES = ("ACP_NOTEBOOK_HOME", "IPYTHONDIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR")


class Client:
    """One of `clients`."""

    def __init__(self, process):
        self._process = process
        self.start_seconds = float(process.stdout.readline())

    def time(self, prompt):
        print(prompt, file=self._process.stdin, flush=True)
        return float(self._process.stdout.readline())


class Rig(ExitStack):
    """All that it starts ends with it. `workspace` is the kernels' directory."""

    def __enter__(self):
        self.root = Path(self.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        self._numbers = itertools.count()
        self.workspace = self.directory()
        self.enter_context(patch.dict(os.environ, {name: str(self.directory()) for name in _HOMES}))
        return self

    def directory(self):
        (path := self.root / str(next(self._numbers))).mkdir()
        return path

    def kernel(self, *cells, python=sys.executable, cwd=None):
        """A `support.kernel.Kernel` that has run the cells."""
        kernel = Kernel(python, cwd or self.workspace, self.directory())
        self.callback(kernel.close)
        for cell in cells:
            self.run(kernel, cell)
        return kernel

    def client(self, kind, *agent):
        command, pipe = [sys.executable, "-P", clients.__file__, kind, *agent], subprocess.PIPE
        process = subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, cwd=self.workspace)
        return Client(self.enter_context(process))

    @cached_property
    def lab(self):
        """A `support.lab.Lab`."""
        from playwright.sync_api import sync_playwright

        if not (executable := shutil.which("chromium")):
            sys.exit("This benchmark needs `chromium` on PATH.")
        server = Server(self.root, self.directory())
        self.enter_context(server.process)
        self.callback(server.process.terminate)
        chromium = self.enter_context(sync_playwright()).chromium
        browser = self.enter_context(chromium.launch(executable_path=executable, args=["--disable-gpu"]))
        server.wait_ready()
        context = browser.new_context(viewport={"width": 1280, "height": 1000})
        context.set_default_timeout(TIMEOUT * 1000)
        lab = Lab(server, context, self.workspace)
        self.callback(lab.close)
        return lab

    def turn(self, make, size):
        """Write a turn of `content` for the agent, from a seed that no other turn of the run has."""
        number = next(self._numbers)
        (path := self.root / f"{number}.turn").write_bytes(b"".join(make(size, number)))
        return path

    def run(self, kernel, code):
        """Run a cell as a front end does: with stdin, and saying hello to a live view once it is displayed."""
        pending = kernel.send(code, stdin=True)
        if code.startswith("%%acp"):
            pending.view().send({"type": "hello"})
        result = pending.wait()
        assert result.status == "ok", repr(result)
        return result

    def time(self, kernel, code):
        """Seconds from the request to the reply and the idle status."""
        return timed(self.run, kernel, code)


def agent_times(turn):
    """When the agent wrote each message of a paced turn, or got the answer to a held one."""
    return json.loads(Path(f"{turn}.times").read_text())


def settle():
    """Let the imports that a start leaves to the background end, as they do while a user types the first prompt."""
    time.sleep(1)
