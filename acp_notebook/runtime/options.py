"""What a session is started with."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from ..agents.launch import split_command
from ..model.items import PermissionOption, Question, ToolCall
from ..model.json import Json, dig

if TYPE_CHECKING:
    from .wire.channels import Streams
    from .wire.link import Middleware

POLICIES = ("ask", "deny", "allow")
TAPE_MODES = ("auto", "replay", "record")
_REMOTE_PROGRAMS = frozenset({"ssh", "docker", "podman", "kubectl", "wsl"})
_WRAPPERS = frozenset({"sudo", "doas", "env", "nice", "timeout", "sshpass"})


@dataclass(frozen=True, slots=True)
class PermissionRequest:
    """What a permission callback is given."""

    tool: ToolCall
    options: tuple[PermissionOption, ...]


Verdict = bool | str | PermissionOption | None
Policy = Literal["ask", "deny", "allow"] | Callable[[PermissionRequest], Verdict | Awaitable[Verdict]]
QuestionHandler = Callable[[Question], Json | Awaitable[Json | None] | None]


def is_url(agent: str) -> bool:
    return agent.startswith(("ws://", "wss://", "http://", "https://"))


@dataclass(frozen=True, kw_only=True)
class Options:
    """Paths are absolute, so that `os.chdir` changes nothing. docs/python-api.md describes each field."""

    agent: str = ""
    command: tuple[str, ...] = ()
    streams: "Streams | None" = None
    streams_loop: asyncio.AbstractEventLoop | None = None
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    name: str = ""
    cwd: Path
    add_dirs: tuple[Path, ...] = ()
    model: str = ""
    mode: str = ""
    config: Mapping[str, str | bool] = field(default_factory=dict)
    system: str = ""
    permissions: Policy = "ask"
    questions: QuestionHandler | None = None
    env: Mapping[str, str] = field(default_factory=dict, repr=False)
    mcp: tuple[Json, ...] = field(default=(), repr=False)
    kernel_tools: bool = True
    store: bool = True
    tape: Path | None = None
    tape_mode: str = "auto"
    start_timeout: float = 90
    rotate_after: int = 0
    extensions: Mapping[str, Callable[[Json], Any]] = field(default_factory=dict)
    middleware: "Sequence[Middleware]" = ()
    custom_agents: Mapping[str, Json] = field(default_factory=dict, repr=False)

    @property
    def roots(self) -> tuple[Path, ...]:
        return (self.cwd, *self.add_dirs)

    @property
    def words(self) -> list[str]:
        """The command that the user gave, directly or as a custom agent's."""
        custom = dig(dict(self.custom_agents), self.agent, "command") or ()
        return list(self.command or (split_command(custom) if isinstance(custom, str) else custom))

    @property
    def remote(self) -> bool:
        """Whether the agent may be on another machine, where our files, commands and socket are not its own."""
        names = [Path(word).stem for word in self.words]
        programs = names if _WRAPPERS.intersection(names[:1]) else names[:1]
        return is_url(self.agent) or self.streams is not None or not _REMOTE_PROGRAMS.isdisjoint(programs)

    @property
    def label(self) -> str:
        """The agent's id, else a short name that gives away no arguments or credentials."""
        if is_url(self.agent):
            return urlsplit(self.agent).hostname or "agent"
        if self.agent or not self.command:
            return self.agent or "agent"
        program, *arguments = self.command
        script = next((argument for argument in arguments if not argument.startswith("-")), program)
        return Path(script if Path(program).name.startswith(("python", "node")) else program).name

    @property
    def given_env(self) -> dict[str, str]:
        """The variables that the user gave, directly or as a custom agent's."""
        return {**(dig(dict(self.custom_agents), self.agent, "env") or {}), **self.env}

    def environment(self) -> dict[str, str]:
        return {**os.environ, **self.given_env}
