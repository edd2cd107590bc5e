"""Finds what is wrong with the set-up."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version

from .._version import __version__
from ..agents.launch import node_problem
from ..model.errors import AcpError
from ..model.json import as_object, as_objects, as_text
from ..runtime.connect import catalog_agent, find_command
from ..runtime.desk import Desk
from ..runtime.engine import Engine, Equipment
from ..runtime.options import Options
from ..runtime.store import Store, worker
from .operations import current_host, on_loop, run_blocking

Finding = tuple[str, str, str]
"""What was checked; `ok`, `note` or `problem`; and the details."""


def check_setup() -> Iterator[Finding]:
    packages = ", ".join(f"{name} {version(name)}" for name in ("ipykernel", "anywidget", "agent-client-protocol"))
    yield "Versions", "ok", f"acp_notebook {__version__}, Python {sys.version.split()[0]}, {packages}"
    yield from current_host().findings()
    try:
        worker.submit(Store().check).result()
        yield "Session store", "ok", str(Store().path)
    except AcpError as error:
        yield "Session store", "problem", str(error)


def check_agent(options: Options) -> Iterator[Finding]:
    """Starts the agent and opens a session, but sends no prompt."""
    engine = Engine(replace(options, store=False, tape=None, streams=None), Equipment())
    try:
        if (agent := catalog_agent(options)) and agent.node:
            problem = node_problem(agent, options.environment())
            yield "Node", "problem" if problem else "ok", f"{agent.name} {problem}" if problem else "new enough"
        if command := find_command(options):
            yield "Program", "ok", command.argv[0]
        yield from run_blocking(on_loop(engine, lambda: _try(engine)))
    except AcpError as error:
        yield "Agent", "problem", str(error).removesuffix("Run `%acp doctor` to check the set-up.")


async def _try(engine: Engine) -> list[Finding]:
    # With nobody at the desk, a login that is needed is reported and not begun.
    engine.context.desk = Desk()
    try:
        await engine.start()
        link = await engine.conversation.open()
        mode, asks = engine.transcript.state.label("mode"), engine.context.quirks
        known = bool(asks.asking_mode or asks.asking_env)
        findings = [
            ("Agent", "ok", f"{link.name} {as_text(as_object(link.hello.get('agentInfo')).get('version'))}"),
            (
                "Mode",
                "ok" if known else "note",
                mode if known else f"{mode or 'None'}; we do not know if it asks first.",
            ),
        ]
        if state := as_text(link.login.get("state")):
            accounts = ", ".join(as_text(account.get("label")) for account in as_objects(link.login.get("accounts")))
            needed = state == "unauthenticated"
            findings.append(
                ("Login", "problem" if needed else "ok", "Run `%acp login`." if needed else accounts or state)
            )
        return findings
    finally:
        await engine.close()
