"""How one simulator behaves. The command line has a flag for each field."""

import os
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import platformdirs

from ..model.errors import UsageError, unknown

SESSION_CAPABILITIES = (
    "resume",
    "fork",
    "list",
    "close",
    "delete",
    "title",
    "options",
    "systemPrompt",
    "additionalDirectories",
)
PROMPT_CAPABILITIES = ("image", "audio", "embeddedContext")
MCP_CAPABILITIES = ("http", "sse")
AUTH_CAPABILITIES = ("status", "logout")
CAPABILITIES = ("load", *SESSION_CAPABILITIES, *PROMPT_CAPABILITIES, *MCP_CAPABILITIES, *AUTH_CAPABILITIES)


def default_state_dir() -> Path:
    if home := os.environ.get("ACP_SIMULATOR_HOME"):
        return Path(home)
    if home := os.environ.get("ACP_NOTEBOOK_HOME"):
        return Path(home, "simulator")
    return platformdirs.user_state_path("acp-simulator", appauthor=False)


@dataclass(frozen=True, kw_only=True)
class Settings:
    legacy: bool = False
    without: Collection[str] = ()
    login: Literal["none", "agent", "terminal"] = "none"
    login_at: Literal["new", "prompt"] = "new"
    state_dir: Path = field(default_factory=default_state_dir)
    delay: float = 0.0
    script: Path | None = None

    def __post_init__(self) -> None:
        if not self.delay >= 0:
            raise UsageError("The delay must be zero or more seconds.")
        for name in self.without:
            if name not in CAPABILITIES:
                raise unknown("capability", name, CAPABILITIES)

    def offers(self, capability: str) -> bool:
        return capability not in self.without and not (self.legacy and capability == "options")

    def state_folder(self, name: str) -> Path:
        """A folder of the state directory, which only the user can open."""
        self.state_dir.mkdir(0o700, parents=True, exist_ok=True)
        folder = self.state_dir / name
        folder.mkdir(0o700, exist_ok=True)
        return folder
