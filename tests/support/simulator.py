"""The simulator as a test's agent.

def test_an_answer(start):
    session = start("--legacy", permissions="allow")  # The simulator's flags, then the options of `start`.
    assert session.prompt(steps({"say": "Hi"})).text == "Hi"
"""

import json
import shlex
import sys

import psutil
import pytest

import acp_notebook

COMMAND = [sys.executable, "-m", "acp_notebook.simulator"]


def steps(*script):
    return f"/simulate {json.dumps(script)}"


def cell(*script, options=""):
    return f"%%acp {options}\n{steps(*script)}"


def run_code(code, **more):
    return {"mcp": "run_code", "arguments": {"code": code}, **more}


def request(method, **params):
    return {"request": method, "params": params}


def ask(command="make clean"):
    return {"ask": {"title": command, "kind": "execute", "rawInput": {"command": command}}}


def replies(turn):
    """What the client answered to each `request` step."""
    return [json.loads(part) for part in turn.text.split("\n\n")]


def command_option(*flags):
    return f"--command {shlex.quote(shlex.join([*COMMAND, *flags]))}"


def agent_process(session):
    return psutil.Process(session.engine.conversation.link.channel.pid)


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.fixture
def start(workspace):
    """Every session of the test is ended after it, however it was opened."""
    from acp_notebook.api import registry
    from acp_notebook.runtime.loop import submit

    def start(*flags, **options):
        return acp_notebook.start(**{"command": [*COMMAND, *flags]} if flags else {"agent": "simulator"}, **options)

    yield start
    for entry in registry.entries().values():
        submit(entry.engine.close()).result()


@pytest.fixture
def simulated(kernel):
    """A kernel with a simulator session that asks."""
    kernel.ok("%load_ext acp_notebook\n%acp start simulator")
    return kernel
