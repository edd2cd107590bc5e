"""Options, the store, and carrying a conversation on."""

import json
import sqlite3
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
from support.simulator import COMMAND, steps

import acp_notebook
from acp_notebook import errors
from acp_notebook.runtime.store import Store

SECRET = "sk-live-0123456789abcdef"


def agent_status(session):
    return json.loads(session.prompt("/status").text.strip("`json\n"))


@pytest.mark.parametrize("flags", [("--delay", "0"), ("--legacy",)])
def test_options_are_set_by_name_and_survive_a_restart(start, flags):
    session = start(*flags, model="sim large", system="Be brief.")
    assert session.state.label("mode") == "Default"
    session.configure("mode", "Accept edits")
    session.prompt("Hello")
    session.restart()
    assert [session.state.option(key).value for key in ("model", "mode")] == ["sim-large", "accept-edits"]
    assert ("session/set_model" in session.log()) == (flags == ("--legacy",))
    assert "Be brief." in session.prompt("/history").text


def test_what_the_agent_lacks_is_not_sent(start, tmp_path):
    session = start(
        "--without", "systemPrompt,additionalDirectories,list,title,http", system="Be brief.", add_dirs=[tmp_path]
    )
    session.prompt("One")
    session.prompt("Two")
    assert session.prompt("/history").text.count("Be brief.") == 1
    session.rename("Ours alone")
    assert session.state.title == "Ours alone"
    with pytest.raises(errors.UsageError, match="does not support session/list"):
        session.agent_sessions()
    with pytest.raises(errors.UsageError, match="cannot use http MCP servers"):
        start("--without", "http", mcp={"mcpServers": {"web": {"type": "http", "url": "http://127.0.0.1:1"}}})


def test_the_agents_own_sessions_are_listed_across_pages_and_deleted(start):
    session = start(config={"thinking": "on"})
    assert session.prompt("Hello").reasoning
    session.rename("Mine")
    session.map(["Hello"] * 22)
    listed = session.agent_sessions()
    assert len(listed) >= 23 and "Mine" in [entry.get("title") for entry in listed]
    session.delete_agent_session(next(entry["sessionId"] for entry in listed if entry.get("title") != "Mine"))
    assert len(session.agent_sessions()) == len(listed) - 1
    assert session.request("session/options")["configOptions"]


@pytest.mark.parametrize(("without", "origin"), [("fork", "resume"), ("resume", "load"), ("resume,load,fork", "seed")])
def test_resume_and_fork_continue_in_the_best_way_that_there_is(start, without, origin):
    with start("--without", without, permissions="allow", mode="bypass", model="sim-large") as first:
        before = [first.prompt("Remember the blue heron"), first.prompt("/scenario media")]
    session = acp_notebook.resume()
    assert (session.id, session.turns, session.engine.conversation.origin) == (first.id, before, origin)
    assert [session.state.option(key).value for key in ("model", "mode")] == ["sim-large", "default"]
    assert session.prompt("/write a.txt text").permissions[0].decider == "nobody"
    session.prompt("Next")
    branch = session.fork()
    branch.prompt("Only in the branch")
    told, branch_told = session.prompt("/history").text, branch.prompt("/history").text
    assert told.count("text: Next") == 1 and told.index("blue heron") < told.index("text: Next")
    assert "Only in the branch" not in told
    assert branch_told.index("blue heron") < branch_told.index("Only in the branch")
    session.close()
    assert branch.prompt("Hello").status == "completed"


def test_a_seed_is_bounded_and_keeps_the_newest_turns(start):
    session = start(rotate_after=6)
    for number in range(6):
        session.prompt(steps({"say": f"answer-{number} ", "times": 3000, "chunk": 9000}))
    session.prompt("In a new conversation")
    told = session.prompt("/history").text
    assert "answer-5" in told and "answer-0" not in told and len(told) < 70_000


def test_the_store_is_private_and_holds_no_secret(start, user_directories, tmp_path):
    header = "Bearer tok_9876543210zyxw"
    mcp = {"mcpServers": {"web": {"type": "http", "url": "http://127.0.0.1:1", "headers": {"Authorization": header}}}}
    env = {"MY_API_KEY": SECRET, "BASE_URL": "http://127.0.0.1:2/private-gateway", "DEBUG": "1"}
    with start(env=env, mcp=mcp) as session:
        session.prompt(steps({"say": f"{SECRET} {header[7:]} DEBUG is 1", "chunk": 5}, {"stderr": SECRET}))
        for suffix in ("md", "html", "json"):
            session.export(tmp_path / f"out.{suffix}")
    exports = [path.read_text() for path in tmp_path.glob("out.*")]
    assert all("DEBUG is 1" in text and "secret:MY_API_KEY" in text for text in exports)
    store = Store().path
    for text in (*exports, session.log(), store.read_bytes().decode(errors="replace")):
        assert SECRET not in text and header[7:] not in text and "private-gateway" not in text
    assert [stat.S_IMODE(path.stat().st_mode) for path in (store.parent, store)] == [0o700, 0o600]
    with pytest.raises(errors.UsageError, match=r"--env MY_API_KEY=….*--env BASE_URL=….*server 'web'"):
        acp_notebook.resume()
    with acp_notebook.resume(env=env, mcp=mcp) as again:
        assert agent_status(again)["mcpServers"] == ["web"]
    acp_notebook.resume(waive=True).close()


def test_credentials_in_a_servers_arguments_are_neither_stored_nor_logged(start, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://me:hunter2@db/main")
    with start(mcp={"mcpServers": {"db": {"command": sys.executable, "args": ["${DATABASE_URL}"]}}}) as session:
        session.prompt("Hello")
    assert "hunter2" not in session.log() and b"hunter2" not in Store().path.read_bytes()


def test_resuming_again_keeps_the_session_and_refuses_other_options(start):
    for prompt in ("Older", "Newer"):
        with start() as session:
            session.prompt(prompt)
    with pytest.raises(errors.UsageError, match="stays in the store"):
        acp_notebook.resume(store=False)
    assert [acp_notebook.resume(permissions="allow").turns[0].prompt for _ in range(2)] == ["Newer", "Newer"]
    with pytest.raises(errors.UsageError, match="Stop it first"):
        acp_notebook.resume("simulator", permissions="deny")


def test_nothing_is_stored_when_that_is_turned_off(start):
    with start(store=False) as session:
        session.prompt("Hello")
    assert not Store().path.exists() and acp_notebook.stored_sessions() == ([], 0)


def test_resume_picks_a_free_session_of_this_notebook_and_forget_deletes(start, monkeypatch):
    ids = {}
    for notebook in ("ours", "theirs"):
        monkeypatch.setenv("JPY_SESSION_NAME", f"{notebook}.ipynb")
        with start(name=notebook) as session:
            ids[notebook] = session.prompt(f"Words of {notebook}") and session.id
    start(name="unused").close()
    monkeypatch.setenv("JPY_SESSION_NAME", "ours.ipynb")
    assert acp_notebook.resume().id == ids["ours"]
    with pytest.raises(errors.UsageError, match="open in a running kernel"):
        acp_notebook.forget(ids["ours"])
    with pytest.raises(errors.UsageError, match="Did you mean 'theirs'"):
        acp_notebook.resume("their")
    acp_notebook.forget(ids["theirs"])
    assert b"Words of theirs" not in Store().path.read_bytes()
    with pytest.raises(errors.UsageError, match="no session to resume"):
        acp_notebook.resume(name="another")


@pytest.mark.parametrize("damage", ["junk", "newer"])
def test_a_damaged_or_newer_store_is_reported_and_left(start, damage):
    path = Store().path
    path.parent.mkdir(parents=True)
    if damage == "junk":
        path.write_bytes(b"This is not a database. " * 100)
    else:
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    for attempt in (start, acp_notebook.resume, acp_notebook.stored_sessions):
        with pytest.raises(errors.StoreError, match="--no-store"):
            attempt()
    assert path.read_bytes() == before


WRITER = """
import itertools, sys
from acp_notebook.runtime.store import Store, StoredSession
for count in itertools.count(1):
    Store().save(StoredSession(sys.argv[1], "n", "a", "", "", "", count, 0, "", "{}"), {count: {"text": "x" * 20_000}})
    print(flush=True)
"""


def test_the_store_survives_many_writers_killed_mid_write():
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, name], stdout=subprocess.PIPE) for name in "abcd"]
    for writer in writers:
        assert all(writer.stdout.readline() for _ in range(5))
        writer.kill()
        writer.communicate()
    stored, total = Store().recent(10)
    assert total == 4
    assert all(len(Store().claim(session, "")) == session.turns >= 5 for session in stored)


def test_a_version_1_store_opens_whole(start, workspace):
    path = Store().path
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as database:
        database.executescript(Path(__file__).with_name("store-v1.sql").read_text())
    session = acp_notebook.resume("kept", cwd=workspace)
    kinds = {type(item).__name__ for turn in session.turns for item in turn.items.values()}
    assert kinds == {"Message", "Media", "ToolCall", "Plan", "Notice", "Compaction", "Subagent", "Question"}
    assert session.turns[1].permissions[0].allowed and session.state.usage.cost > 0
    session.prompt("Go on")
    assert "User: /scenario tour" in session.prompt("/history").text


def test_sessions_that_start_at_once_get_names_of_their_own(start):
    with ThreadPoolExecutor(3) as pool:
        sessions = list(pool.map(lambda _: start(), range(3)))
    assert sorted(session.name for session in sessions) == ["simulator", "simulator-2", "simulator-3"]
    assert not any(session.closed for session in sessions)


def test_a_failed_resume_leaves_the_stored_session_as_it_was(start):
    with start(env={"BASE_URL": "somewhere"}) as session:
        session.prompt("Hello")
    with pytest.raises(errors.UsageError, match="typo"):
        acp_notebook.resume(waive=True, model="typo", name="renamed")
    with pytest.raises(errors.UsageError, match="BASE_URL"):
        acp_notebook.resume()
    assert acp_notebook.resume(waive=True).name == "simulator"


def test_resuming_spares_a_conversation_that_has_the_same_name(start):
    with start() as old:
        old.prompt("Hello")
    (live := start(store=False)).prompt("Precious")
    assert acp_notebook.resume(old.id).name == "simulator-2" and not live.closed


@pytest.mark.parametrize("change", [{"system": "Be brief"}, {"cwd": ".."}])
def test_resuming_with_other_instructions_or_elsewhere_seeds_a_new_conversation(start, change):
    with start(system="Be thorough") as session:
        session.prompt("Hello")
    assert acp_notebook.resume(**change).engine.conversation.origin == "seed"


def test_one_further_directory_needs_no_list(start, workspace):
    assert start(add_dirs="../", env={"RETRIES": 1}).engine.options.roots == (workspace, workspace.parent)


def test_secrets_of_other_sessions_and_new_ones_stay_out_of_reprs_and_exports(start, monkeypatch):
    start(env={"OTHER_KEY": SECRET})
    turn = (session := start()).prompt(steps({"say": f"{SECRET} late-1234567"}))
    monkeypatch.setenv("LATE_TOKEN", "late-1234567")
    session.export("out.md")
    for text in (repr([turn]), Path("out.md").read_text()):
        assert SECRET not in text and "late-1234567" not in text


def test_half_a_character_in_a_prompt_harms_nothing(start):
    with start() as session:
        assert session.prompt("Open caf\udce9.csv").prompt == "Open caf\ufffd.csv"
    assert len(acp_notebook.resume().turns) == 1


def test_two_sessions_keep_secrets_of_the_same_name_apart(start, workspace):
    (file := workspace / ".env").write_text("aaaa1111aaaa bbbb2222bbbb")
    start(env={"API_KEY": "bbbb2222bbbb"}, name="ended").close()
    session = start(env={"API_KEY": "aaaa1111aaaa"}, permissions="allow")
    placeholders = "‹secret:API_KEY› ‹secret:ended.API_KEY›"
    assert session.prompt(steps({"say": file.read_text()})).masked_text == placeholders
    session.prompt(f"/write .env {placeholders} more")
    assert file.read_text().strip() == "aaaa1111aaaa bbbb2222bbbb more"


def test_secrets_in_arguments_and_in_a_custom_agent_are_neither_shown_nor_stored(workspace):
    values = ["sk-flag-123456", "tok-header-123456", "sk-custom-123456"]
    server = {"command": "srv", "args": ["--api-key", values[0], "--header", f"Authorization: Bearer {values[1]}"]}
    agents = {"mine": {"command": COMMAND, "env": {"MY_KEY": values[2]}}}
    options = {"custom_agents": agents, "mcp": {"mcpServers": {"a": server}}, "permissions": "allow"}
    with acp_notebook.start("mine", **options) as session:
        turn = session.prompt("/bash echo $MY_KEY")
        assert values[2] in turn.tool_calls[0].output
        log = session.log()
    assert not [value for value in values if value in log or value.encode() in Store().path.read_bytes()]


def test_closing_says_when_turns_were_not_stored_and_frees_the_session(start, monkeypatch):
    def full(store):
        raise store.damaged("the disk is full")

    (session := start()).prompt("One")
    acp_notebook.stored_sessions()
    with monkeypatch.context() as patch:
        patch.setattr(Store, "_transaction", full)
        session.prompt("Two")
        with pytest.raises(errors.StoreError, match=r"not stored.*disk is full"):
            session.close()
    assert [turn.prompt for turn in acp_notebook.resume().turns] == ["One"]
