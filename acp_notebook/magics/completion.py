"""Tab completion for commands, options and their values, and for `/commands` and `@names` in a prompt."""

import re
from argparse import Action
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from IPython.core.completer import SimpleCompletion

from ..agents.catalog import all_agents
from ..api import registry, starting
from ..api.operations import current_host
from ..model.errors import AcpError
from .parsers import Parser, cell_parser, line_parsers

if TYPE_CHECKING:
    from .magics import AcpMagics


def complete(magics: "AcpMagics", context: Any) -> Any:
    before = context.text_until_cursor
    word = re.split(r"\s", before)[-1]
    try:
        candidates = _candidates(magics, context.full_text, context.cursor_line, before, word)
    except (AcpError, OSError):
        candidates = []
    if candidates is None:
        return {"completions": []}
    # IPython replaces only its own token, which stops at characters such as `-` and `@`.
    start = max(len(word) - len(context.token), 0)
    fitting = (text for text in candidates if text.replace('@"', "@", 1).startswith(word) or text.startswith(word))
    matches = [SimpleCompletion(text[start:], type="param") for text in fitting]
    return {"completions": matches, "suppress": True}


def _candidates(magics: "AcpMagics", cell: str, line_number: int, before: str, word: str) -> Iterable[str] | None:
    """None leaves the completion to IPython."""
    words = before[: len(before) - len(word)].split()
    if (above := "\n".join(cell.split("\n")[:line_number]).lstrip()).startswith("%%acp"):
        chosen = re.match(r".*--session[= ](\S+)", above)
        return list(_in_prompt(word, chosen and chosen[1]))
    if words[:1] == ["%%acp"]:
        return _arguments(magics, cell_parser(), words[1:], word)
    if words == ["%acp"]:
        return line_parsers()
    if words[:1] == ["%acp"] and words[1] in line_parsers():
        return _arguments(magics, line_parsers()[words[1]], words[2:], word)
    return None


def _in_prompt(word: str, session: str | None) -> Iterable[str]:
    if word.startswith("/"):
        yield from (f"/{command.name}" for command in registry.find(session).engine.transcript.state.commands)
    elif word.startswith("@"):
        yield from (f"@{name}" for name in current_host().variables() if not name.startswith("_"))
        root = registry.find(session).engine.options.cwd if registry.entries() else Path()
        folder = word[1 : word.rfind("/") + 1].lstrip('"')
        visible = (path for path in sorted((root / folder).iterdir()) if not path.name.startswith("."))
        for name in (f"{folder}{path.name}{'/' * path.is_dir()}" for path in visible):
            yield f'@"{name}"' if " " in name else f"@{name}"


def _arguments(magics: "AcpMagics", parser: Parser, words: list[str], word: str) -> Iterable[str] | None:
    takes_value = {name for name, action in parser.flags.items() if action.nargs != 0}
    if words and words[-1] in takes_value:
        action = parser.flags[words[-1]]
        # The choices of an agent that has not started are unknown.
        return [] if action.dest in ("model", "mode") else _values(magics, action, [])
    given = [
        this for last, this in zip(["", *words], words, strict=False) if this[0] != "-" and last not in takes_value
    ]
    if word.startswith("-") or len(given) >= len(parser.positionals):
        return parser.flags
    return _values(magics, parser.positionals[len(given)], given)


def _values(magics: "AcpMagics", action: Action, given: list[str]) -> Iterable[str] | None:
    match action.dest:
        case _ if action.choices:
            return list(action.choices)
        case "agent":
            return [name for agent in all_agents(magics.agents) for name in (agent.id, *agent.aliases)]
        case "session":
            return registry.entries()
        case "stored":
            return dict.fromkeys(name for row in starting.stored_sessions()[0] for name in (row.name, row.id))
        case "key":
            return [option.id for option in registry.find().engine.transcript.state.options]
        case "model" | "mode" | "value":
            option = registry.find().engine.transcript.state.option(given[0] if action.dest == "value" else action.dest)
            return [choice.id for choice in option.choices] or ["on", "off"] if option else []
    return None
