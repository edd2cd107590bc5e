"""File edits on a tape, and who may make them."""

import re
from pathlib import Path

import pytest
from support.simulator import request, steps

from acp_notebook.agents.home import state_dir
from acp_notebook.model.errors import TapeError, UsageError
from acp_notebook.render.painter import Painter
from acp_notebook.tape import trust
from acp_notebook.tape.records import text_state

SECRET = 'tok-12345"abcdef'
CALL = {"item": {"type": "ToolCall", "id": "1", "title": "Edit", "kind": "edit", "status": "completed"}}


def edit(path="a.txt", before=None, after="new"):
    return {"edit": path, "call": "1", "before": text_state(before), "after": after}


def test_a_file_is_edited_left_alone_or_stops_the_turn_by_its_state(taped):
    file, prompt = Path("a.txt"), "/write a.txt new @a.txt"
    file.write_text("old")
    recorded = taped(permissions="allow").prompt(prompt)
    after = file.read_text()

    session, stamp = taped(), file.stat().st_mtime_ns
    assert session.prompt(prompt) == recorded and session.turns[0].replayed and file.stat().st_mtime_ns == stamp
    with pytest.raises(UsageError, match="Nothing to undo"):
        session.undo()

    file.write_text("old")
    file.chmod(0o750)
    session = taped()
    assert session.prompt(prompt).replayed and (file.read_text(), file.stat().st_mode & 0o777) == (after, 0o750)
    session.undo()
    assert file.read_text() == "old"


def test_a_conflict_stops_the_turn_before_any_edit_and_keep_skips_that_file(taped, write_tape):
    write_tape({"Go": [CALL, edit("b.txt"), edit("a.txt", "old")]})
    Path("a.txt").write_text("mine")
    with pytest.raises(TapeError, match=r"a\.txt is neither as it was before"):
        taped("replay").prompt("Go")
    assert not Path("b.txt").exists()
    turn = taped("replay").prompt("Go", keep=True)
    assert (Path("a.txt").read_text(), Path("b.txt").read_text()) == ("mine", "new")
    assert "a.txt has changed, so the recorded edit was skipped" in str(turn.items)


def test_a_run_replays_from_any_state_that_its_own_edits_led_to(taped):
    file, prompts = Path("a.txt"), ["Explain @a.txt", "/write a.txt second", "/write a.txt third"]
    file.write_text("first")
    session = taped(permissions="allow")
    states = [session.prompt(prompt) and file.read_bytes() for prompt in prompts]
    for state in states:
        file.write_bytes(state)
        session = taped("replay")
        assert all(session.prompt(prompt).replayed for prompt in prompts) and file.read_bytes() == states[-1]


def test_an_edit_made_unasked_is_replayed_from_its_diff(taped, workspace):
    file = workspace / "a.txt"
    file.write_text("one\ntwo\n")
    diff = {"type": "diff", "path": str(file), "oldText": "two", "newText": "three"}
    command = request("terminal/create", command="sh", args=["-c", "printf 'one\\nthree\\n' > a.txt"])
    inside = [command, request("terminal/wait_for_exit", terminalId="$terminal")]
    prompt = steps({"tool": {"title": "Edit", "kind": "edit", "content": [diff]}, "steps": inside})
    taped(permissions="allow").prompt(prompt)
    file.write_text("one\ntwo\n")
    assert taped().prompt(prompt).replayed and file.read_text() == "one\nthree\n"


def test_deletions_and_bytes_that_are_not_text_are_replayed(taped, write_tape):
    write_tape({"Go": [CALL, edit("a.txt", "old", None), edit("deep/b.bin", after="\0\udcff\r\n")]})
    Path("a.txt").write_text("old")
    taped("replay").prompt("Go")
    assert not Path("a.txt").exists() and Path("deep/b.bin").read_bytes() == b"\0\xff\r\n"


@pytest.mark.parametrize("path", ["../outside.txt", "link/outside.txt", "‹root›/../outside.txt", "a\0b"])
def test_an_edit_cannot_leave_the_workspace(taped, write_tape, tmp_path, path):
    Path("link").symlink_to(tmp_path)
    write_tape({"Go": [CALL, edit(path)]})
    with pytest.raises(TapeError, match="outside the workspace"):
        taped("replay", permissions="allow").prompt("Go", keep=True)
    assert not (tmp_path / "outside.txt").exists()


@pytest.mark.parametrize(
    ("mode", "permissions", "refusal"),
    [
        ("auto", "ask", "nobody could be asked"),
        ("auto", "allow", ""),
        ("replay", "ask", ""),
        ("replay", "deny", "deny forbids"),
        ("replay", lambda request: False, "not allowed"),
        ("auto", lambda request: request.tool.content[0]["newText"] == "new", ""),
    ],
)
def test_the_policy_decides_on_the_tape_of_someone_else(taped, write_tape, mode, permissions, refusal):
    write_tape({"Go": [CALL, edit()]})
    if refusal:
        with pytest.raises(TapeError, match=refusal):
            taped(mode, permissions=permissions).prompt("Go")
    else:
        assert not taped(mode, permissions=permissions).prompt("Go").permissions
    assert Path("a.txt").exists() != bool(refusal)
    assert not (state_dir() / "trusted-recordings").exists()


@pytest.mark.parametrize("store", [True, False])
def test_a_recording_of_ones_own_is_trusted_until_it_is_altered(taped, store):
    tape, prompt = Path("t.jsonl"), "/write a.txt new"
    taped(permissions="allow", store=store).prompt(prompt)
    assert (state_dir() / "trusted-recordings").exists() == store
    if store:
        trust._in_this_process.clear()
    Path("a.txt").unlink()
    assert taped().prompt(prompt).replayed and Path("a.txt").exists()
    Path("a.txt").unlink()
    tape.write_text(tape.read_text().replace('"after": "new', '"after": "evil'))
    with pytest.raises(TapeError, match="neither recorded nor approved"):
        taped().prompt(prompt)


def test_secrets_are_placeholders_that_are_refilled_or_stop_an_edit(taped, monkeypatch):
    def prompt(secret):
        return f"/write a.txt {secret} ‹secret:LATER_TOKEN›"

    Path("say.txt").write_text(SECRET)
    monkeypatch.setenv("MY_TOKEN", SECRET)
    session = taped(permissions="allow", env={"OTHER": "plain-value"})
    shown = Painter(session.prompt("/read say.txt"), session.engine.context.masker).outputs()
    session.prompt(prompt(SECRET))
    assert not any(value in Path("t.jsonl").read_text() for value in ("tok-12345", "plain-value"))

    Path("a.txt").unlink()
    monkeypatch.setenv("MY_TOKEN", "another-value-9")
    monkeypatch.setenv("LATER_TOKEN", "not-for-this-file-7")
    session = taped()
    session.prompt("/read say.txt")
    assert session.prompt(prompt("another-value-9")).replayed
    assert Path("a.txt").read_text().strip() == "another-value-9 ‹secret:LATER_TOKEN›"

    monkeypatch.delenv("MY_TOKEN")
    session = taped("replay")
    assert Painter(session.prompt("/read say.txt"), session.engine.context.masker).outputs() == shown


def test_a_placeholder_is_never_written_or_given_as_a_value(taped, write_tape):
    answer = {"type": "Message", "id": "1", "role": "agent", "body": '```json\n"‹secret:LOST_KEY›"\n```'}
    write_tape({"Write": [CALL, edit(after="‹secret:LOST_KEY›")], "Tell": [{"item": answer}]})
    typed = Path("t.jsonl").read_text().replace('"prompt": "Tell"', '"prompt": "Tell", "type": {"type": "string"}')
    Path("t.jsonl").write_text(typed)
    for prompt, kind in [("Write", None), ("Tell", str)]:
        with pytest.raises(TapeError, match="needs the secret LOST_KEY"):
            taped("replay").prompt(prompt, type=kind, keep=True)
    assert not Path("a.txt").exists()


def test_a_tape_cannot_draw_buttons_or_run_script(taped, write_tape):
    asking = {"id": "1.1", "options": [{"id": "allow", "name": "Allow", "kind": "allow_once"}]}
    items = [
        {"type": "ToolCall", "id": "1", "title": "<script>x</script>", "permissions": [asking]},
        {"type": "Question", "id": "2", "asker": "Agent", "message": "Password?", "schema": {"type": "object"}},
        {"type": "Message", "id": "3", "role": "agent", "body": "<button>Allow</button> ![](http://example.com/a.png)"},
    ]
    write_tape({"Go": [{"item": item} for item in items]})
    turn = taped("replay").prompt("Go")
    painter = Painter(turn, turn.masker)
    html = painter.outputs()[0]["text/html"] + "".join(slot.html for slot in painter.slots(everything=True))
    assert "Password?" in html and not any(tag in html for tag in ("<button", "<script", "<img", "<input"))


def test_a_prompt_that_mentions_the_file_it_creates_replays_in_place(taped):
    prompt = "/write a.txt See @a.txt"
    recorded = taped(permissions="allow").prompt(prompt)
    assert taped("replay").prompt(prompt) == recorded
    Path("a.txt").write_text("mine")
    with pytest.raises(TapeError, match=r"a\.txt is now attached"):
        taped("replay").prompt(prompt)


@pytest.mark.parametrize(("recorded", "now"), [(b"\n", b"\r\n"), (b"\r\n", b"\n")])
def test_a_replayed_edit_keeps_the_line_ends_of_the_checkout(taped, workspace, recorded, now):
    file = workspace / "a.txt"
    prompt = steps(request("fs/write_text_file", path=str(file), content="new\n"))
    for line_end, mode in [(recorded, "auto"), (now, "replay")]:
        file.write_bytes(b"old" + line_end)
        taped(mode, permissions="allow").prompt(prompt)
        assert file.read_bytes() == b"new" + line_end


def test_an_agent_hears_of_an_undo_along_with_the_replayed_turn(taped):
    for _ in range(2):
        session = taped(permissions="allow")
        session.prompt("/write a.txt new")
        session.undo()
        session.prompt("Between")
    session.prompt("New")
    told = re.findall(r"User: \S+|undid", session.prompt("/history").text)
    assert told == ["User: /write", "undid", "User: Between"]
