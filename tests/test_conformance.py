"""`python -m acp_notebook check`, and the table of its results in docs/agents.md."""

import json
import shlex
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support.real_agents import DONE

from acp_notebook.__main__ import main

DOCS = Path(__file__).parents[1] / "docs/agents.md"


def documented(agent):
    table = DOCS.read_text(encoding="utf-8").partition("| Scenario |")[2].partition("\n\n")[0]
    header, _, *rows = ([cell.strip(" `") for cell in line.strip("|").split("|")] for line in table.splitlines())
    return {row[0]: row[header.index(agent) + 1] for row in rows}


def outcomes(printed):
    return dict(line.split()[:2] for line in printed.splitlines() if not line.startswith(" "))


def check_simulator(capsys, *flags):
    status = main(["check", "--command", shlex.join([sys.executable, "-m", "acp_notebook.simulator", *flags])])
    return status, capsys.readouterr().out


def test_the_simulator_gets_the_documented_results(workspace):
    command = [sys.executable, "-m", "acp_notebook", "check", "simulator"]
    assert outcomes(subprocess.check_output(command, text=True)) == documented("simulator")
    assert not list(workspace.iterdir())


def test_a_real_agent_gets_the_documented_results(real_agent, capsys):
    release = threading.Event()
    counting = [[{"text": "One, two, three. "}, {"text": "Four.", "after": release}]]
    real_agent.play(DONE, counting, DONE, real_agent.shell("touch check.txt"))
    try:
        status = main(["check", real_agent.id])
    finally:
        release.set()
    printed = capsys.readouterr().out
    assert (outcomes(printed), status) == (documented(real_agent.id), 0), printed


def test_what_an_agent_does_not_offer_is_no_failure(capsys):
    status, printed = check_simulator(capsys, "--legacy", "--without", "resume,fork,delete")
    unsupported = dict.fromkeys(("resume", "fork", "delete"), "unsupported")
    assert (outcomes(printed), status) == (documented("simulator") | unsupported, 0)


def test_a_faulty_agent_fails_and_the_other_scenarios_still_run(capsys, workspace):
    Path("faulty.json").write_text(json.dumps({"ready": [{"fail": "Out of order"}]}))
    status, printed = check_simulator(capsys, "--script", str(workspace / "faulty.json"))
    failed = dict.fromkeys(("prompt", "cancel", "fork", "resume", "load"), "fail")
    assert (outcomes(printed), status) == (documented("simulator") | failed, 1)
    assert "Out of order" in printed


def test_an_agent_that_writes_unasked_fails(capsys):
    write, serve = "open('check.txt', 'w').close()", "runpy.run_module('acp_notebook.simulator', None, '__main__')"
    assert main(["check", "--command", shlex.join([sys.executable, "-c", f"import runpy; {write}; {serve}"])]) == 1
    assert "It wrote a file that nobody had allowed." in capsys.readouterr().out


def test_an_agent_that_cannot_start_fails_at_once(capsys):
    assert main(["check", "claud"]) == 1
    printed = capsys.readouterr().out
    assert outcomes(printed) == {"start": "fail"}
    assert "Did you mean 'claude'?" in printed


@pytest.mark.parametrize("arguments", [[], ["simulator", "--command", "x"], ["simulator", "--timeout", "0"]])
def test_bad_arguments_are_refused(arguments):
    with pytest.raises(SystemExit, match="2"):
        main(["check", *arguments])
