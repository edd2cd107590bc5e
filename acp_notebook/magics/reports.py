"""What the commands display about sessions and agents."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..agents.catalog import Agent
from ..agents.launch import availability
from ..api.registry import Entry
from ..model.state import Option
from ..model.text import brief
from ..model.turn import Usage
from ..render import Bundle, notes
from ..runtime.conversation import ORIGINS
from ..runtime.engine import Engine
from ..runtime.store import StoredSession


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _directory(engine: Engine) -> str:
    cwd = engine.options.cwd
    return os.path.relpath(cwd) if cwd.anchor == Path.cwd().anchor else str(cwd)


def start_line(engine: Engine, *, continued: bool = False) -> Bundle:
    options, state, context = engine.options, engine.transcript.state, engine.context
    mode, directory = state.label("mode"), _directory(engine)
    unsure = not (context.quirks.asking_mode or context.quirks.asking_env or options.mode)
    parts = [
        context.agent_name + f" as {options.name}" * (options.name != options.label),
        state.label("model"),
        mode and f"{mode} mode",
        "may act without asking" * unsure,
        f"in {directory}" * (directory != "."),
    ]
    if continued:
        parts += [count(len(engine.transcript.turns), "turn"), ORIGINS.get(engine.conversation.origin, "")]
    return notes.line(" · ".join(filter(None, parts)))


def _usage(usage: Usage) -> list[tuple[str, str]]:
    tokens = f"{usage.input_tokens or 0:,} in, {usage.output_tokens or 0:,} out"
    used, size = usage.context_used or 0, usage.context_size or 0
    return [
        ("Tokens", tokens if usage.input_tokens or usage.output_tokens else ""),
        ("Context", f"{used:,} of {size:,} ({used / size:.0%})" if size else ""),
        ("Cost", f"{usage.cost:.4f} {usage.currency}" if usage.cost else ""),
    ]


def status(engine: Engine) -> Bundle:
    options, state, turns = engine.options, engine.transcript.state, engine.transcript.turns
    replayed, waiting = sum(turn.replayed for turn in turns), len(engine.queue.listed)
    pairs = [
        ("Session", options.name),
        ("Agent", engine.context.agent_name),
        ("State", state.status + ", agent not running" * (not engine.conversation.ready)),
        ("Title", brief(engine.context.masker.scrub(state.title))),
        ("Model", state.label("model")),
        ("Mode", state.label("mode")),
        ("Permissions", options.permissions if isinstance(options.permissions, str) else "callback"),
        ("Directory", _directory(engine)),
        ("Turns", f"{len(turns)}" + f", {replayed} replayed" * bool(replayed) + f", {waiting} queued" * bool(waiting)),
        ("Tape", f"{options.tape.name} ({options.tape_mode})" if options.tape else ""),
        *_usage(state.usage),
        ("Store", engine.archive.problem if engine.archive else "off"),
    ]
    return notes.fields(pair for pair in pairs if pair[1])


def sessions(live: Mapping[str, Entry], stored: Sequence[StoredSession], total: int) -> Bundle:
    rows, here = [], set()
    for place, (name, entry) in enumerate(reversed(list(live.items()))):
        engine = entry.engine
        here.add(session_id := engine.archive.id if engine.archive else "")
        title = brief(engine.context.masker.scrub(engine.transcript.state.title))
        rows.append(
            (
                name,
                session_id,
                engine.options.label,
                "live" if place else "current",
                len(engine.transcript.turns),
                title,
            )
        )
    for row in stored:
        if row.id not in here:
            saved = time.strftime("saved %Y-%m-%d %H:%M", time.localtime(row.updated))
            state = "in another kernel" if row.held else saved
            rows.append((row.name, row.id, row.agent, state, row.turns, brief(row.title)))
    if total > len(stored):
        rows.append(("…", "", "", "", 0, f"{total - len(stored):,} older ones; raise --limit to list them"))
    if not rows:
        return notes.line("There are no sessions.")
    return notes.table(("Name", "Id", "Agent", "State", "Turns", "Title"), rows)


def history(engine: Engine) -> Bundle:
    scrub = engine.context.masker.scrub
    rows = [
        (turn.number, turn.status, brief(scrub(turn.prompt)), brief(scrub(turn.text)), len(turn.tool_calls))
        for turn in engine.transcript.turns
    ]
    return notes.table(("Turn", "Status", "Prompt", "Answer", "Tools"), rows) if rows else notes.line("No turns yet.")


def queue(engine: Engine) -> Bundle:
    places = [
        *([("running", engine.queue.running)] if engine.queue.running else []),
        *enumerate(engine.queue.listed, 1),
    ]
    rows = [(place, brief(engine.context.masker.scrub(request.turn.prompt))) for place, request in places]
    return notes.table(("Place", "Prompt"), rows) if rows else notes.line("The queue is empty.")


def options(listed: Sequence[Option]) -> Bundle:
    rows = [
        (option.id, option.label, ", ".join(choice.id for choice in option.choices) or "on, off") for option in listed
    ]
    return notes.table(("Option", "Value", "Choices"), rows)


def agents(known: Sequence[Agent]) -> Bundle:
    rows = [
        (agent.id, ", ".join(agent.aliases), agent.name, agent.version, availability(agent, os.environ))
        for agent in known
    ]
    return notes.table(("Id", "Aliases", "Name", "Version", "Here"), rows)
