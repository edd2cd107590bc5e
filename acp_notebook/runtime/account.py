"""The agent's optional methods about its login and its list of sessions, each gated on its capability."""

from ..model.errors import UsageError
from ..model.json import Json, as_objects, as_text
from .conversation import Conversation

CAPABILITIES = {
    "logout": ("auth", "logout"),
    "auth/status": ("auth", "status"),
    "session/list": ("sessionCapabilities", "list"),
    "session/delete": ("sessionCapabilities", "delete"),
    "session/options": ("sessionCapabilities", "options"),
    "session/set_title": ("sessionCapabilities", "title"),
}


async def call(conversation: Conversation, method: str, params: Json | None = None) -> Json:
    params = dict(params or {})
    in_session = params.get("sessionId", "" if method == "session/list" or "session/" not in method else None) is None
    link = await (conversation.open() if in_session else conversation.connected())
    if method in CAPABILITIES and not link.supports(*CAPABILITIES[method]):
        raise UsageError(f"{link.name} does not support {method}.")
    if in_session:
        params["sessionId"] = conversation.session_id
    if method == "session/options":
        params.setdefault("cwd", str(conversation.context.options.cwd))
    return await link.request(method, params)


async def list_sessions(conversation: Conversation) -> list[Json]:
    sessions: list[Json] = []
    params, seen = {"cwd": str(conversation.context.options.cwd)}, {""}
    while True:
        response = await call(conversation, "session/list", params)
        sessions += as_objects(response.get("sessions"))
        if (cursor := as_text(response.get("nextCursor"))) in seen:
            return sessions
        seen.add(cursor)
        params["cursor"] = cursor


async def rename(conversation: Conversation, title: str) -> None:
    if (await conversation.open()).supports(*CAPABILITIES["session/set_title"]):
        title = as_text((await call(conversation, "session/set_title", {"title": title})).get("title"), title)
    conversation.context.transcript.apply({"sessionUpdate": "session_info_update", "title": title})
