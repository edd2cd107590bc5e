"""Each real agent reports an edit in its own way."""

from pathlib import Path

import acp_notebook


def test_an_edit_is_recorded_and_replayed(real_agent):
    file, turns = Path("a.txt"), []
    file.write_text("one\nold\n")
    real_agent.model.play([*real_agent.edit(file, "old", "new"), [{"text": "Done."}]])
    for permissions in ("allow", "ask"):
        with acp_notebook.start(real_agent.id, tape="t.jsonl", permissions=permissions) as session:
            turns.append(session.prompt("Edit @a.txt"))
            assert file.read_text() == "one\nnew\n"
            session.undo()
    assert turns[0] == turns[1] and turns[1].replayed
    assert str(Path.cwd()) not in Path("t.jsonl").read_text()
