"""Where we keep files. Neither function creates its directory."""

import os
from pathlib import Path

import platformdirs

_APP = "acp-notebook"


def state_dir() -> Path:
    return _in_home("state") or platformdirs.user_state_path(_APP, appauthor=False)


def cache_dir() -> Path:
    return _in_home("cache") or platformdirs.user_cache_path(_APP, appauthor=False)


def _in_home(name: str) -> Path | None:
    home = os.environ.get("ACP_NOTEBOOK_HOME")
    return Path(home, name).expanduser().absolute() if home else None
