"""Any Agent Client Protocol coding agent, inside your own Jupyter kernel."""

import importlib
from typing import TYPE_CHECKING, Any

from ._version import __version__

if TYPE_CHECKING:
    from . import errors
    from .api.session import AsyncSession, Session
    from .api.starting import ask, current, forget, resume, resume_async, start, start_async, stored_sessions
    from .model.errors import AcpError
    from .model.turn import Turn
    from .runtime.options import PermissionRequest

__all__ = [
    "AcpError",
    "AsyncSession",
    "PermissionRequest",
    "Session",
    "Turn",
    "__version__",
    "ask",
    "current",
    "errors",
    "forget",
    "resume",
    "resume_async",
    "start",
    "start_async",
    "stored_sessions",
]

_HOMES = {
    "AcpError": "model.errors",
    "AsyncSession": "api.session",
    "PermissionRequest": "runtime.options",
    "Session": "api.session",
    "Turn": "model.turn",
}


def __getattr__(name: str) -> Any:
    """Everything is imported on first use, which keeps `%load_ext` and the simulator quick."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name == "errors":
        return importlib.import_module(".errors", __name__)
    return getattr(importlib.import_module(f".{_HOMES.get(name, 'api.starting')}", __name__), name)


def __dir__() -> list[str]:
    return __all__


def load_ipython_extension(shell: Any) -> None:
    from .magics.magics import load

    load(shell)
