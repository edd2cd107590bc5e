"""Record the examples' tapes again, with the real agents on the scripted model, and save their outputs.

It needs the `test` extra, with Node 22, `claude-agent-acp` and `codex-acp` on PATH. The agents get an empty
environment, a fresh HOME and a dummy key. As root on Linux, they also get no network but loopback.
"""

import argparse
import json
import os
import shutil
import sys
import tempfile
from contextlib import chdir, closing
from pathlib import Path
from unittest.mock import patch

import nbformat
import scripts

NOTEBOOKS = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(NOTEBOOKS.parent / "tests"))

from support import network  # noqa: E402
from support.kernel import Kernel  # noqa: E402
from support.real_agents import Claude, Codex  # noqa: E402
from support.scripted_model import ScriptedModel  # noqa: E402


class Model(ScriptedModel):
    """Replies by the latest prompt, since the items of `map` arrive in no fixed order."""

    def __init__(self):
        super().__init__([])
        self.script = {}
        self.played = {}

    def reply_to(self, path, body):
        stock, text = super().reply_to(path, body), json.dumps(body)
        if not (body.get("tools") and (asked := [part for part in self.script if part in text])):
            return stock
        part = max(asked, key=text.rindex)
        self.played[part] = self.played.get(part, -1) + 1
        return self.script[part][min(self.played[part], len(self.script[part]) - 1)]


def run_all(cells, workspace, *, mode):
    """The cells' results. When recording, each approval gets its first option that allows once."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.dict(os.environ, ACP_NOTEBOOK_TAPE_MODE=mode, ACP_NOTEBOOK_HOME=scratch),
        closing(Kernel(sys.executable, workspace, Path(scratch))) as kernel,
    ):
        for cell in cells:
            pending = kernel.send(cell.source, stdin=mode == "record" and cell.source.startswith("%%acp"))
            while kernel.until(lambda pending=pending: pending.done or pending.input_requests, timeout=120) is not True:
                menu = pending.input_request().splitlines()
                choice = next(line for line in menu[::-1] if line.endswith((". Allow", ". Yes")))
                pending.answer(choice.strip().partition(".")[0])
            assert pending.result.status == "ok", pending.result
            yield pending.result


def record(name, cells, root):
    """Write the example's tape, and return the cells' results."""
    for folder in ("home", "work"):
        (root / folder).mkdir()
    with Model() as model, chdir(root / "work"):
        claude, codex = (kind(model, root / "home", {}) for kind in (Claude, Codex))
        model.script = getattr(scripts, name.replace("-", "_"))(claude, codex)
        with patch.dict(os.environ, claude.env | codex.env, clear=True):
            results = list(run_all(cells, root / "work", mode="record"))
    shutil.copy(root / "work" / f"{name}.acp.jsonl", NOTEBOOKS)
    return results


def update(name, root, *, outputs_only):
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    recorded = []
    # The quickstart runs on the simulator, with no tape.
    if name != "quickstart":
        recorded = [] if outputs_only else record(name, cells, root)
        shutil.copy(NOTEBOOKS / f"{name}.acp.jsonl", root)
    replayed = list(run_all(cells, root, mode="replay"))
    for live, again in zip(recorded, replayed, strict=False):
        assert (live.text, live.html) == (again.text, again.html), (live, again)
    for cell, result in zip(cells, replayed, strict=True):
        cell.outputs, cell.execution_count = result.outputs, result.execution_count
    nbformat.write(notebook, NOTEBOOKS / f"{name}.ipynb")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="by default, every notebook")
    parser.add_argument("--outputs-only", action="store_true", help="keep the tapes, and so need no agent")
    arguments = parser.parse_args()
    network.pytest_configure()
    for name in arguments.names or [path.stem for path in sorted(NOTEBOOKS.glob("*.ipynb"))]:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
            update(name, Path(directory).resolve(), outputs_only=arguments.outputs_only)
        print("Updated", name)
