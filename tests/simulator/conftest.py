"""Drives the simulator with the SDK's own client."""

import asyncio
import json
import sys
from contextlib import AsyncExitStack

import pytest
from acp import connect_to_agent, schema
from acp._transport import memory_transport_pair

from acp_notebook.simulator.serving import serve
from acp_notebook.simulator.settings import Settings


def plain(model):
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


class Client:
    """`updates` is what passed the SDK's validation, and `wire` is all that arrived, in order."""

    def __init__(self, cwd):
        self.cwd = str(cwd)
        self.updates, self.wire, self.asked = [], [], []
        self.choice = "allow_once"
        self.may_answer = asyncio.Event()
        self.may_answer.set()
        self._arrived = asyncio.Event()

    async def connect(self, *channel, capabilities=None):
        self.agent = connect_to_agent(self, *channel, use_unstable_protocol=True, observers=[self._observe])
        self.hello = await self.agent.initialize(1, schema.ClientCapabilities.model_validate(capabilities or {}))

    def _observe(self, event):
        if event.direction == "incoming":
            self.wire.append(event.message)
            self._arrived.set()

    async def sees(self, text, times=1):
        while json.dumps(self.wire).count(text) < times:
            self._arrived.clear()
            await self._arrived.wait()

    async def call(self, method, **params):
        """A request as plain JSON, for what the SDK's models would refuse or drop."""
        return await self.agent._conn.send_request(method, params)

    async def new(self, **params):
        self.opened = await self.call("session/new", **{"cwd": self.cwd, "mcpServers": []} | params)
        self.session = self.opened["sessionId"]
        return self.session

    async def prompt(self, *blocks, session=None):
        """The agent's messages, with a blank line between them."""
        start, session = len(self.updates), session or self.session
        blocks = [schema.TextContentBlock(text=block) if isinstance(block, str) else block for block in blocks]
        self.stop_reason = (await self.agent.prompt(session_id=session, prompt=blocks)).stop_reason
        messages = {}
        for update in self.of("agent_message_chunk", start):
            if update["sessionId"] == session:
                messages.setdefault(update.get("messageId"), []).append(update["content"].get("text", ""))
        return "\n\n".join(map("".join, messages.values()))

    async def simulate(self, *steps, session=None):
        return await self.prompt(f"/simulate {json.dumps(steps)}", session=session)

    def of(self, kind, start=0):
        return [update for update in self.updates[start:] if update["sessionUpdate"] == kind]

    @property
    def tools(self):
        calls = {}
        for update in self.updates:
            if "toolCallId" in update:
                calls.setdefault(update["toolCallId"], {}).update(update)
        return list(calls.values())

    async def session_update(self, session_id, update, **_):
        self.updates.append(plain(update) | {"sessionId": session_id})

    async def request_permission(self, session_id, tool_call, options, **_):
        self.asked.append(plain(tool_call))
        await self.may_answer.wait()
        return {
            "outcome": {"outcome": "selected", "optionId": self.choice} if self.choice else {"outcome": "cancelled"}
        }

    async def create_elicitation(self, message, mode, **_):
        self.asked.append(plain(mode))
        return {"action": "accept"}

    async def read_text_file(self, session_id, path, **_):
        return {"content": "unsaved text"}

    async def write_text_file(self, session_id, path, content, **_):
        self.written = (path, content)

    async def create_terminal(self, session_id, command, args=None, cwd=None, **_):
        self.terminal = await asyncio.create_subprocess_exec(command, *args, cwd=cwd, stdout=asyncio.subprocess.PIPE)
        return {"terminalId": "terminal-1"}

    async def wait_for_terminal_exit(self, session_id, terminal_id, **_):
        return {"exitCode": await self.terminal.wait()}

    async def terminal_output(self, session_id, terminal_id, **_):
        return {"output": (await self.terminal.stdout.read()).decode(), "truncated": False}

    async def release_terminal(self, session_id, terminal_id, **_):
        self.released = terminal_id


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
async def cleanup():
    async with AsyncExitStack() as stack:
        yield stack


@pytest.fixture
def attach(cleanup, workspace):
    """Connect a client to a transport, or to a writer and a reader."""

    async def attach(*channel, capabilities=None):
        client = Client(workspace)
        await client.connect(*channel, capabilities=capabilities)
        cleanup.push_async_callback(client.agent.close)
        return client

    return attach


@pytest.fixture
def start(attach, cleanup):
    """A client of a simulator in this process. Those of one test share their state directory."""

    async def start(capabilities=None, *, session=True, **settings):
        ours, theirs = memory_transport_pair()
        cleanup.push_async_callback(asyncio.gather, asyncio.create_task(serve(theirs, settings=Settings(**settings))))
        client = await attach(ours, capabilities=capabilities)
        if session:
            await client.new()
        return client

    return start


@pytest.fixture
async def client(start):
    return await start()


@pytest.fixture
def spawn(cleanup):
    """The simulator as a process."""

    async def spawn(*flags):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], asyncio.subprocess.PIPE)
        process = await asyncio.create_subprocess_exec(sys.executable, "-m", "acp_notebook.simulator", *flags, **pipes)
        cleanup.push_async_callback(process.communicate)
        cleanup.callback(process.stdin.close)
        return process

    return spawn
