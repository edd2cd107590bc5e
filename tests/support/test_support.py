"""What other tests take on trust: a fault here would let them pass for the wrong reason."""

import asyncio
import os

import pytest


def test_outputs_are_those_that_a_notebook_would_save(any_kernel):
    any_kernel.ok("from IPython.display import HTML, clear_output")
    first = any_kernel.ok("print('gone'); clear_output(wait=True); shown = display(HTML('old'), display_id=True)")
    any_kernel.ok("shown.update(HTML('new'))")
    assert [output.data["text/html"] for output in first.outputs] == ["new"]


def test_an_interrupt_aborts_queued_cells_and_no_later_one(any_kernel):
    running = any_kernel.send("print('started', flush=True)\nwhile True: __import__('time').sleep(0.01)")
    queued = any_kernel.send("x = 1")
    running.wait_for("started")
    any_kernel.interrupt()
    assert (running.wait().error, queued.wait().status) == ("KeyboardInterrupt: ", "aborted")
    assert any_kernel.value("'x' in dir()") is False


def test_a_kernel_has_only_the_agents_environment(kernel, claude, workspace):
    assert os.environ.keys() - claude.env.keys() == {"PYTEST_CURRENT_TEST"}
    kernel.ok("import os")
    assert kernel.value("os.environ['HOME'], os.getcwd()") == (claude.env["HOME"], str(workspace))


@pytest.mark.parametrize("app", ["lab", "notebook"])
def test_a_kernel_in_the_browser_has_the_agents_environment(lab, claude, workspace, app):
    notebook = lab.open(["import os", "print(os.environ['HOME'], os.getcwd())"], app=app)
    notebook.run_all()
    notebook.wait_idle()
    assert notebook.save().cells[1].outputs[0].text == f"{claude.env['HOME']} {workspace}\n"
    assert not notebook.errors


def test_the_browser_leaves_no_loop_running():
    assert asyncio.run(asyncio.sleep(0, "ran")) == "ran"
