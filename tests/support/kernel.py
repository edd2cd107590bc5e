"""A real ipykernel, driven as a front end drives it.

    def test_a_click(kernel):  # `any_kernel` repeats the test for each Python in ACP_NOTEBOOK_TEST_PYTHONS.
        kernel.ok("%load_ext acp_notebook")
        assert kernel.value("1 + 1") == 2
        assert kernel.run("1 / 0").error == "ZeroDivisionError: division by zero"

        prompt, queued = kernel.send("%%acp\\nEdit it", stdin=True), kernel.send("x = 1")
        view = prompt.view()
        view.send({"type": "hello"})
        view.wait_for("Allow")
        view.send({"type": "stop"})
        assert (prompt.wait().status, queued.wait().status) == ("error", "aborted")

Messages are read only during a call on these objects, so wait with `kernel.until`, not `support.wait.until`.
"""

import ast
import json
import os
import sys
import time
from collections import defaultdict
from pathlib import Path

import pytest
import zmq
from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpecManager
from nbformat.v4 import output_from_msg

from support.wait import TIMEOUT

WIDGET_VIEW = "application/vnd.jupyter.widget-view+json"
OTHER_PYTHONS = [path for path in os.environ.get("ACP_NOTEBOOK_TEST_PYTHONS", "").split(os.pathsep) if path]


def write_kernelspec(kernels, python=sys.executable, env=None):
    """Define the kernel `python3` in the directory `kernels`."""
    argv = [python, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = {"argv": argv, "display_name": "Python 3", "language": "python", "env": env or {}}
    (kernels / "python3").mkdir(parents=True, exist_ok=True)
    (kernels / "python3" / "kernel.json").write_text(json.dumps(spec))


def kernel_environment():
    # ipykernel stops capturing file descriptors when it sees this variable, and users' kernels do capture them.
    return {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}


class Result:
    """What came of one cell. As in a notebook, later messages still change its outputs."""

    def __init__(self, code):
        self.code = code
        self.messages = []
        """Every IOPub message whose parent is the cell."""
        self.reply = {}
        self.idle = False
        self.outputs = []
        self._clear_next = False

    status = property(lambda self: self.reply.get("status", "running"))
    execution_count = property(lambda self: self.reply.get("execution_count"))
    payload = property(lambda self: self.reply.get("payload", []))

    @property
    def error(self):
        return f"{self.reply['ename']}: {self.reply['evalue']}" if self.status == "error" else ""

    @property
    def text(self):
        """What was printed, and the plain text of what was displayed."""
        return "\n".join(
            filter(None, (out.get("text") or out.get("data", {}).get("text/plain") for out in self.outputs))
        )

    @property
    def html(self):
        return "\n".join(filter(None, (out.get("data", {}).get("text/html") for out in self.outputs)))

    def clear(self, wait):
        self._clear_next = wait
        if not wait:
            self.outputs.clear()

    def add(self, output):
        if self._clear_next:
            self.clear(wait=False)
        if output.output_type == "stream" and self.outputs and self.outputs[-1].get("name") == output.name:
            self.outputs[-1].text += output.text
        else:
            self.outputs.append(output)

    def __repr__(self):
        traceback = "\n".join(self.reply.get("traceback", []))
        return f"<{self.status} {self.code[:200]!r}: {self.text[-2000:]!r} {traceback}>"


class Pending:
    """A cell that has been sent. `result` is what has come of it so far."""

    def __init__(self, kernel, code):
        self.kernel = kernel
        self.result = Result(code)
        self.input_requests = []

    @property
    def done(self):
        return bool(self.result.reply) and self.result.idle

    def wait(self, timeout=TIMEOUT):
        self.kernel.until(lambda: self.done, "the cell to end", timeout)
        return self.result

    def wait_for(self, text):
        """Wait until the cell's text or HTML holds `text`, even after the cell has ended."""
        self.kernel.until(lambda: text in self.result.text or text in self.result.html, f"the output {text!r}")

    def input_request(self):
        """Wait for the cell to call `input()`, and return the prompt."""
        return self._while_running(lambda: self.input_requests, "a request for input")[0]["prompt"]

    def answer(self, text):
        """Wait for the cell to call `input()`, answer, and return the prompt."""
        prompt = self.input_request()
        self.input_requests.pop(0)
        self.kernel.client.input(text)
        return prompt

    def view(self, index=0):
        """Wait for the cell to display a widget, and stand in for the page that shows it."""

        def views():
            bundles = (message["content"].get("data", {}) for message in self.result.messages)
            return [bundle[WIDGET_VIEW] for bundle in bundles if WIDGET_VIEW in bundle][index:]

        return View(self.kernel, self._while_running(views, "a widget")[0]["model_id"])

    def _while_running(self, find, what):
        self.kernel.until(lambda: find() or self.done, what)
        assert find(), f"The cell ended without {what}: {self.result}"
        return find()


class View:
    """The page's end of a widget's comm."""

    def __init__(self, kernel, comm_id):
        self.kernel = kernel
        self.comm_id = comm_id

    @property
    def received(self):
        """The custom messages that the kernel has sent so far."""
        self.kernel.read()
        return self.kernel.custom_messages[self.comm_id]

    def send(self, content):
        self.kernel.request("comm_msg", {"comm_id": self.comm_id, "data": {"method": "custom", "content": content}})

    def wait_for(self, text):
        """Wait for a custom message whose JSON holds `text`, and return the first such."""
        received = self.received

        def found():
            return [message for message in received if text in json.dumps(message, ensure_ascii=False)]

        return self.kernel.until(found, f"{text!r} in the widget's messages")[0]


class Kernel:
    def __init__(self, python, cwd, directory):
        write_kernelspec(directory, python)
        self.manager = KernelManager(
            kernel_name="python3",
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[str(directory)]),
            connection_file=str(directory / "connection.json"),
        )
        self.manager.start_kernel(cwd=str(cwd), env=kernel_environment())
        self._connect()

    @property
    def pid(self):
        return self.manager.provisioner.pid

    def send(self, code, stdin=False, cell_id=None, **fields):
        """Queue a cell, as Run All does. `fields` go in the `execute_request`."""
        cells = list(self._cells.values())
        if cells and cells[-1].done and cells[-1].result.status != "ok":
            # For a moment after an error, the kernel aborts new cells along with the queued ones.
            self._round_trip()
        content = {"code": code, "silent": False, "allow_stdin": stdin, "stop_on_error": True, **fields}
        pending = self._cells[self.request("execute_request", content, cell_id)] = Pending(self, code)
        return pending

    def run(self, code, stdin=False, cell_id=None):
        return self.send(code, stdin, cell_id).wait()

    def ok(self, code, stdin=False, cell_id=None):
        result = self.run(code, stdin, cell_id)
        assert result.status == "ok", repr(result)
        return result

    def value(self, expression):
        """The value of an expression whose repr is a literal. It leaves no trace in the history."""
        result = self.send("", silent=True, user_expressions={"value": f"repr(({expression}))"}).wait()
        value = result.reply["user_expressions"]["value"]
        assert value["status"] == "ok", f"{expression} raised {value['ename']}: {value['evalue']}"
        return ast.literal_eval(ast.literal_eval(value["data"]["text/plain"]))

    def interrupt(self):
        self.manager.interrupt_kernel()

    def restart(self):
        """Restart as the button does, with the environment as it is now."""
        self.client.stop_channels()
        self.manager.restart_kernel(env=kernel_environment())
        self._connect()

    def close(self):
        self.client.stop_channels()
        self.manager.shutdown_kernel()

    def request(self, kind, content, cell_id=None):
        """Send any message on the shell channel, and return its id."""
        message = self.client.session.msg(kind, content, metadata={"cellId": cell_id} if cell_id else {})
        self.client.shell_channel.send(message)
        return message["header"]["msg_id"]

    def until(self, predicate, what="a condition", timeout=TIMEOUT):
        """Read messages until `predicate()` is true, and return its value."""
        __tracebackhide__ = True
        deadline = time.monotonic() + timeout
        while not (value := predicate()):
            if not self.read(0.1) and not self.manager.is_alive():
                raise AssertionError(f"The kernel died while we waited for {what}.\n{self._recent()}")
            if time.monotonic() > deadline:
                raise AssertionError(f"Waited {timeout} s for {what}.\n{self._recent()}")
        return value

    def read(self, timeout=0):
        """Take in the messages that have arrived, waiting this long for the first. False if there were none."""
        ready = self._poller.poll(timeout * 1000)
        for socket, _ in ready:
            while socket.poll(0):
                self._route(self.client.session.recv(socket)[1])
        return bool(ready)

    def _connect(self):
        self.messages = []
        """Every message from the kernel since it started."""
        self.custom_messages = defaultdict(list)
        self._cells = {}
        self._displays = defaultdict(list)
        self.client = self.manager.client()
        self.client.start_channels(hb=False)
        self.client.wait_for_ready(TIMEOUT)
        self._poller = zmq.Poller()
        for channel in (self.client.iopub_channel, self.client.shell_channel, self.client.stdin_channel):
            self._poller.register(channel.socket, zmq.POLLIN)

    def _round_trip(self):
        start, request = len(self.messages), self.request("kernel_info_request", {})
        self.until(
            lambda: any(
                message["msg_type"] == "kernel_info_reply" and message["parent_header"]["msg_id"] == request
                for message in self.messages[start:]
            ),
            "the kernel to answer",
        )

    def _route(self, message):
        self.messages.append(message)
        kind, content = message["msg_type"], message["content"]
        cell = self._cells.get(message["parent_header"].get("msg_id")) or Pending(self, "")
        display_id = (content.get("transient") or {}).get("display_id")
        if display_id:
            for output in self._displays[display_id]:
                output.update(data=content["data"], metadata=content["metadata"])
        match kind:
            case "execute_reply":
                cell.result.reply = content
                return
            case "input_request":
                cell.input_requests.append(content)
                return
            case "status":
                cell.result.idle = content["execution_state"] == "idle"
            case "clear_output":
                cell.result.clear(content["wait"])
            case "stream" | "display_data" | "execute_result" | "error":
                cell.result.add(output := output_from_msg(message))
                if display_id:
                    self._displays[display_id].append(output)
            case "comm_msg" if content["data"].get("method") == "custom":
                self.custom_messages[content["comm_id"]].append(content["data"]["content"])
        cell.result.messages.append(message)

    def _recent(self):
        cells = [repr(cell.result) for cell in list(self._cells.values())[-3:]]
        messages = [f"{message['msg_type']} {message['content']!r:.400}" for message in self.messages[-8:]]
        return "\n".join(["Last cells:", *cells, "Last messages:", *messages])


@pytest.fixture
def start_kernel(workspace, agent_environment, tmp_path_factory, request):
    """Starts a kernel in `workspace` with the environment as it is at the call, and ends it after the test."""

    def start(python=sys.executable):
        kernel = Kernel(python, workspace, tmp_path_factory.mktemp("kernel"))
        request.addfinalizer(kernel.close)
        return kernel

    return start


@pytest.fixture
def kernel(start_kernel):
    return start_kernel()


@pytest.fixture(
    params=[
        pytest.param(sys.executable, id="current"),
        *(pytest.param(python, id=Path(python).parent.parent.name) for python in OTHER_PYTHONS),
        *([] if OTHER_PYTHONS else [pytest.param(None, id="others")]),
    ]
)
def any_kernel(request, start_kernel):
    if request.param is None:
        pytest.skip("ACP_NOTEBOOK_TEST_PYTHONS names no Pythons with other versions of ipykernel")
    return start_kernel(request.param)
