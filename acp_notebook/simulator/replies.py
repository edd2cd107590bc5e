"""Chooses the reply to a prompt: a queued one, a command, a scripted one, a typed value or the plain answer."""

import json
import textwrap
from pathlib import Path

from ..model.errors import UsageError
from .blocks import fenced, texts
from .commands import run_command
from .instances import find_schema, minimal_instance
from .peer import invalid
from .steps import Step, parse_steps, run_steps
from .turn import Turn

Script = dict[str, list[Step]]
QUOTED_CHARS = 2_000


def read_script(path: Path) -> Script:
    try:
        script = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise UsageError(f"Cannot read the script {path}: {error}") from None
    if not isinstance(script, dict):
        raise UsageError(f"The script {path} must be an object that maps a part of a prompt to a list of steps.")
    return {part: parse_steps(steps) for part, steps in script.items()}


async def reply(script: Script, turn: Turn) -> None:
    try:
        await _reply(script, turn)
    except UsageError as error:
        raise invalid(error) from None


def _without_context(all_texts: list[str]) -> list[str]:
    """The user's words, then what was added to them. A block that opens with a blank line is such an addition."""
    starts = (index for index, text in enumerate(all_texts) if not text.startswith("\n\n"))
    return all_texts[max(starts, default=0) :]


async def _reply(script: Script, turn: Turn) -> None:
    if turn.session.queued_replies:
        return await turn.session.queued_replies.popleft()(turn)
    all_texts = texts(turn.blocks)
    for text in reversed(all_texts):
        if text.startswith("/"):
            return await run_command(turn, text)
    words, *additions = _without_context(all_texts) or [""]
    for part, steps in script.items():
        if part in words:
            return await run_steps(steps, turn)
    if turn.session.record.options["thinking"]:
        await turn.say("This is no command and no script covers it, so I will give my stock answer.", thought=True)
    schemas = (find_schema(text) for text in (words, *reversed(additions)))
    if (schema := next((found for found in schemas if found is not None), None)) is not None:
        value = fenced(json.dumps(minimal_instance(schema)), "json")
        return await turn.say(f"I am a simulator, so this is only a minimal value that fits the schema.\n\n{value}")
    excerpt = words[:QUOTED_CHARS].strip() + "…" * (len(words) > QUOTED_CHARS)
    quote = textwrap.indent(excerpt or "(no text)", "> ", lambda line: True)
    return await turn.say(
        f"I am a simulator, with no model behind me. In turn {turn.number} you said:\n\n{quote}\n\n"
        "Send `/help` to see what I can do."
    )
