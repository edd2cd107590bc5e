"""The errors that acp_notebook raises."""

from .model.errors import (
    AcpError,
    AgentError,
    AgentExited,
    Interrupted,
    InvalidAnswer,
    LoginRequired,
    StartError,
    StoreError,
    TapeError,
    TurnCancelled,
    TurnTimeout,
    UsageError,
)

__all__ = [
    "AcpError",
    "AgentError",
    "AgentExited",
    "Interrupted",
    "InvalidAnswer",
    "LoginRequired",
    "StartError",
    "StoreError",
    "TapeError",
    "TurnCancelled",
    "TurnTimeout",
    "UsageError",
]
