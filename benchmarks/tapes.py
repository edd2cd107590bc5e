"""Replaying a tape."""

import shutil

from .content import ordinary_turn
from .figure import Figure, medians, timed
from .rig import LOAD, START, settle

TURNS = 100
TENTH = "a tenth of the tape"


def run_all(kernel, cells):
    """As nbval, nbconvert and papermill do: one cell after another, with no front end."""
    for cell in cells:
        kernel.ok(cell)


def figures(rig):
    prompts = [f"play {rig.turn(ordinary_turn, 1_500)}" for _ in range(10 * TURNS)]
    kernel = rig.kernel(LOAD, "import acp_notebook", f"{START} --tape long.jsonl")
    for part in (prompts[:TURNS], prompts[TURNS:]):
        shutil.copy(rig.workspace / "long.jsonl", rig.workspace / "short.jsonl")
        kernel.send(f"for prompt in {part}: acp_notebook.current().prompt(prompt)").wait(timeout=600)
    cells = [f"%%acp\n{prompt}" for prompt in prompts[:TURNS]]
    settle()

    def opening(name):
        # Under a new name, so that nothing of it has been read before.
        copy = shutil.copy(rig.workspace / f"{name}.jsonl", rig.directory())
        return rig.time(kernel, f"{START} --tape {copy} --tape-mode replay")

    def replaying(name):
        opening(name)
        return timed(run_all, kernel, cells)

    def plain():
        return timed(run_all, kernel, ["pass"] * TURNS)

    short, long, passing = medians(9, lambda: replaying("short"), lambda: replaying("long"), plain)
    yield Figure(f"{TURNS} ordinary turns", short, passing, f"{TURNS} plain cells", at_most=4)
    yield Figure("The same, from a tape ten times as long", long, short, TENTH, at_most=1.2)
    yield Figure("Opening that tape", *medians(5, lambda: opening("long"), lambda: opening("short")), TENTH, at_most=12)
