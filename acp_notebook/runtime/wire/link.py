"""One connection to an agent, which one or more sessions share.

The SDK's `Connection` matches requests with responses. It would run each notification as a task of its own, which
is slow and loses their order, so `receive` hands those over itself and the SDK never sees them.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol

from pydantic_core import to_json

from ...model.errors import AgentError, AgentExited, LoginRequired
from ...model.json import Json, as_int, as_object, as_text, dig
from ...model.text import plain, shorten
from ..loop import logger, spawn
from . import rpc
from .channels import Channel
from .framing import UNREADABLE
from .log import WireLog

Middleware = Callable[[Literal["in", "out"], Json], Json | None]
"""Sees each message, and returns it, another one, or None to drop it."""

_UNCLAIMED_UPDATES = 1000


class Receiver(Protocol):
    """The client's side of one session."""

    def notified(self, method: str, params: Json) -> bool: ...
    async def requested(self, method: str, params: Json) -> Any: ...
    def disconnected(self) -> None: ...


class Link:
    def __init__(self, name: str, channel: Channel, log: WireLog, middleware: Sequence[Middleware]) -> None:
        from acp.connection import Connection

        self.name = name
        self.channel = channel
        self.alive = True
        self.hello: Json = {}
        """The agent's response to `initialize`."""
        self.login: Json = {}
        """Its latest `auth/status_update`."""
        self.receivers: list[Receiver] = []
        """All that use the link. The first one gets what names no session."""
        self._routes: dict[str, Receiver] = {}
        self._unclaimed: deque[Json] = deque(maxlen=_UNCLAIMED_UPDATES)
        self._log = log
        self._middleware = middleware
        self._connection = Connection(self._answer, self)

    def supports(self, *path: str) -> bool:
        """Whether the agent has a capability. An empty object means yes."""
        return dig(self.hello, "agentCapabilities", *path) not in (None, False)

    def route(self, session_id: str, receiver: Receiver) -> None:
        """Send a session's messages to `receiver`, starting with those that came before its id was known."""
        self._routes.setdefault(session_id, receiver)
        for params in [params for params in self._unclaimed if params.get("sessionId") == session_id]:
            self._unclaimed.remove(params)
            receiver.notified("session/update", params)

    def unroute(self, receiver: Receiver) -> None:
        self._routes = {key: other for key, other in self._routes.items() if other is not receiver}

    async def release(self, receiver: Receiver) -> None:
        """The last one to leave ends the agent."""
        self.unroute(receiver)
        self.receivers.remove(receiver)
        if not self.receivers:
            await self.end(gently=True)

    async def end(self, *, gently: bool) -> None:
        self.alive = False
        await self.channel.close(gently=gently)
        await self._connection.close()

    async def request(self, method: str, params: Json) -> Json:
        from acp import RequestError

        try:
            return as_object(await self._connection.send_request(method, rpc.checked(method, params)))
        except RequestError as error:
            code = as_int(error.code)
            detail = as_text(dig(error.data, "details") or dig(error.data, "message") or error.data)
            reason = shorten(plain(": ".join(filter(None, [str(error), detail]))), 2000)
            kind = LoginRequired if code == rpc.LOGIN_NEEDED else AgentError
            raise kind(f"{self.name} failed at {method}: {reason}", code, error.data) from None
        except ConnectionError as error:
            ending = f"could not be reached ({error})" if self.alive else self.channel.ending
            raise AgentExited(self.with_stderr(f"{self.name} {ending}.")) from None

    async def notify(self, method: str, params: Json) -> None:
        try:
            await self._connection.send_notification(method, params)
        except ConnectionError:
            self._log.add("not sent:", method.encode())

    def with_stderr(self, message: str) -> str:
        stderr = self._log.stderr(last_lines=8)
        return f"{message} Its last words on stderr:\n{stderr}\n" if stderr else f"{message} "

    # `send`, `receive` and `close` are the transport that the SDK's `Connection` calls.

    async def send(self, message: Json) -> None:
        if outgoing := self._through_middleware("out", message):
            await self.channel.send(outgoing)

    async def receive(self) -> Json | None:
        # The task that the last message started or woke goes first, which keeps wire order.
        await asyncio.sleep(0)
        while (raw := await self.channel.incoming.get()) is not None:
            message = self._through_middleware("in", raw)
            if not message:
                continue
            method = message.get("method")
            if "id" in message or method == "$/cancel_request":
                if "error" in message and not isinstance(message["error"], dict):
                    message["error"] = {"message": str(message["error"])}
                return message
            if not self._deliver(as_text(method), as_object(message.get("params"))):
                self._log.add("not used:", to_json(message))
        self.alive = False
        for receiver in self.receivers:
            receiver.disconnected()
        spawn(self.channel.close(gently=False))
        return None

    async def close(self) -> None:
        """`end` closes the channel."""

    def _through_middleware(self, direction: Literal["in", "out"], message: Json | None) -> Json | None:
        try:
            for step in self._middleware:
                message = message and step(direction, message)
        except Exception as error:
            # To skip the message could leave either side waiting for ever.
            self.channel.fail(f"was disconnected, because a middleware raised {error!r}")
            return None
        return message

    def _receiver_for(self, params: Json) -> Receiver | None:
        if "sessionId" in params:
            return self._routes.get(as_text(params["sessionId"]))
        return next(iter(self.receivers), None)

    def _deliver(self, method: str, params: Json) -> bool:
        if method == "auth/status_update":
            self.login = params
            return True
        receiver = self._receiver_for(params)
        if receiver is None:
            if method == "session/update":
                self._unclaimed.append(params)
            return False
        try:
            return receiver.notified(method, params)
        except Exception:
            # One message that we mishandle must not end the connection.
            logger.exception("Could not handle %s", method)
            return False

    async def _answer(self, method: str, params: Any, is_notification: bool) -> Any:
        from acp import RequestError

        if method == UNREADABLE or not isinstance(method, str):
            raise RequestError(rpc.INVALID_REQUEST, f"Invalid request: {dig(params, 'reason') or 'no method'}")
        receiver = self._receiver_for(as_object(params))
        if receiver is None:
            raise RequestError.session_not_found(as_text(dig(params, "sessionId")))
        try:
            return await receiver.requested(method, as_object(params))
        except rpc.Refusal as refusal:
            raise RequestError(refusal.code, str(refusal)) from None
