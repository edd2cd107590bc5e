"""Answers a session's turns from its tape where it can, and from the agent where it must."""

from ..model.errors import TapeError
from ..runtime.engine import Engine
from ..runtime.exchange import LiveResponder
from ..runtime.request import Responder


def responder_for(engine: Engine, live: LiveResponder) -> Responder:
    raise TapeError("Tapes are not available yet. Start the session without --tape.")
