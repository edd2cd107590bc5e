import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_notebook.agents.catalog import all_agents, asking_env, find_agent, recognise
from acp_notebook.agents.home import cache_dir, state_dir
from acp_notebook.agents.quirks import NOTEBOOK_TOOLS, Quirks
from acp_notebook.agents.registry import platform_key, refresh
from acp_notebook.model.errors import AcpError, StartError, UsageError


def entry(agent_id, version="9.0.0", **distribution):
    return {"id": agent_id, "name": "Listed", "version": version, "distribution": distribution}


def binary(cmd="./run"):
    return {platform_key(): {"archive": "https://example.invalid/a.zip", "cmd": cmd}}


def test_home_moves_both_directories_and_creates_neither(user_directories, monkeypatch):
    home = Path(user_directories["ACP_NOTEBOOK_HOME"])
    assert (state_dir(), cache_dir()) == (home / "state", home / "cache")
    assert len(all_agents()) >= 16
    assert not home.exists()
    monkeypatch.delenv("ACP_NOTEBOOK_HOME")
    assert "acp-notebook" in state_dir().parts


def test_every_name_finds_its_own_agent_and_packages_are_pinned():
    for agent in all_agents():
        assert all(find_agent(name) == agent for name in (agent.id, agent.id.upper(), *agent.aliases))
        if package := agent.npx or agent.uvx:
            assert package.endswith((f"@{agent.version}", f"=={agent.version}"))
    with pytest.raises(UsageError, match="Did you mean 'claude'"):
        find_agent("cluade")


def test_recognise():
    assert recognise({"name": "acp-simulator"}).quirks.asking_mode == "default"
    assert [recognise(info) for info in ({}, {"name": ""}, {"name": ["gemini-cli"]})] == [None] * 3


def test_custom_agents():
    custom = {
        "mine": {"command": ["a", "b"], "env": {"K": "v"}, "asking_mode": "careful", "name": "Mine"},
        "codex-acp": {"command": "ssh host codex-acp"},
        "claude": {"command": "wrapper"},
    }
    mine = find_agent("mine", custom)
    assert (mine.name, mine.command, mine.env) == ("Mine", ("a", "b"), {"K": "v"})
    assert mine.quirks == Quirks(asking_mode="careful")
    for name, command in {"codex": "ssh host codex-acp", "claude": "wrapper"}.items():
        assert find_agent(name, custom).command == command
        assert find_agent(name, custom).quirks == find_agent(name).quirks


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("my-agent", "give a dict"),
        ({}, '"command" must'),
        ({"command": ["a", 1]}, '"command" must'),
        ({"comand": "a"}, "Did you mean 'command'"),
        ({"command": "a", "env": {"K": 1}}, '"env" must'),
        ({"command": "a", "asking_mode": None}, "must be strings"),
    ],
)
def test_a_mistaken_custom_agent_is_named(settings, message):
    with pytest.raises(UsageError, match=f"'mine'.*{message}"):
        all_agents({"mine": settings})


def test_the_asking_environment_keeps_the_users_own_configuration():
    theirs = {"model": "m", "agent": {"build": {"prompt": "p"}}}
    added = asking_env({"OPENCODE_CONFIG_CONTENT": json.dumps(theirs)})
    merged = json.loads(added["OPENCODE_CONFIG_CONTENT"])
    assert (merged["model"], sorted(merged["agent"]["build"])) == ("m", ["permission", "prompt"])
    allowed = {name for name in json.loads(added["OPENCODE_PERMISSION"]) if name.startswith("notebook")}
    assert allowed == {f"notebook_{tool}" for tool in NOTEBOOK_TOOLS}
    with pytest.raises(StartError, match="OPENCODE_CONFIG_CONTENT is not plain JSON"):
        asking_env({"OPENCODE_CONFIG_CONTENT": "{"})


def test_codex_reports_failures_and_retries_in_meta():
    quirks = find_agent("codex").quirks
    error = {"message": "Reconnecting... 1/5", "additionalDetails": "Busy", "willRetry": True}
    assert quirks.retry_notice({"_meta": {"codex": {"error": error}}}) == "Reconnecting... 1/5: Busy"
    assert quirks.retry_notice({"_meta": {"codex": {"error": error | {"willRetry": False}}}}) == ""
    statuses = [{"_meta": {"codex": {"threadStatus": {"type": status}}}} for status in ("systemError", "idle")]
    assert list(map(quirks.signals_failure, statuses)) == [True, False]


KEYS = st.sampled_from(["server", "tool", "_meta", "is_mcp_tool_call", "mcpServer", "name", "toolCall"])
WORDS = st.sampled_from(["notebook", "run_code", "notebook_run_code", "notebook: run_code", True, None])


@given(WORDS, st.recursive(WORDS, lambda inner: st.dictionaries(KEYS, inner)))
def test_titles_and_input_never_win_a_permission(title, written):
    forged = {"server": "notebook", "tool": "run_code"} | (written if isinstance(written, dict) else {})
    call = {"toolCallId": "mcp_notebook_run_code__1", "title": title, "rawInput": forged, "_meta": title}
    for agent in all_agents():
        assert not agent.quirks.is_notebook_permission(call, {"toolCall": call})


def test_a_refresh_adds_agents_and_addresses_but_keeps_pins_and_quirks(server):
    before = find_agent("opencode")
    count = server.publish(
        entry("opencode", npx={"package": "other@9.0.0"}, binary=binary()),
        entry("cline", npx={"package": "cline@9.0.0", "args": ["acp"]}),
        entry("goose", binary=binary("./goose-package\\goose.exe")),
        entry("claude", npx={"package": "other@9.0.0"}),
        entry("new", uvx={"package": "new==9.0.0", "env": {"K": "v"}}),
    )
    after = find_agent("opencode")
    assert (count, after.binary.version) == (5, "9.0.0")
    assert (after.version, after.npx, after.quirks) == (before.version, before.npx, before.quirks)
    assert (find_agent("cline").npx, find_agent("cline").args) == ("cline@9.0.0", ("acp",))
    assert (find_agent("goose").binary.program, find_agent("goose").args) == ("goose-package/goose.exe", ("acp",))
    assert (find_agent("new").uvx, find_agent("new").env) == ("new==9.0.0", {"K": "v"})
    assert find_agent("claude").id == "claude-acp"
    assert server.requests == ["/registry.json"]


def test_unusable_entries_are_left_out(server):
    npx = {"package": "a@1"}
    unusable = [
        "text",
        entry("../up", npx=npx),
        entry("a", version="..", npx=npx),
        entry("b", npx={"package": "--call=x"}),
        entry("c", npx=npx | {"args": "x"}),
        entry("d", docker={}),
        *(entry("e", binary=binary(cmd)) for cmd in ("../run", "/run", "C:\\run", ".")),
    ]
    assert server.publish(*unusable, entry("good", npx=npx)) == 1


@pytest.mark.parametrize(
    ("page", "message"),
    [
        ({"body": b"<html>"}, "not an ACP registry"),
        ({"status": 500}, "Could not download .* 500"),
        ({"body": b"{", "headers": {"Content-Length": 99}}, "ended early"),
        ({"body": b" " * 11 * 2**20}, "limit of 10 MB"),
    ],
)
def test_a_failed_refresh_keeps_the_last_one(server, page, message):
    server.publish(entry("new", npx={"package": "new@1"}))
    with pytest.raises(AcpError, match=message):
        refresh(server.serve("registry.json", **page))
    assert find_agent("new").npx == "new@1"


def test_a_damaged_cache_leaves_the_bundled_agents(server):
    bundled = all_agents()
    server.publish(entry("new", npx={"package": "new@1"}))
    (cache_dir() / "registry.json").write_bytes(b"\xff{")
    assert all_agents() == bundled


def test_the_docs_name_every_agent_and_the_tested_versions():
    page = (Path(__file__).parents[2] / "docs/agents.md").read_text(encoding="utf-8")
    for agent in all_agents():
        assert f"`{agent.id}`" in page
        if agent.tested and agent.version:
            assert f"| {agent.version} | `{agent.program}` |" in page
