"""Errors, named for whose fault they are. Each message gives the cause and the next step."""

import difflib
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .turn import Turn


class _Brief(BaseException):
    turn: "Turn | None" = None
    """The turn that it ended, with the partial answer."""
    turns: "Sequence[Turn]" = ()
    """From `map`: every turn, in order, finished or not."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback."""
        return [f"\x1b[31m{type(self).__name__}\x1b[0m: {self}"]


class AcpError(_Brief, Exception):
    """The base of our errors."""


class UsageError(AcpError):
    """The caller asked for something that cannot be done."""


class AgentError(AcpError):
    """The agent failed. `code` and `data` are those of its JSON-RPC error, if it sent one."""

    def __init__(self, message: str, code: int | None = None, data: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.data = data


class StartError(AgentError):
    """The agent is missing, or did not get ready."""


class AgentExited(AgentError):
    """The agent's process or connection ended."""


class LoginRequired(AgentError):
    """The agent needs a login."""


class InvalidAnswer(AgentError):
    """The agent gave no value of the type that was asked for."""


class TurnCancelled(AcpError):
    """The turn was stopped on request."""


class TurnTimeout(TurnCancelled):
    """The turn was stopped because its time ran out."""


class StoreError(AcpError):
    """The session store cannot be read or written."""


class TapeError(AcpError):
    """A tape is damaged, or cannot give the turn."""


class Interrupted(_Brief, KeyboardInterrupt):
    """An interrupt stopped the turn. `except Exception` lets it through, as it does any interrupt."""


def unknown(what: str, given: str, choices: Iterable[str]) -> UsageError:
    """The error for a name that is not among the choices."""
    names = list(dict.fromkeys(choices))
    nearest = difflib.get_close_matches(given, names, n=1, cutoff=0.5)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    listing = f" Choose from: {', '.join(names[:40])}{', …' * (len(names) > 40)}." if names else " There are none."
    return UsageError(f"Unknown {what} {given!r}.{hint}{listing}")
