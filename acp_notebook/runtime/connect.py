"""Starts or reaches a session's agent, and shakes hands with it."""

import asyncio
import importlib
from dataclasses import dataclass

from .._version import __version__
from ..agents.catalog import Agent, asking_env, find_agent, recognise
from ..agents.launch import command_launch, find_launch, node_problem
from ..agents.quirks import Quirks
from ..model.errors import AgentError, AgentExited, StartError, TapeError
from ..model.json import Json, as_object, as_text
from ..model.text import plain
from .context import Context
from .options import Options, is_url
from .wire.channels import Channel, ProcessChannel, StreamChannel, connect_url
from .wire.link import Link, Receiver

PROTOCOL_VERSION = 1
_DOWNLOAD_SECONDS = 300


@dataclass(frozen=True)
class Command:
    argv: tuple[str, ...]
    env: dict[str, str]
    downloads: bool


def catalog_agent(options: Options) -> Agent | None:
    """The agent that the options name, unless they give a command, a URL or streams."""
    named = options.agent and not (options.command or options.streams or is_url(options.agent))
    return find_agent(options.agent, options.custom_agents) if named else None


def find_command(options: Options) -> Command | None:
    """How the agent is run, unless it runs elsewhere."""
    if options.streams or is_url(options.agent):
        return None
    agent, env = catalog_agent(options), options.environment()
    launch = find_launch(agent, env) if agent else command_launch(options.command, env)
    env |= {**launch.env, **options.env}
    env |= agent.quirks.asking_additions(env) if agent and not agent.command else asking_env(env)
    return Command(launch.argv, env, launch.source in ("npx", "uvx"))


def _capabilities(context: Context) -> Json:
    options = context.options
    local, can_rerun = not options.remote, not (options.streams or is_url(options.agent))
    return {
        "fs": {"readTextFile": local and not context.quirks.reads_own_files, "writeTextFile": local},
        "terminal": local,
        "auth": {"terminal": can_rerun},
        "elicitation": {"form": {}, "url": {}},
        "plan": {},
        "subagents": {},
        "session": {"notices": {}, "compaction": {}, "configOptions": {"boolean": {}}},
        "_meta": {"terminal_output": True, "terminal-auth": local},
    }


async def connect(context: Context, receiver: Receiver) -> Link:
    options = context.options
    if options.tape and options.tape_mode == "replay":
        raise TapeError("In replay mode no agent is started, so this cannot be done. Use --tape-mode auto.")
    agent = catalog_agent(options)
    command = await asyncio.to_thread(find_command, options)
    # Those that we have may come from a tape, which is not trusted.
    context.quirks = agent.quirks if agent else Quirks()
    if agent:
        context.agent_name = agent.name
    downloads = bool(command and command.downloads)
    note = " The first start downloads it, which can take minutes." if downloads else ""
    context.desk.progress(f"Starting {context.agent_name}…{note}")
    channel = await _open_channel(context, command)
    link = None
    try:
        # The agent boots meanwhile.
        await asyncio.to_thread(importlib.import_module, "acp.connection")
        link = Link(context.agent_name, channel, context.log, options.middleware)
        link.receivers.append(receiver)
        await _shake_hands(context, link, options.start_timeout + downloads * _DOWNLOAD_SECONDS)
    except BaseException as error:
        await (link.end(gently=False) if link else channel.close(gently=False))
        if isinstance(error, AgentExited):
            problem = await asyncio.to_thread(node_problem, agent, options.environment()) if agent else ""
            step = f"It {problem}" if problem else "Run `%acp doctor` to check the set-up."
            raise StartError(f"{error}{step}") from None
        raise
    if options.tape:
        # Those that we have may come from the tape, which must not choose what a mode's name means.
        context.transcript.state.options = ()
    return link


async def _open_channel(context: Context, command: Command | None) -> Channel:
    options = context.options
    if command:
        channel = ProcessChannel(context.log)
        await channel.start(command.argv, options.cwd, command.env)
        return channel
    if not options.streams:
        return await connect_url(options.agent, options.headers, context.log)
    if context.streams_used:
        raise StartError("The session's streams have closed. Start a session on new ones.")
    context.streams_used = True
    return StreamChannel(context.log, options.streams, options.streams_loop or asyncio.get_running_loop())


async def _initialize(context: Context, link: Link, seconds: float) -> None:
    client = {"name": "acp_notebook", "version": __version__}
    hello = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": _capabilities(context), "clientInfo": client}
    try:
        async with asyncio.timeout(seconds):
            link.hello = await link.request("initialize", hello)
    except TimeoutError:
        cause = link.with_stderr(f"{link.name} did not answer `initialize` within {seconds:g} s.")
        raise StartError(f"{cause}Check that it is started as an ACP agent; many need a flag such as --acp.") from None
    except AgentExited:
        raise
    except AgentError as error:
        raise StartError(link.with_stderr(str(error)) + "Try another version of it.", error.code) from None
    if (version := link.hello.get("protocolVersion")) != PROTOCOL_VERSION:
        raise StartError(f"{link.name} speaks ACP version {version!r}, and we speak 1. Try another version of it.")


async def _shake_hands(context: Context, link: Link, seconds: float) -> None:
    options, offered = context.options, _capabilities(context)
    await _initialize(context, link, seconds)
    info = as_object(link.hello.get("agentInfo"))
    known, named = recognise(info), catalog_agent(options)
    if known and not context.quirks.asking_mode:
        context.quirks = known.quirks
    if _capabilities(context) != offered:
        # Only its answer has told us which agent this is, and so what it can be offered.
        await _initialize(context, link, seconds)
    if not named:
        reported = known.name if known else as_text(info.get("title")) or as_text(info.get("name"))
        link.name = context.agent_name = plain(reported)[:60] or context.agent_name
    unset = [name for name in context.quirks.asking_env if name not in " ".join(options.words)]
    if options.remote and unset and not options.mode:
        raise StartError(
            f"{link.name} acts unasked unless {unset[0]} is set where it runs, which we cannot do from here. "
            "Set it there, then pass --mode to confirm the mode that you want."
        )
