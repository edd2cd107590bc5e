"""A client of the benchmark's agent, in a process of its own: `sdk` is the baseline, and `api` is our Python API.

Further arguments are the command of another agent. It prints the seconds that it took to get ready.
Then it reads a prompt from each line, and prints what that took.
"""

import asyncio
import sys
import time
from pathlib import Path

AGENT = [sys.executable, "-S", str(Path(__file__).with_name("agent.py"))]


def report(start):
    print(time.perf_counter() - start, flush=True)


async def sdk(command):
    start = time.perf_counter()
    import acp
    from acp.schema import TextContentBlock

    class Client:
        async def session_update(self, session_id, update, **_):
            """Display nothing."""

    pipe = asyncio.subprocess.PIPE
    agent = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, limit=2**26)
    connection = acp.connect_to_agent(Client(), agent.stdin, agent.stdout)
    await connection.initialize(protocol_version=1)
    session = await connection.new_session(cwd=str(Path.cwd()), mcp_servers=[])
    report(start)
    for line in sys.stdin:
        start = time.perf_counter()
        await connection.prompt(session_id=session.session_id, prompt=[TextContentBlock(type="text", text=line)])
        report(start)
    await connection.close()
    agent.stdin.close()
    await agent.wait()


def api(command):
    start = time.perf_counter()
    import acp_notebook

    with acp_notebook.start(command=command) as session:
        report(start)
        for line in sys.stdin:
            start = time.perf_counter()
            session.prompt(line)
            report(start)


if __name__ == "__main__":
    command = sys.argv[2:] or AGENT
    asyncio.run(sdk(command)) if sys.argv[1] == "sdk" else api(command)
