"""The Lab extension."""

import json
from pathlib import Path

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

from .figure import Figure, medians

CELLS = 500
ROUNDS = 31
BUNDLE_BYTES = 100_000
# The notebook's kernel outlives its tab, so after the first round no kernel starts.
REOPEN = """async path => {
    const rest = () => new Promise(resolve => requestIdleCallback(resolve));
    const start = performance.now();
    const panel = await jupyterapp.commands.execute("docmanager:open", { path });
    await Promise.all([panel.revealed, panel.sessionContext.ready]);
    await new Promise(resolve => requestAnimationFrame(() => setTimeout(resolve)));
    const seconds = (performance.now() - start) / 1000;
    await panel.sessionContext.session.kernel.info;
    panel.dispose();
    await new Promise(resolve => setTimeout(resolve, 500)).then(rest);
    return seconds;
}"""


def long_notebook():
    def cell(number):
        if number % 5 == 0:
            return new_markdown_cell(f"## Step {number}\n\nSome *words* about it.")
        if number % 5 == 1:
            html = f'<div class="acp"><div class="acp-message"><div class="acp-block"><pre><code>x = {number}'
            return new_code_cell("%%acp\nGo **on**", outputs=[new_output("display_data", {"text/html": html})])
        return new_code_cell(f"x = {number}\nprint(x)", outputs=[new_output("stream", text=f"{number}\n")])

    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return nbformat.v4.new_notebook(cells=list(map(cell, range(CELLS))), metadata={"kernelspec": kernel})


def opening(rig, *, disabled):
    """A measure, in a tab of its own."""
    config = rig.lab.server.home / "labconfig/page_config.json"
    config.parent.mkdir(exist_ok=True)
    config.write_text(json.dumps({"disabledExtensions": {"acp-notebook": disabled}}))
    page = rig.lab.open([""], name=f"{disabled}.ipynb").page
    assert page.evaluate("jupyterapp.hasPlugin('acp-notebook:plugin')") is not disabled, "Is the extension installed?"
    nbformat.write(long_notebook(), path := rig.directory() / "long.ipynb")

    def measure():
        page.bring_to_front()  # A tab behind another draws one frame a second.
        return page.evaluate(REOPEN, path.relative_to(rig.root).as_posix())

    measure()
    return measure


def figures(rig):
    from jupyter_core.paths import jupyter_path

    times = medians(ROUNDS, opening(rig, disabled=False), opening(rig, disabled=True))
    yield Figure(f"Opening a notebook of {CELLS} cells", *times, "without the extension", at_most=1.05)

    installed = next(filter(Path.is_dir, map(Path, jupyter_path("labextensions", "acp-notebook"))))
    size = sum(script.stat().st_size for script in installed.rglob("*.js"))
    yield Figure("Its scripts and styles, uncompressed", size, BUNDLE_BYTES, "the budget", at_most=1, unit="B")
