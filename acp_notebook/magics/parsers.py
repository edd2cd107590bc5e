"""The arguments of the magics. Help, completion and the docs' drift test all read these parsers."""

import argparse
import re
from functools import cache
from typing import Any, NoReturn

from ..agents.launch import split_command
from ..model.errors import AcpError, UsageError, unknown
from ..runtime.options import POLICIES, TAPE_MODES

# A type is Python, whose quotes and spaces must survive, so it runs to the next option.
_TYPE = re.compile(r"(?:^|\s)--type[=\s]\s*(.+?)(?=\s+--[a-z]|\s*$)")


class Parser(argparse.ArgumentParser):
    def __init__(self, prog: str, summary: str) -> None:
        super().__init__(prog, description=summary, add_help=False, allow_abbrev=False)

    def add(self, name: str, help: str, **settings: Any) -> "Parser":
        self.add_argument(name, help=help, **settings)
        return self

    def flag(self, name: str, help: str) -> "Parser":
        return self.add(name, help, action="store_true")

    def optional(self, name: str, help: str, **settings: Any) -> "Parser":
        return self.add(name, help, nargs="?", **{"metavar": name.upper(), **settings})

    @property
    def flags(self) -> dict[str, argparse.Action]:
        return {name: action for action in self._actions for name in action.option_strings}

    @property
    def positionals(self) -> list[argparse.Action]:
        return [action for action in self._actions if not action.option_strings]

    def read(self, line: str) -> argparse.Namespace:
        typed = _TYPE.search(line) if "--type" in self.flags else None
        try:
            words = split_command(line.replace(typed[0], " ") if typed else line)
        except AcpError:
            self.error("a quote is not closed")
        arguments, extra = self.parse_known_args([*words, *([f"--type={typed[1]}"] if typed else [])])
        if extra and extra[0].startswith("-"):
            raise unknown("option", extra[0].partition("=")[0], self.flags)
        if extra and self.prog == "%%acp":
            self.error("the first line takes only options, and the prompt goes on the lines below it")
        if extra:
            self.error(f"{extra[0]!r} is one word too many; put quotes around a value with spaces")
        return arguments

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{self.prog}: {message}. `{self.prog} --help` shows the arguments.")


def _with_start_options(parser: Parser) -> Parser:
    return (
        parser.add("--command", "Run this command as the agent.", metavar="COMMAND")
        .add("--name", "The session's name. The default is the agent's id.", metavar="NAME")
        .add("--cwd", "The workspace. The default is the kernel's directory.", metavar="DIR")
        .add("--add-dir", "A further root.", metavar="DIR", action="append", dest="add_dirs")
        .add("--model", "By id or readable name.", metavar="M")
        .add("--mode", "By id or readable name. The default is the mode that asks.", metavar="M")
        .add("--system", "Added to the agent's system prompt.", metavar="TEXT")
        .add("--permissions", "The default is ask.", choices=POLICIES)
        .add("--env", "Added to the agent's environment. $NAME takes a variable.", metavar="KEY=VALUE", action="append")
        .add("--header", "Sent to an agent at a URL.", metavar="KEY=VALUE", action="append", dest="headers")
        .add("--mcp", "More MCP servers, as JSON.", metavar="FILE")
        .add(
            "--no-kernel-tools",
            "Do not offer the notebook tools.",
            action="store_const",
            const=False,
            dest="kernel_tools",
        )
        .add("--no-store", "Keep nothing on disk.", action="store_const", const=False, dest="store")
        .add("--tape", "Record and replay turns in this file.", metavar="FILE")
        .add("--tape-mode", "The default is auto.", choices=TAPE_MODES)
    )


def _with_turn_options(parser: Parser) -> Parser:
    return (
        parser.add("--out", "Store the Turn in this variable; with --type, the value.", metavar="VAR")
        .add("--timeout", "Cancel and raise after this long.", metavar="SECONDS", type=float)
        .flag("--fresh", "Ask again despite a recording.")
        .flag("--keep", "Accept a recording although its results or the turn before it have changed.")
    )


def _in_session(parser: Parser) -> Parser:
    return parser.add("--session", "Use this session, not the current one.", metavar="NAME")


@cache
def cell_parser() -> Parser:
    return (
        _with_turn_options(_in_session(Parser("%%acp", "Send the cell to the agent.")))
        .add("--type", "Validate the answer as this type.", metavar="EXPR")
        .flag("--background", "Return at once; the turn streams on in this cell.")
    )


@cache
def line_parsers() -> dict[str, Parser]:
    parsers: dict[str, Parser] = {}

    def command(name: str, summary: str) -> Parser:
        parsers[name] = Parser(f"%acp {name}", summary)
        return parsers[name]

    def session_command(name: str, summary: str) -> Parser:
        return _in_session(command(name, summary))

    _with_start_options(command("start", "Start an agent.").optional("agent", "An id, an alias or a URL."))
    resume = command("resume", "Continue a stored session.").optional("stored", "Its name or id.", metavar="NAME_OR_ID")
    _with_start_options(resume).add("--agent", "Continue with this agent or URL.", metavar="AGENT")
    resume.flag("--waive", "Go on without the values that were not stored.")
    command("stop", "End a session.").optional("session", "The default is the current one.", metavar="NAME")
    command("use", "Make a session the current one.").add("session", "Its name.", metavar="NAME")
    command("sessions", "List live and stored sessions.").add("--limit", "The default is 20.", type=int, default=20)
    command("forget", "Delete a stored session.").add("stored", "Its id.", metavar="ID")
    session_command("status", "Show the session, with its usage and cost.")
    session_command("restart", "Restart the agent and keep the conversation.")
    session_command("fork", "Branch the conversation into a new session.").optional("name", "The new session's name.")
    session_command("cancel", "Cancel the background turns.")
    queue = session_command("queue", "List, remove or promote queued turns.")
    queue.optional("action", "What to do.", choices=("remove", "now", "clear"), metavar=None)
    queue.optional("position", "The turn's place in the queue.", type=int)
    session_command("model", "Set the model, or show a picker.").optional("model", "By id or readable name.")
    session_command("mode", "Set the mode, or show a picker.").optional("mode", "By id or readable name.")
    session_command("config", "Set an option, or show pickers.").optional("key", "The option.").optional(
        "value", "Its value."
    )
    session_command("history", "List the turns.")
    session_command("show", "Display a turn again, in full.").optional("number", "The default is the last.", type=int)
    session_command("export", "Write the conversation to a file.").add(
        "file", "Ends in .md, .html or .json.", metavar="FILE"
    )
    _with_turn_options(session_command("fix", "Send the last failed cell with its traceback."))
    session_command("undo", "Revert the last turn's file edits.")
    tape = session_command("tape", "List the tape's turns, or prune the unused ones.")
    tape.optional("action", "What to do.", choices=("prune",), metavar=None).flag("--yes", "Drop them.")
    command("agents", "List the known agents.").flag("--refresh", "Fetch the ACP registry first.")
    command("install", "Download a binary agent.").add("agent", "Its id.", metavar="AGENT")
    session_command("login", "Log in.").optional("method", "One of the agent's methods.")
    session_command("logout", "Log out.")
    command("doctor", "Diagnose the set-up.").optional("agent", "The default is the last one tried.")
    session_command("log", "Show the redacted wire log and the agent's stderr.")
    return parsers


def overview() -> str:
    rows = "\n".join(f"  {name:<9} {parser.description}" for name, parser in line_parsers().items())
    return f"%acp COMMAND, or %acp COMMAND --help\n\n{rows}\n\n{cell_parser().format_help()}"
