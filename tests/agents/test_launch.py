import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_notebook.agents.catalog import find_agent
from acp_notebook.agents.launch import Launch, availability, command_launch, find_launch, node_problem, split_command
from acp_notebook.model.errors import StartError

posix = pytest.mark.skipif(os.name != "posix", reason="the stand-in programs are shell scripts")


@pytest.fixture
def environ(workspace):
    return {"PATH": str(workspace)}


def program(name, prints=""):
    path = Path(name).absolute()
    path.write_text(f"#!/bin/sh\necho {prints}\necho > ran\n")
    path.chmod(0o755)
    return str(path)


@posix
def test_path_comes_before_npx(environ):
    gemini = find_agent("gemini")
    with pytest.raises(StartError, match=r"not installed. You can install Node 20 or newer.* put `gemini` on PATH"):
        find_launch(gemini, environ)
    assert availability(gemini, environ) == "needs Node"

    npx, _ = program("npx"), program("node", "v22.1.0")
    assert availability(gemini, environ) == "through npx"
    assert not Path("ran").exists()
    assert find_launch(gemini, environ) == Launch(
        (npx, "--yes", f"@google/gemini-cli@{gemini.version}", "--acp"), {}, "npx"
    )

    installed = program("gemini")
    assert find_launch(gemini, environ) == Launch((installed, "--acp"), {}, "path")
    assert availability(gemini, environ) == "installed"


@posix
def test_an_old_node_is_named(environ):
    claude = find_agent("claude")
    assert "found none" in node_problem(claude, environ)
    program("npx"), program("node", "v20.11.1")
    with pytest.raises(StartError, match=r"Claude Agent needs Node 22 or newer, found 20\.11\.1\. Get it"):
        find_launch(claude, environ)
    assert node_problem(find_agent("gemini"), environ) == node_problem(find_agent("goose"), {"PATH": ""}) == ""


@posix
def test_uvx_the_simulator_and_custom_agents(environ):
    fast, uvx = find_agent("fast-agent"), program("uvx")
    assert find_launch(fast, environ).argv == (uvx, fast.uvx, "-x")
    assert find_launch(find_agent("simulator"), {}).argv == (sys.executable, "-m", "acp_notebook.simulator")

    mine = find_agent("mine", {"mine": {"command": "./mine 'a b' $HOME #1", "env": {"K": "v"}}})
    assert availability(mine, environ) == "command not found"
    path = program("mine")
    assert find_launch(mine, environ) == Launch((path, "a b", "$HOME", "#1"), {"K": "v"}, "command")


def test_a_binary_agent_needs_a_refresh_first(environ):
    assert availability(find_agent("goose"), environ) == "needs %acp agents --refresh"
    with pytest.raises(StartError, match=r"`%acp agents --refresh`.*`%acp install goose`"):
        find_launch(find_agent("goose"), environ)


@pytest.mark.parametrize(
    ("command", "message"), [(" ", "empty"), ([], "empty"), ('a "b', "quotes"), ("nothing --acp", "'nothing'.*on PATH")]
)
def test_mistaken_commands(environ, command, message):
    with pytest.raises(StartError, match=message):
        command_launch(command, environ)


def test_a_batch_shim_takes_no_arguments_that_cmd_would_interpret():
    assert Launch(("npx.CMD", "--yes", "@a/b@1"), {}, "npx").argv[-1] == "@a/b@1"
    with pytest.raises(StartError, match="batch file"):
        Launch(("npx.CMD", "a&b"), {}, "command")


def test_windows_paths_keep_their_backslashes():
    command = r'"C:\Program Files\a.exe" --dir="C:\it is" \\host\o' + "'k"
    assert split_command(command, windows=True) == [r"C:\Program Files\a.exe", r"--dir=C:\it is", r"\\host\o'k"]


@given(st.lists(st.text("ab '\"\\#$é")))
def test_posix_splitting_undoes_quoting(words):
    assert split_command(shlex.join(words), windows=False) == words


@given(st.lists(st.text("ab '\\#$é").filter(lambda word: not word.endswith("\\"))))
def test_windows_splitting_undoes_quoting(words):
    assert split_command(subprocess.list2cmdline(words), windows=True) == words
