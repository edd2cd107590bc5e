"""The slash commands."""

import json
import re
from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple

from ..model.errors import UsageError, unknown
from ..model.json import Json
from . import tools
from .blocks import describe, fenced
from .faults import faults
from .scenarios import SCENARIOS, play
from .steps import STEPS, parse_steps, run_steps
from .turn import Turn


class Command(NamedTuple):
    run: Callable[[Turn, str], Awaitable[None]]
    description: str
    hint: str = ""
    """What follows the name; in brackets if it is optional."""


async def run_command(turn: Turn, text: str) -> None:
    name, argument = re.findall(r"/(\S*)\s*(.*)", text, re.DOTALL)[0]
    command = COMMANDS.get(name)
    if command is None:
        await turn.say(str(unknown("command", f"/{name}", (f"/{known}" for known in COMMANDS))))
    elif command.hint[:1].isalpha() and not argument:
        await turn.say(f"Usage: `/{name} {command.hint}`")
    else:
        await command.run(turn, argument)


def commands_update() -> Json:
    commands = [
        {"name": name, "description": command.description} | ({"input": {"hint": command.hint}} if command.hint else {})
        for name, command in COMMANDS.items()
    ]
    return {"sessionUpdate": "available_commands_update", "availableCommands": commands}


async def _help(turn: Turn, argument: str) -> None:
    rows = [f"| `{f'/{name} {command.hint}'.strip()}` | {command.description} |" for name, command in COMMANDS.items()]
    lists: dict[str, Iterable[str]] = {"Scenarios": SCENARIOS, "Faults": faults(""), "Steps": STEPS}
    paragraphs = [
        "I am a simulator: a real ACP agent with no model behind it.",
        "\n".join(["| Command | Does |", "|---|---|", *rows]),
        *(f"{title}: {', '.join(f'`{name}`' for name in names)}." for title, names in lists.items()),
    ]
    await turn.say("\n\n".join(paragraphs))


async def _history(turn: Turn, argument: str) -> None:
    record = turn.session.record
    prompts = [entry["prompt"] for entry in turn.session.store.log(record.id) if "prompt" in entry]
    lines = [f"system {describe(block)}" for block in record.system]
    lines += [f"turn {number} {describe(block)}" for number, blocks in enumerate(prompts, 1) for block in blocks]
    await turn.say(fenced("\n".join(lines)))


async def _status(turn: Turn, argument: str) -> None:
    record = turn.session.record
    status = record.options | {
        "title": record.title,
        "cwd": record.cwd,
        "additionalDirectories": record.directories,
        "mcpServers": list(turn.session.servers.configs),
        "clientCapabilities": turn.peer.capabilities,
    }
    await turn.say(fenced(json.dumps(status, indent=2, ensure_ascii=False), "json"))


async def _plan(turn: Turn, argument: str) -> None:
    tasks = [task.strip() for task in re.split("[;\n]", argument) if task.strip()] or ["Look", "Change", "Check"]
    for done in range(len(tasks) + 1):
        await turn.plan(tasks, done)
    await turn.say("The plan is complete.")


async def _rename(turn: Turn, argument: str) -> None:
    await turn.session.rename(argument)
    await turn.say(f"Renamed this session to: {turn.session.record.title}")


async def _simulate(turn: Turn, argument: str) -> None:
    if argument.startswith(("[", "{")):
        try:
            # A client may add words after the steps, such as the schema of a typed answer.
            steps, _ = json.JSONDecoder().raw_decode(argument)
        except ValueError as error:
            raise UsageError(f"The steps are not valid JSON: {error}.") from None
    else:
        name, named = argument.split()[0], faults(turn.new_id("tool"))
        if name not in named:
            raise unknown("fault", name, named)
        steps = named[name]
    await run_steps(parse_steps(steps), turn)


COMMANDS = {
    "help": Command(_help, "List the commands"),
    "read": Command(tools.read, "Read a file", "PATH"),
    "write": Command(tools.write, "Write a file", "PATH TEXT"),
    "bash": Command(tools.bash, "Run a shell command", "COMMAND"),
    "plan": Command(_plan, "Work through a plan", "[TASK; TASK]"),
    "rename": Command(_rename, "Set the session's title", "TITLE"),
    "history": Command(_history, "Show all that this session has been told"),
    "status": Command(_status, "Show the session's settings"),
    "scenario": Command(play, "Play a demo", "[NAME]"),
    "simulate": Command(_simulate, "Run a JSON list of steps, or a named fault", "STEPS or FAULT"),
}
