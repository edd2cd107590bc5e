"""What we know about one agent."""

from dataclasses import dataclass, field
from pathlib import Path

from .home import cache_dir
from .quirks import Quirks


@dataclass(frozen=True, slots=True, kw_only=True)
class Binary:
    """The registry's download for this platform."""

    url: str
    version: str
    program: str
    """The executable's path inside the archive, with forward slashes."""
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    sha256: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Agent:
    id: str
    name: str
    aliases: tuple[str, ...] = ()
    version: str = ""
    tested: bool = False
    """Whether the tests run this version, which a registry refresh therefore leaves pinned."""
    reports_as: str = ""
    """The name in its `agentInfo`."""
    command: str | tuple[str, ...] = ""
    """The user's own command, which rules out every other way to launch it."""
    module: str = ""
    """The Python module of an agent that ships with this package."""
    program: str = ""
    """The executable to look for on PATH."""
    npx: str = ""
    uvx: str = ""
    """Like `npx`, a package with its version."""
    node: int = 0
    """The oldest major version of Node that runs it, if it is known to need one."""
    args: tuple[str, ...] = ()
    env: dict[str, str] = field(default_factory=dict)
    binary: Binary | None = None
    login_hint: str = ""
    quirks: Quirks = field(default_factory=Quirks)

    def binary_dir(self, binary: Binary) -> Path:
        """Where that download is unpacked."""
        return cache_dir() / "agents" / self.id / binary.version
