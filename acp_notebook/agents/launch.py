"""Finding the command that starts an agent. No shell is involved."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from ..model.errors import StartError
from .agent import Agent
from .registry import platform_key

Source = Literal["command", "path", "npx", "uvx", "binary", "builtin"]

_WINDOWS = sys.platform == "win32"
_BATCH_SYNTAX = re.compile(r'[&|<>^%!"\r\n]')
_NODE_TIMEOUT_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Launch:
    argv: tuple[str, ...]
    """The program is an absolute path, so it does not depend on the agent's directory."""
    env: dict[str, str] = field(repr=False)
    """Additions to the environment."""
    source: Source

    def __post_init__(self) -> None:
        # Windows hands a shim's arguments to cmd.exe, and no quoting is safe there.
        if self.argv[0].lower().endswith((".cmd", ".bat")) and _BATCH_SYNTAX.search("".join(self.argv[1:])):
            raise StartError(
                f'{self.argv[0]} is a batch file, so its arguments cannot hold any of & | < > ^ % ! ". '
                "Name the program that it runs instead."
            )


def find_launch(agent: Agent, environ: Mapping[str, str]) -> Launch:
    """The first that works of: the user's command, PATH, the pinned npx or uvx package, an installed binary."""
    if agent.command:
        return replace(command_launch(agent.command, environ), env=dict(agent.env))
    problem = ""
    for launch in _launches(agent, environ):
        if launch.source != "npx" or not (problem := node_problem(agent, environ)):
            return launch
    cause = problem or "is not installed"
    raise StartError(f"{agent.name} {cause}{'' if problem else '.'} {_ways_to_get(agent, bool(problem))}".strip())


def command_launch(command: str | Sequence[str], environ: Mapping[str, str]) -> Launch:
    words = split_command(command) if isinstance(command, str) else list(command)
    if not words:
        raise StartError('The command is empty. Give one such as "my-agent --acp".')
    program = _which(words[0], environ)
    if not program:
        where = "on PATH" if Path(words[0]).name == words[0] else "there"
        raise StartError(f"Cannot run {words[0]!r}: no such program is {where}. Check its name, or give its full path.")
    return Launch((program, *words[1:]), {}, "command")


def split_command(command: str, *, windows: bool = _WINDOWS) -> list[str]:
    """On Windows a backslash belongs to a path, and only double quotes group words."""
    lexer = shlex.shlex(command, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if windows:
        lexer.escape, lexer.quotes = "", '"'
    try:
        return list(lexer)
    except ValueError as error:
        raise StartError(f"Cannot read the command: {str(error).lower()}. Check its quotes.") from None


def node_problem(agent: Agent, environ: Mapping[str, str]) -> str:
    """Why the Node on PATH cannot run the agent, to follow its name; empty if it can. This runs `node`."""
    if not agent.node:
        return ""
    found = _node_version(environ)
    if found and int(found.partition(".")[0]) >= agent.node:
        return ""
    return (
        f"needs Node {agent.node} or newer, found {found or 'none'}. "
        "Get it from https://nodejs.org or with `conda install -c conda-forge nodejs`."
    )


def availability(agent: Agent, environ: Mapping[str, str]) -> str:
    """A few words on whether the agent can start, found without running anything."""
    try:
        launch = command_launch(agent.command, environ) if agent.command else next(_launches(agent, environ), None)
    except StartError:
        return "command not found"
    if launch:
        return {"builtin": "built in", "npx": "through npx", "uvx": "through uvx"}.get(launch.source, "installed")
    if agent.binary:
        return f"needs %acp install {agent.id}"
    if agent.npx or agent.uvx:
        return "needs Node" if agent.npx else "needs uv"
    return "needs %acp agents --refresh" if not agent.version else "no build for this platform"


def _launches(agent: Agent, environ: Mapping[str, str]) -> Iterator[Launch]:
    env = dict(agent.env)
    if agent.module:
        yield Launch((sys.executable, "-m", agent.module), env, "builtin")
    if agent.program and (program := _which(agent.program, environ)):
        yield Launch((program, *agent.args), env, "path")
    if agent.npx and (npx := _which("npx", environ)):
        yield Launch((npx, "--yes", agent.npx, *agent.args), env, "npx")
    if agent.uvx and (uvx := _which("uvx", environ)):
        yield Launch((uvx, agent.uvx, *agent.args), env, "uvx")
    if binary := agent.binary:
        # After a refresh, an earlier version serves until the listed one is installed.
        listed = agent.binary_dir(binary)
        versions = sorted(listed.parent.glob("[!.]*"), key=lambda path: (path == listed, path.stat().st_mtime))
        for installed in filter(Path.is_file, (version / binary.program for version in reversed(versions))):
            yield Launch((str(installed), *binary.args), env | binary.env, "binary")


def _ways_to_get(agent: Agent, has_npx: bool) -> str:
    ways = []
    if agent.npx and not has_npx:
        ways.append(f"install Node{f' {agent.node} or newer' if agent.node else ''}, whose npx will fetch it")
    if agent.uvx:
        ways.append("install uv (`pip install uv`), whose uvx will fetch it")
    if agent.binary:
        ways.append(f"run `%acp install {agent.id}`")
    elif not agent.version:
        ways.append(f"run `%acp agents --refresh` to learn its address and then `%acp install {agent.id}`")
    if agent.program and not has_npx:
        ways.append(f"put `{agent.program}` on PATH")
    if not ways:
        return "" if has_npx else f"The registry has no build of it for {platform_key()}."
    return f"You can {'also ' * has_npx}{', or '.join(ways)}."


def _which(program: str, environ: Mapping[str, str]) -> str:
    """On Windows this also finds `.cmd` shims, which starting a process by its bare name does not."""
    found = shutil.which(os.path.expanduser(program), path=environ.get("PATH", os.defpath))  # noqa: PTH111
    return str(Path(found).absolute()) if found else ""


def _node_version(environ: Mapping[str, str]) -> str:
    if not (node := _which("node", environ)):
        return ""
    try:
        printed = subprocess.check_output(
            [node, "--version"],
            env=environ,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_NODE_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return ""
    version = re.match(rb"v(\d+[\d.]*)", printed)
    return version[1].decode() if version else ""
