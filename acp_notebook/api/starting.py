"""Starting, resuming and finding sessions."""

import asyncio
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

from ..agents.launch import split_command
from ..host.waiting import Job
from ..model.errors import LoginRequired, UsageError, unknown
from ..model.json import Json
from ..model.turn import Turn
from ..runtime.archive import resume_arguments, this_notebook
from ..runtime.connect import catalog_agent
from ..runtime.engine import Engine, Equipment
from ..runtime.exchange import LiveResponder
from ..runtime.loop import get_loop
from ..runtime.options import POLICIES, TAPE_MODES, Options, Policy, QuestionHandler
from ..runtime.request import Responder
from ..runtime.store import Store, StoredSession, worker
from ..runtime.wire.channels import Streams
from ..runtime.wire.link import Middleware
from ..values.files import user_path
from ..values.mcp_config import read_mcp_servers
from . import registry
from .operations import Steps, current_host, on_loop, run_async, run_blocking
from .session import AsyncSession, Session

PathLike = str | os.PathLike[str]


class StartOptions(TypedDict, total=False):
    """docs/python-api.md describes them."""

    command: str | Sequence[str]
    streams: Streams
    headers: Mapping[str, str]
    name: str
    cwd: PathLike
    add_dirs: Sequence[PathLike]
    model: str
    mode: str
    config: Mapping[str, str | bool]
    system: str
    permissions: Policy
    questions: QuestionHandler
    env: Mapping[str, str]
    mcp: PathLike | Mapping[str, Any]
    kernel_tools: bool
    store: bool
    tape: PathLike
    tape_mode: str
    start_timeout: float
    rotate_after: int
    extensions: Mapping[str, Callable[[Json], Any]]
    middleware: Sequence[Middleware]
    custom_agents: Mapping[str, Json]


def start(agent: str = "", **options: Unpack[StartOptions]) -> Session:
    """Start an agent, by its id, alias or URL, and return its session once it is ready."""
    return Session(run_blocking(_starting(_arguments(agent, options))))


async def start_async(agent: str = "", **options: Unpack[StartOptions]) -> AsyncSession:
    return AsyncSession(await run_async(_starting(_async_arguments(agent, options))))


def resume(session: str = "", *, agent: str = "", waive: bool = False, **options: Unpack[StartOptions]) -> Session:
    """Continue a stored session, by name or id; by default the newest of this notebook or directory.

    For one that is live in this process, it gives another handle.
    """
    given = _arguments(agent, options)
    return Session(_live(session, given) or run_blocking(_resuming(session, given, waive)))


async def resume_async(
    session: str = "", *, agent: str = "", waive: bool = False, **options: Unpack[StartOptions]
) -> AsyncSession:
    return AsyncSession(
        _live(session, _arguments(agent, options))
        or await run_async(_resuming(session, _async_arguments(agent, options), waive))
    )


def current(name: str | None = None) -> Session:
    """The current session, or the one of that name. It is the handle that is already open, not a further one."""
    entry = registry.find(name)
    return Session(entry, next(iter(entry.leases), None))


def ask(agent: str, prompt: str, *, type: Any = None, **options: Unpack[StartOptions]) -> Turn:
    """Start an agent, send one prompt, and end it."""
    with start(agent, **options) as session:
        return session.prompt(prompt, type=type)


def stored_sessions(limit: int = 20) -> tuple[list[StoredSession], int]:
    """The newest sessions in the store, and how many it holds."""
    return worker.submit(Store().recent, limit).result()


def forget(session_id: str) -> None:
    """Delete a session from the store. The agent's own copy is left."""
    worker.submit(Store().delete, _find_stored(session_id, by_id=True).id).result()


def options_for(agent: str = "", **options: Unpack[StartOptions]) -> Options:
    return _make_options(_arguments(agent, options))


def log_in(method: str, options: Options) -> None:
    """Log in to an agent that has no session, perhaps because it would not open one."""
    engine = Engine(replace(options, store=False, tape=None), Equipment())

    async def run() -> None:
        try:
            await engine.conversation.login(method)
        finally:
            await engine.close()

    run_blocking(on_loop(engine, run))


def _find_stored(key: str, *, by_id: bool = False) -> StoredSession:
    stored = worker.submit(Store().find, key, this_notebook(), str(Path.cwd())).result()
    if by_id and stored.id != key:
        raise UsageError(f"Give the session's id, not its name. The newest {key!r} is {stored.id}.")
    return stored


def _live(key: str, given: Json) -> registry.Entry | None:
    """The live session that `key` names. With no key, the one that the same call has already resumed."""
    for name, entry in reversed(registry.entries().items()):
        if key in (name, entry.engine.archive and entry.engine.archive.id) if key else entry.resumed_with == given:
            if given.keys() - {"custom_agents", "start_timeout"} and given != entry.resumed_with:
                raise UsageError(f"Session {name!r} is running, so its options cannot change. Stop it first.")
            registry.make_current(entry)
            return entry
    return None


def _arguments(agent: str, options: StartOptions) -> Json:
    for key in options.keys() - StartOptions.__optional_keys__:
        raise unknown("option", key, StartOptions.__annotations__)
    arguments = {key: value for key, value in {"agent": agent or None, **options}.items() if value is not None}
    if "mcp" in arguments:
        arguments["mcp"] = read_mcp_servers(options["mcp"])
    return arguments


def _async_arguments(agent: str, options: StartOptions) -> Json:
    """The caller's streams stay on the caller's loop, which a blocking start would hold up."""
    return _arguments(agent, options) | {"streams_loop": asyncio.get_running_loop()}


def _directory(path: PathLike) -> Path:
    directory = user_path(path).resolve()
    if not directory.is_dir():
        raise UsageError(f"{path} is not a directory. Create it, or name another.")
    return directory


def _several(paths: PathLike | Sequence[PathLike]) -> Sequence[PathLike]:
    """The characters of "../" would make the whole disk a root."""
    return [paths] if isinstance(paths, str | os.PathLike) else paths


def _make_options(arguments: Json) -> Options:
    command, tape = arguments.get("command", ()), arguments.get("tape")
    words = split_command(command) if isinstance(command, str) else list(map(str, _several(command)))
    prepared: Json = {
        "command": tuple(words),
        "cwd": _directory(arguments.get("cwd", ".")),
        "add_dirs": tuple(map(_directory, _several(arguments.get("add_dirs", ())))),
        "env": {name: str(value) for name, value in arguments.get("env", {}).items()},
        "mcp": tuple(arguments.get("mcp", ())),
        "tape": tape and user_path(tape).resolve(),
        "tape_mode": os.environ.get("ACP_NOTEBOOK_TAPE_MODE") or arguments.get("tape_mode", "auto"),
    }
    options = Options(**arguments | prepared)
    if sum(map(bool, (options.agent, options.command, options.streams))) != 1:
        raise UsageError("Name one agent, such as `claude-acp` or `simulator`, or else give a command.")
    if not callable(options.permissions) and options.permissions not in POLICIES:
        raise unknown("permission policy", str(options.permissions), POLICIES)
    if options.tape_mode not in TAPE_MODES:
        raise unknown("tape mode", options.tape_mode, TAPE_MODES)
    if words and os.sep in words[0]:
        options = replace(options, command=(str(user_path(words[0]).absolute()), *words[1:]))
    agent = catalog_agent(options)
    return replace(options, agent=agent.id) if agent else options


def _responder(engine: Engine, live: LiveResponder) -> Responder:
    if not engine.options.tape:
        return live
    from ..tape.responder import responder_for

    return responder_for(engine, live)


def _resuming(key: str, given: Json, waive: bool) -> Steps[registry.Entry]:
    stored = _find_stored(key)
    arguments, namesake = resume_arguments(stored, given, waive=waive), registry.entries().get(stored.name)
    if "name" not in given and namesake and namesake.engine.transcript.turns:
        del arguments["name"]  # Another conversation has it now.
    return _starting(arguments, stored, given)


@contextmanager
def _starting(
    arguments: Json, stored: StoredSession | None = None, given: Json | None = None
) -> Iterator[Job[registry.Entry]]:
    host, options = current_host(), _make_options(arguments)
    started_by = (host.cell_id(), host.execution())

    async def begin(engine: Engine) -> registry.Entry:
        try:
            await engine.start(stored)
        except LoginRequired:
            registry.needs_login = engine.options
            raise
        replaced = registry.entries().get(engine.options.name)
        registry.make_current(entry := registry.Entry(engine, started_by, given))
        if replaced:
            await replaced.engine.close()
        # A moment later, or it would slow the end of the caller's cell.
        get_loop().call_later(0.05, get_loop().run_in_executor, None, host.warm)
        return entry

    with registry.naming(options.name, stored.name if stored else options.label, started_by) as name:
        engine = Engine(replace(options, name=name), Equipment(host.toolbox, _responder))
        registry.last_tried, registry.needs_login = engine.options, None
        with on_loop(engine, lambda: begin(engine), progress=True) as job:
            yield job
