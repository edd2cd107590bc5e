"""Answers one client's ACP requests.

It sits on the SDK's `Connection`, since the SDK's router has no place for `session/set_model` and its models cannot
carry the odd messages that tests ask for. Requests are still checked against the SDK's schema, strictly, so that a
client's mistakes show.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from acp import PROTOCOL_VERSION, RequestError, schema
from acp.connection import Connection
from pydantic import BaseModel, Field

from .._version import __version__
from ..model.json import Json, as_object
from . import options
from .commands import commands_update
from .login import METHOD_ID, TERMINAL_FLAG, Login
from .mcp_servers import McpServers
from .opening import check_opening, demand, opened
from .peer import Peer, invalid
from .replies import read_script, reply
from .session import Session
from .settings import AUTH_CAPABILITIES, MCP_CAPABILITIES, PROMPT_CAPABILITIES, SESSION_CAPABILITIES, Settings
from .store import Record, Store, new_session_id
from .turn import Turn

PAGE_SIZE = 20
_BLOCK_CAPABILITIES = {"image": "image", "audio": "audio", "resource": "embeddedContext"}


class _SetModelRequest(BaseModel):
    session_id: str = Field(alias="sessionId")
    model_id: str = Field(alias="modelId")


class _SetOptionRequest(BaseModel):
    session_id: str = Field(alias="sessionId")
    config_id: str = Field(alias="configId")
    value: bool | str


class _Route(NamedTuple):
    request: type[BaseModel]
    handler: Callable[[Json], Awaitable[Json | None]]
    capability: str = ""


class Simulator:
    def __init__(
        self,
        settings: Settings,
        channel: Any,
        reader: asyncio.StreamReader | None = None,
        *,
        owns_process: bool = False,
    ) -> None:
        self._settings = settings
        self._script = read_script(settings.script) if settings.script else {}
        self._store = Store(settings.state_folder("sessions"))
        self._login = Login(settings)
        self._sessions: dict[str, Session] = {}
        self._routes = self._build_routes()
        connection = Connection(self._handle, channel, reader, listening=False)
        self._peer = Peer(connection, channel if reader else None, owns_process)

    async def listen(self) -> None:
        try:
            await self._peer.connection.main_loop()
        finally:
            await self.close()

    async def close(self) -> None:
        await self._peer.close()
        for session_id in list(self._sessions):
            await self._release(session_id)

    def _build_routes(self) -> dict[str, _Route]:
        routes = {
            "initialize": _Route(schema.InitializeRequest, self._initialize),
            "authenticate": _Route(schema.AuthenticateRequest, self._authenticate),
            "auth/status": _Route(schema.AuthStatusRequest, self._auth_status, "status"),
            "logout": _Route(schema.LogoutRequest, self._logout, "logout"),
            "session/new": _Route(schema.NewSessionRequest, self._new),
            "session/load": _Route(schema.LoadSessionRequest, self._load, "load"),
            "session/resume": _Route(schema.ResumeSessionRequest, self._resume, "resume"),
            "session/fork": _Route(schema.ForkSessionRequest, self._fork, "fork"),
            "session/list": _Route(schema.ListSessionsRequest, self._list, "list"),
            "session/close": _Route(schema.CloseSessionRequest, self._close, "close"),
            "session/delete": _Route(schema.DeleteSessionRequest, self._delete, "delete"),
            "session/set_title": _Route(schema.SetSessionTitleRequest, self._set_title, "title"),
            "session/options": _Route(schema.SessionOptionsRequest, self._options, "options"),
            "session/set_mode": _Route(schema.SetSessionModeRequest, partial(self._set_mode_or_model, "mode")),
            "session/prompt": _Route(schema.PromptRequest, self._prompt),
        }
        if self._settings.legacy:
            routes["session/set_model"] = _Route(_SetModelRequest, partial(self._set_mode_or_model, "model"))
        else:
            routes["session/set_config_option"] = _Route(_SetOptionRequest, self._set_option)
        return {method: route for method, route in routes.items() if self._settings.offers(route.capability)}

    async def _handle(self, method: str, params: Any, is_notification: bool) -> Json | None:
        params = as_object(params)
        if is_notification:
            session = self._sessions.get(params.get("sessionId"))
            if method == "session/cancel" and session and session.running:
                session.running.cancel()
            return None
        if method not in self._routes:
            raise RequestError.method_not_found(method)
        route = self._routes[method]
        route.request.model_validate(params, by_name=False)
        return await route.handler(params) or {}

    async def _initialize(self, params: Json) -> Json:
        self._peer.capabilities = as_object(params.get("clientCapabilities"))
        offers = self._settings.offers
        sessions: Json = {name: {} for name in SESSION_CAPABILITIES if offers(name)}
        if offers("systemPrompt"):
            sessions["systemPrompt"] = {"mode": {"override": {}}}
        return {
            "protocolVersion": PROTOCOL_VERSION,
            "agentInfo": {"name": "acp-simulator", "title": "Simulator", "version": __version__},
            "agentCapabilities": {
                "loadSession": offers("load"),
                "promptCapabilities": {name: offers(name) for name in PROMPT_CAPABILITIES},
                "mcpCapabilities": {name: offers(name) for name in MCP_CAPABILITIES},
                "sessionCapabilities": sessions,
                "auth": {name: {} for name in AUTH_CAPABILITIES if offers(name)},
            },
            "authMethods": self._login.methods(self._peer.supports("auth", "terminal")),
        }

    async def _authenticate(self, params: Json) -> None:
        if self._settings.login != "agent" or params["methodId"] != METHOD_ID:
            raise invalid(f"{params['methodId']!r} is not a method for `authenticate`. See `authMethods`.")
        self._login.record()
        await self._announce_login()

    async def _auth_status(self, params: Json) -> Json:
        return self._login.status()

    async def _logout(self, params: Json) -> None:
        self._login.forget()
        await self._announce_login()

    async def _announce_login(self) -> None:
        if self._settings.offers("status"):
            await self._peer.connection.send_notification("auth/status_update", self._login.status())

    def _demand_login(self) -> None:
        if self._login.needed:
            hint = {"hint": f"Run the same command with {TERMINAL_FLAG}."}
            raise RequestError.auth_required(hint if self._settings.login == "terminal" else None)

    async def _new(self, params: Json) -> Json:
        session = await self._open(params, Record)
        return {"sessionId": session.record.id} | self._describe(session.record)

    async def _resume(self, params: Json) -> Json:
        session = await self._open(params, partial(self._store.record, params["sessionId"]))
        return self._describe(session.record)

    async def _load(self, params: Json) -> Json:
        response = await self._resume(params)
        await self._session(params).replay()
        return response

    async def _fork(self, params: Json) -> Json:
        def copy() -> Record:
            record = replace(self._store.record(params["sessionId"]), id=new_session_id())
            self._store.copy_log(params["sessionId"], record.id)
            return record

        session = await self._open(params, copy)
        return {"sessionId": session.record.id} | self._describe(session.record)

    async def _open(self, params: Json, find_record: Callable[[], Record]) -> Session:
        if self._settings.login_at == "new":
            self._demand_login()
        check_opening(params, self._settings)
        servers = McpServers(params.get("mcpServers") or [], params["cwd"], self._settings)
        record = opened(find_record(), params, booleans=self._booleans)
        await self._release(record.id)
        self._store.save(record)
        session = self._sessions[record.id] = Session(record, self._store, self._peer, servers)
        self._peer.after_response(partial(session.update, commands_update()))
        return session

    def _session(self, params: Json) -> Session:
        if params["sessionId"] not in self._sessions:
            raise RequestError.session_not_found(params["sessionId"])
        return self._sessions[params["sessionId"]]

    async def _release(self, session_id: str) -> None:
        if session := self._sessions.pop(session_id, None):
            await session.close()

    async def _list(self, params: Json) -> Json:
        cursor = params.get("cursor") or "0"
        if not cursor.isdecimal():
            raise invalid("The cursor is not one that this agent gave. List again without it.")
        sessions, end = self._store.listing(params.get("cwd")), int(cursor) + PAGE_SIZE
        return {"sessions": sessions[int(cursor) : end]} | ({"nextCursor": str(end)} if end < len(sessions) else {})

    async def _close(self, params: Json) -> None:
        await self._release(self._session(params).record.id)

    async def _delete(self, params: Json) -> None:
        await self._release(params["sessionId"])
        self._store.delete(params["sessionId"])

    async def _set_title(self, params: Json) -> Json:
        session = self._session(params)
        await session.rename(params["title"])
        return {"title": session.record.title}

    @property
    def _booleans(self) -> bool:
        return self._peer.supports("session", "configOptions", "boolean")

    def _describe(self, record: Record) -> Json:
        return options.describe(record.options, legacy=self._settings.legacy, booleans=self._booleans)

    async def _options(self, params: Json) -> Json:
        return self._describe(self._store.record(params["sessionId"]) if params.get("sessionId") else Record())

    def _choose(self, session: Session, key: str, value: object) -> Json:
        options.choose(session.record.options, key, value, booleans=self._booleans)
        self._store.save(session.record)
        return {"configOptions": options.config_options(session.record.options, booleans=self._booleans)}

    async def _set_mode_or_model(self, key: str, params: Json) -> None:
        session = self._session(params)
        config = self._choose(session, key, params[f"{key}Id"])
        if not self._settings.legacy:
            await session.update({"sessionUpdate": "config_option_update"} | config)

    async def _set_option(self, params: Json) -> Json:
        session = self._session(params)
        config = self._choose(session, params["configId"], params["value"])
        if params["configId"] == "mode":
            await session.update({"sessionUpdate": "current_mode_update", "currentModeId": params["value"]})
        return config

    async def _prompt(self, params: Json) -> Json:
        session = self._session(params)
        self._demand_login()
        for block in params["prompt"]:
            demand(self._settings, _BLOCK_CAPABILITIES.get(block["type"], ""))
        if session.running:
            raise RequestError(-32600, "This session is still answering a prompt. Wait for it, or cancel it.")
        return await Turn(session, params["prompt"], self._settings.delay).run(partial(reply, self._script))
