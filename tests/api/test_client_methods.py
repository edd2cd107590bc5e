"""What an agent may ask of us: permission, files, terminals, forms and extension methods."""

import asyncio
import json
import stat
import sys

import psutil
import pytest
from support.simulator import ask, is_gone, replies, request, steps
from support.wait import until

import acp_notebook
from acp_notebook import errors
from acp_notebook.model.items import Compaction, Media, Notice, Question, Subagent

ALWAYS_ONLY = [{"optionId": "always", "name": "Always", "kind": "allow_always"}]


def write(path, content="new\n"):
    return request("fs/write_text_file", path=str(path), content=content)


def read(path, **more):
    return request("fs/read_text_file", path=str(path), **more)


def terminal(action):
    return request(f"terminal/{action}", terminalId="$terminal")


@pytest.mark.parametrize(
    ("policy", "outcome", "decider"),
    [("allow", "allow_once", "policy"), ("deny", "reject_once", "policy"), ("ask", "reject_once", "nobody")],
)
def test_a_policy_decides_and_never_picks_always(start, policy, outcome, decider):
    turn = start(permissions=policy).prompt(steps(ask(), ask() | {"options": ALWAYS_ONLY}))
    assert turn.text == f"outcome: {outcome}\n\noutcome: cancelled"
    assert turn.permissions[0].decider == decider


def test_a_callback_decides_and_a_broken_one_rejects(start):
    async def later():
        return True

    verdicts = {"yes": lambda: True, "no": lambda: None, "id": lambda: "allow_always", "async": later}
    verdicts |= {"raises": lambda: 1 / 0, "nonsense": lambda: "sure", "exits": sys.exit}
    turn = start(permissions=lambda request: verdicts[request.tool.title]()).prompt(steps(*map(ask, verdicts)))
    assert [permission.choice.kind for permission in turn.permissions] == [
        *("allow_once", "reject_once", "allow_always", "allow_once", "reject_once", "reject_once", "reject_once")
    ]
    assert "ZeroDivisionError" in turn.items_of(Notice)[0].description


def test_an_approval_covers_its_own_write_or_command_once(start, workspace):
    asked = []
    session = start(permissions=lambda request: asked.append(request.tool.title) or len(asked) in (1, 2, 3, 6))
    session.prompt("/write a.txt first")
    assert session.prompt("/bash echo hi").tool_calls[0].output == "hi\n"
    assert asked == ["Write a.txt", "echo hi"]
    edit = {"ask": {"title": "Edit", "kind": "edit", "locations": [{"path": str(workspace / "a.txt")}]}}
    other = request("terminal/create", command="touch b.txt")
    session.prompt(steps(edit, write(workspace / "b.txt"), write(workspace / "a.txt"), write(workspace / "a.txt", "3")))
    session.prompt(steps(ask("ls"), other))
    assert asked[3:] == [f"Write {workspace}/b.txt", f"Write {workspace}/a.txt", "ls", "touch b.txt"]
    assert [(path.name, path.read_text()) for path in workspace.iterdir()] == [("a.txt", "new\n")]


def test_an_approval_does_not_cover_another_environment_or_directory(start, workspace):
    (workspace / "sub").mkdir()
    session = start(permissions=lambda request: "cwd" not in request.tool.raw_input)
    for change in ({"env": [{"name": "BASH_ENV", "value": "x"}]}, {"cwd": str(workspace / "sub")}):
        turn = session.prompt(steps(ask("ls"), request("terminal/create", command="ls", **change)))
        assert [permission.allowed for permission in turn.permissions] == [True, False]


def test_a_masked_secret_is_put_back_only_where_it_came_from(start, workspace):
    (settings := workspace / "settings").write_text("key = sk-0123456789")
    session = start(permissions="allow", env={"API_KEY": "sk-0123456789"})
    masked = "key = ‹secret:API_KEY›  # Edited"
    turn = session.prompt(steps(write(settings, masked), write(workspace / "other", masked)))
    assert replies(turn) == [{}, {"error": -32602}]
    assert settings.read_text() == "key = sk-0123456789  # Edited"


def test_paths_cannot_leave_the_roots(start, workspace, tmp_path):
    (extra := tmp_path / "extra").mkdir()
    (outside := tmp_path / "outside.txt").write_text("private")
    (workspace / "link").symlink_to(outside)
    (workspace / "up").symlink_to(tmp_path)
    (workspace / "dangling").symlink_to(tmp_path / "made.txt")
    paths = [outside, workspace / "../outside.txt", workspace / "link", workspace / "up/made.txt"]
    paths += [workspace / "dangling", "relative.txt", f"{workspace}-sibling/a"]
    session = start(permissions="allow", add_dirs=[extra])
    escapes = [*map(read, paths), *map(write, paths), request("terminal/create", command="pwd", cwd=str(tmp_path))]
    assert replies(session.prompt(steps(*escapes))) == [{"error": -32602}] * len(escapes)
    assert outside.read_text() == "private" and not (tmp_path / "made.txt").exists()
    session.prompt(steps(write(extra / "deep/new.txt")))
    assert (extra / "deep/new.txt").read_text() == "new\n"


def test_files_keep_their_mode_line_ends_and_mark(start, workspace):
    (path := workspace / "run.bat").write_bytes(b"\xef\xbb\xbfone\r\ntwo\x0c\r\nthree\r\n")
    path.chmod(0o750)
    (workspace / "binary").write_bytes(b"\xff\xfe")
    script = [read(path, line=2, limit=1), write(path, "a\nb\n"), read(workspace / "none"), read(workspace / "binary")]
    script += [read(workspace), request("fs/read_text_file")]
    assert replies(start(permissions="allow").prompt(steps(*script))) == [
        {"content": "two\x0c\r\n"},
        {},
        *({"error": code} for code in (-32002, -32602, -32603, -32602)),
    ]
    assert (path.read_bytes(), stat.S_IMODE(path.stat().st_mode)) == (b"\xef\xbb\xbfa\r\nb\r\n", 0o750)
    assert len(list(workspace.iterdir())) == 2


def test_terminals_in_full(start):
    session = start(permissions="allow")
    limited = request("terminal/create", command="printf", args=["%s", "abcé€"], outputByteLimit=4)
    _, waited, output, _, released = replies(
        session.prompt(steps(limited, *map(terminal, ("wait_for_exit", "output", "release", "output"))))
    )
    assert waited == {"exitCode": 0, "signal": None} and released == {"error": -32002}
    assert output == {"output": "€", "truncated": True, "exitStatus": waited}
    sleeper = request("terminal/create", command="exec sleep 60")
    assert replies(session.prompt(steps(sleeper, terminal("kill"), terminal("output"))))[2]["exitStatus"]["signal"]
    missing = request("terminal/create", command="no-such-program", args=["x"])
    assert replies(session.prompt(steps(missing, terminal("wait_for_exit"))))[1]["exitCode"] == 127


def test_terminal_output_is_live_and_a_cancel_ends_the_command(start):
    session = start(permissions="allow")
    future = session.submit("/bash sleep 60 & echo $!; wait")
    printed = until(lambda: session.turns and "".join(call.output for call in session.turns[0].tool_calls), "output")
    sleeper = psutil.Process(int(printed))
    session.cancel()
    assert isinstance(future.exception(), errors.TurnCancelled)
    until(lambda: is_gone(sleeper), "the command to end")


def test_forms_are_answered_checked_or_declined(start):
    schema = {"type": "object", "properties": {"age": {"type": "integer", "minimum": 0}}, "required": ["age"]}
    answers = {"good": {"age": 4242}, "bad": {"age": -1}, "no": None, "visit": {}}
    forms = [
        request("elicitation/create", mode="form", message=key, requestedSchema=schema) for key in list(answers)[:3]
    ]
    forms += [request("elicitation/create", mode="url", message="visit", url="https://example.org", elicitationId="1")]
    forms += [
        request("elicitation/create", mode="url", url="javascript:1"),
        request("elicitation/create", mode="voice"),
    ]
    turn = start(questions=lambda question: answers[question.message]).prompt(steps(*forms))
    assert replies(turn) == [
        {"action": "accept", "content": {"age": 4242}},
        *({"action": action} for action in ("cancel", "decline", "accept")),
        *[{"error": -32602}] * 2,
    ]
    assert "4242" not in repr(turn.items_of(Question)) + acp_notebook.current().log()
    assert replies(start().prompt(steps(forms[0]))) == [{"action": "cancel"}]


def test_extension_hooks_middleware_and_error_codes(start):
    notified = []

    def shout(direction, message):
        return json.loads(json.dumps(message).replace("quiet", "LOUD")) if direction == "out" else message

    hooks = {"_test/add": lambda params: {"sum": params["a"] + 1}, "vendor/note": notified.append}
    session = start(extensions=hooks, middleware=[shout])
    script = [request("_test/add", a=1), request("_test/add"), request("_test/other")]
    script += [request("fs/read_text_file", sessionId="other", path="/"), {"notify": "vendor/note", "params": {"n": 1}}]
    assert replies(session.prompt(steps(*script))) == [
        {"sum": 2},
        *({"error": code} for code in (-32603, -32601, -32002)),
    ]
    assert until(lambda: notified, "the notification")[0]["n"] == 1
    assert "> LOUD" in session.prompt("quiet").text
    with pytest.raises(errors.AgentError) as raised:
        session.request("_test/unknown")
    assert raised.value.code == -32601


def test_a_middleware_that_raises_fails_the_turn_at_once(start):
    session = start(middleware=[lambda direction, message: 1 / 0 if "Trip" in str(message) else message])
    with pytest.raises(errors.AgentExited, match="a middleware raised ZeroDivisionError"):
        session.prompt("Trip")
    assert session.prompt("Hello").status == "completed"


def test_a_withdrawn_request_is_closed(start):
    async def never(request):
        await asyncio.Event().wait()

    withdrawn = request("session/request_permission", toolCall={"toolCallId": "t"}, options=ALWAYS_ONLY)
    turn = start(permissions=never).prompt(steps(withdrawn | {"cancel_after": 0.5}))
    assert turn.permissions[0].decider == "cancelled"


def test_subagents_compaction_notices_and_media_reach_the_transcript(start):
    session = start()
    turn = session.prompt("/scenario subagent")
    subagent = turn.items_of(Subagent)[0]
    assert any(item.parent == subagent.id for item in turn.items.values())
    assert session.prompt("/scenario compaction").items_of(Compaction)[0].status == "completed"
    assert session.prompt("/scenario notices").items_of(Notice)
    kinds = {media.block["type"] for media in session.prompt("/scenario media").items_of(Media)}
    assert kinds == {"image", "audio", "resource", "resource_link"}


def test_undo_is_byte_for_byte_and_all_or_nothing(start, workspace):
    session, original = start(permissions="allow"), b"caf\xe9\r\n"
    old, gone, new = (workspace / name for name in ("old.txt", "gone.txt", "new.txt"))
    old.write_bytes(original)
    gone.write_text("Keep me")
    gone.chmod(0o700)
    moved = {"title": "Move", "kind": "move", "locations": [{"path": str(gone)}, {"path": str(new)}]}
    shell = [request("terminal/create", command="mv gone.txt new.txt"), terminal("wait_for_exit")]
    session.prompt(steps(write(old, "1"), write(old, "2"), {"tool": moved, "guarded": True, "steps": shell}))
    new.write_text("The user's work")
    with pytest.raises(errors.UsageError, match=r"new\.txt has changed since"):
        session.undo()
    assert old.read_text() == "2" and not gone.exists()
    new.write_text("Keep me")
    assert set(session.undo()) == {old, gone, new}
    assert (old.read_bytes(), gone.read_text(), new.exists()) == (original, "Keep me", False)
    assert stat.S_IMODE(gone.stat().st_mode) == 0o700
    with pytest.raises(errors.UsageError, match="Nothing to undo"):
        session.undo()
    session.prompt("Go on")
    assert "The user undid your file edits" in session.prompt("/history").text
    session.prompt(steps(write(new), {"tool": {"title": "Edit", "kind": "edit", "locations": [{"path": str(old)}]}}))
    with pytest.raises(errors.UsageError, match=r"no copy of \./old\.txt"):
        session.undo()
    assert new.exists()


def test_undo_after_a_map_that_edited_does_not_take_back_an_earlier_turn(start, workspace):
    session = start(permissions="allow")
    session.prompt("/write a.txt first")
    session.map(["/write b.txt second"])
    with pytest.raises(errors.UsageError, match="edits of a `map`"):
        session.undo()
    assert (workspace / "a.txt").exists()
