import json
from pathlib import Path

import pytest

from acp_notebook.tape import trust


@pytest.fixture(autouse=True)
def no_trust_from_other_tests(monkeypatch):
    monkeypatch.setattr(trust, "_in_this_process", set())


@pytest.fixture
def taped(start):
    """Starts a run of the simulator on the workspace's tape."""

    def taped(mode="auto", **options):
        return start(**{"name": "main", "tape": "t.jsonl", "tape_mode": mode, **options})

    return taped


@pytest.fixture
def write_tape(workspace):
    """Writes a tape as someone else might: one first turn for each prompt, with the given lines inside it."""

    def write_tape(turns):
        lines = [{"acp_notebook_tape": 1}, {"setup": "main", "agent": "simulator", "name": "Simulator"}]
        for number, (prompt, inside) in enumerate(turns.items()):
            key = {"session": "main", "agent": "simulator", "prompt": prompt}
            lines += [{"turn": str(number), "parent": "start", "key": key}, *inside]
            lines.append({"end": str(number), "stop_reason": "end_turn"})
        Path("t.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))

    return write_tape
