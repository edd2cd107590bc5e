"""The card of a tool call, with its approvals."""

from html import escape

from ..model.items import Permission, ToolCall
from .lens import Lens
from .markup import MUTED, RULE, Block, fold, join, muted
from .tools import source_of, title_of, tool_body

_KINDS = {
    "read": "Read",
    "edit": "Edit",
    "delete": "Delete",
    "move": "Move",
    "search": "Search",
    "execute": "Run",
    "think": "Think",
    "fetch": "Fetch",
    "switch_mode": "Mode",
}
_STATUSES = {"pending": "pending", "in_progress": "running", "completed": "done"}
_TONES = {"done": "good", "failed": "bad", "rejected": "bad", "needs approval": "warn"}
_DECIDERS = {
    "user": "by you",
    "policy": "by the permission policy",
    "callback": "by the permission callback",
    "grant": "for this session",
}
CARD_STYLE = f"border:{RULE};border-radius:6px;margin:6px 0;padding:3px 10px"


def open_permissions(call: ToolCall) -> list[Permission]:
    return [permission for permission in call.permissions if permission.decider is None]


def decision(permission: Permission, lens: Lens) -> str:
    if permission.decider is None:
        return "Not decided."
    if permission.decider == "nobody":
        return "Rejected: nobody could be asked. To allow such calls, start with `--permissions allow`."
    if permission.decider == "cancelled":
        return "The request was cancelled before a decision."
    label = f": {lens.line(permission.choice.name)}" if permission.choice else "."
    return f"{'Allowed' if permission.allowed else 'Rejected'} {_DECIDERS.get(permission.decider, '')}{label}"


def status_of(call: ToolCall, lens: Lens) -> str:
    if lens.exact:
        return "needs approval"
    last = call.permissions[-1] if call.permissions else None
    if last and last.decider not in (None, "cancelled") and not last.allowed:
        return "rejected"
    return _STATUSES.get(call.status) or lens.line(call.status)[:20]


def badge(status: str, detail: str = "") -> str:
    tone = f" acp-{_TONES[status]}" if status in _TONES else ""
    return f'<small class="acp-status{tone}">{escape(status + detail)}</small>'


def kind_of(call: ToolCall) -> str:
    return "Kernel" if call.in_kernel else _KINDS.get(call.kind, "Tool")


def _buttons(permission: Permission, lens: Lens) -> str:
    buttons = "".join(
        f'<button type="button" class="acp-button{" acp-primary" * (option.kind == "allow_once")}"'
        f' data-option="{escape(option.id)}">{escape(lens.line(option.name))}</button>'
        for option in permission.options
    )
    return (
        f'<fieldset class="acp-choices" aria-label="Approval" data-key="{escape(permission.id)}">{buttons}</fieldset>'
    )


def card(call: ToolCall, lens: Lens) -> Block:
    """With an exact lens, the card is an open approval and has buttons."""
    kind, title, status = kind_of(call), title_of(call, lens), status_of(call, lens)
    source = source_of(call)[1]
    if lens.exact and source and call.title == source:
        title = "Command"
    detail = f", exit code {call.exit_code}" if call.exit_code else ""
    decisions = [
        Block(_buttons(permission, lens))
        if lens.exact and not permission.decider
        else muted(decision(permission, lens))
        for permission in call.permissions
    ]
    body = join([tool_body(call, lens), *decisions])
    # "Read hello.py" needs no second "Read".
    name = title.removeprefix(f"{kind} ")
    summary = f'<span {MUTED}>{kind}</span> <span class="acp-title">{escape(name)}</span> {badge(status, detail)}'
    is_open = bool(source) or call.kind in ("edit", "execute") or status in ("failed", "rejected", "needs approval")
    classes = "acp-card" + " acp-asking" * lens.exact
    html = fold(classes, summary, body.html, is_open=is_open, style=CARD_STYLE)
    lines = [f"[{kind}] {name} ({status}{detail})", *(f"  {line}" for line in body.text.splitlines())]
    return Block(html, "\n".join(lines), body.images)
