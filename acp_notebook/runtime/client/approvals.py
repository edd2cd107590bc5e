"""Decides permission requests, the agent's and our own, by the session's policy."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ...model.items import Decider, Permission, PermissionOption, ToolCall
from ...model.turn import Turn
from ..context import Context
from ..loop import spawn
from ..options import PermissionRequest, Verdict
from .coverage import EDIT_KINDS

Decision = tuple[PermissionOption | None, Decider]

REJECTED = "The user did not allow this."
OPEN_NOTEBOOK = (
    "It is open in the editor, where a write would clash with unsaved work. "
    "The tools read_cells, insert_cell and edit_cell change it safely."
)

_ALLOW = PermissionOption("allow", "Allow", "allow_once")
_ALLOW_FOR_SESSION = PermissionOption("allow_session", "Allow for this session", "allow_always")
_REJECT = PermissionOption("reject", "Reject", "reject_once")


def once(options: tuple[PermissionOption, ...], *, allow: bool) -> PermissionOption | None:
    """The option for this one time. An "always" never stands in for it."""
    return next((option for option in options if option.kind == ("allow_once" if allow else "reject_once")), None)


class Approvals:
    def __init__(self, context: Context, on_allowed: Callable[[ToolCall, PermissionOption], None]) -> None:
        """`on_allowed` is called while the agent still waits for the answer."""
        self._context = context
        self._on_allowed = on_allowed
        self._open: dict[str, tuple[Permission, asyncio.Future[Decision]]] = {}
        self.is_stopping = False
        self.grants: set[str] = set()

    async def request(
        self, turn: Turn, call: ToolCall, options: tuple[PermissionOption, ...], grant: str = ""
    ) -> Permission:
        """Get a decision on a tool call, and record it there. An "always" for a `grant` covers later requests."""
        transcript = self._context.transcript
        # Numbered within the turn, so that equal turns are equal; a view only ever sees its own turn.
        permission = Permission(id=f"{call.id}.{len(call.permissions) + 1}", options=options)
        key = f"{id(turn)} {permission.id}"
        decided: asyncio.Future[Decision] = asyncio.get_running_loop().create_future()
        self._open[key] = (permission, decided)
        call = transcript.set_permission(turn, call.id, permission)
        asking = spawn(self._consult(call, options, grant, decided))
        decision: Decision = (None, "cancelled")
        try:
            decision = await decided
        finally:
            asking.cancel()
            del self._open[key]
            choice, decider = decision
            permission = replace(permission, choice=choice, decider=decider)
            call = transcript.set_permission(turn, call.id, permission)
        if choice and choice.allows:
            self._on_allowed(call, choice)
            if grant and choice.kind == "allow_always":
                self.grants.add(grant)
        return permission

    async def gate(self, call: ToolCall, grant: str = "") -> Permission:
        """Show a call that we are about to carry out for the agent, and get a decision on it."""
        transcript = self._context.transcript
        transcript.put(call)
        options = (_ALLOW, _ALLOW_FOR_SESSION, _REJECT) if grant else (_ALLOW, _REJECT)
        return await self.request(transcript.current, call, options, grant)

    def decide(self, turn: Turn, permission_id: str, option_id: str) -> None:
        """Take a click. A second or a stale one does nothing."""
        permission, decided = self._open.get(f"{id(turn)} {permission_id}", (None, None))
        if permission and decided and not decided.done():
            for option in permission.options:
                if option.id == option_id:
                    return decided.set_result((option, "user"))
        return None

    def cancel_open(self) -> None:
        for _, decided in self._open.values():
            if not decided.done():
                decided.set_result((None, "cancelled"))

    @contextmanager
    def stopping(self) -> Iterator[None]:
        """While a turn is being cancelled, nothing more is allowed."""
        self.is_stopping = True
        self.cancel_open()
        try:
            yield
        finally:
            self.is_stopping = False

    async def _consult(
        self, call: ToolCall, options: tuple[PermissionOption, ...], grant: str, decided: asyncio.Future[Decision]
    ) -> None:
        try:
            decision = await self._by_policy(call, options, grant)
        except Exception as error:
            self._context.transcript.notify(
                "The permission callback failed, so the request was rejected", repr(error), "error"
            )
            decision = once(options, allow=False), "callback"
        if decision and not decided.done():
            decided.set_result(decision)

    async def _by_policy(self, call: ToolCall, options: tuple[PermissionOption, ...], grant: str) -> Decision | None:
        """None leaves the decision to the buttons."""
        policy, desk = self._context.options.permissions, self._context.desk
        if self.is_stopping or not options:
            return None, "cancelled"
        if self._clashes(call):
            self._context.transcript.notify("A write to the open notebook was refused", OPEN_NOTEBOOK, "warning")
            self._context.notes.append(f"Your write to a notebook was refused. {OPEN_NOTEBOOK}")
            return once(options, allow=False), "policy"
        if policy in ("allow", "deny"):
            return once(options, allow=policy == "allow") or once(options, allow=False), "policy"
        if grant in self.grants:
            return once(options, allow=True), "grant"
        if callable(policy):
            verdict = await self._context.call_back(policy, PermissionRequest(call, options))
            return _chosen(verdict, options), "callback"
        if await desk.watching():
            return None
        picked = await desk.choose(desk.describe(call), [option.name for option in options], "rejects")
        if picked is None or picked < 0:
            return once(options, allow=False), "nobody" if picked is None else "user"
        return options[picked], "user"

    def _clashes(self, call: ToolCall) -> bool:
        context = self._context
        notebooks = context.desk.open_notebooks() if call.kind in EDIT_KINDS and not call.in_kernel else ()
        return bool(notebooks) and any((context.options.cwd / path).resolve() in notebooks for path in call.paths)


def _chosen(verdict: Verdict, options: tuple[PermissionOption, ...]) -> PermissionOption | None:
    if verdict is None or isinstance(verdict, bool):
        return once(options, allow=bool(verdict)) or once(options, allow=False)
    for option in options:
        if verdict in (option, option.id, option.kind):
            return option
    raise ValueError(f"{verdict!r} is not True, False or one of the request's options")
