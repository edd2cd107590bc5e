"""The things that a transcript holds.

Items are frozen: a change puts a new item under the same id. Only their `Text` fields grow in place.
Kinds, statuses and severities are open strings, since newer agents add values. `content`, `locations`,
`block` and `schema` hold ACP's JSON as the agent sent it, so read them with `model.json`.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from .json import Json, as_text, dig
from .text import Text

Role = Literal["agent", "reasoning", "user", "relay"]
"""`relay` is a message between an agent and its subagents."""

Decider = Literal["user", "policy", "callback", "grant", "nobody", "cancelled"]
"""`grant` is an earlier "allow for this session"; `nobody` is a rejection because no one could be asked."""

FINISHED_STATUSES = frozenset({"completed", "failed", "cancelled"})


@dataclass(frozen=True, slots=True, kw_only=True)
class BaseItem:
    id: str
    parent: str = ""
    """The id of the `Subagent` that produced the item, if one did."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Message(BaseItem):
    """A run of Markdown. It is `done` once something follows it or the turn ends."""

    role: Role
    body: Text
    done: bool = False
    meta: Json = field(default_factory=dict, compare=False, repr=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class Media(BaseItem):
    """A content block of a message that is not text: an image, audio, a resource or a link to one."""

    block: Json


@dataclass(frozen=True, slots=True)
class PermissionOption:
    id: str
    name: str
    kind: str

    @property
    def allows(self) -> bool:
        return self.kind in ("allow_once", "allow_always")


@dataclass(frozen=True, slots=True, kw_only=True)
class Permission:
    """A request to go ahead with a tool call. It is open until `decider` is set."""

    id: str
    options: tuple[PermissionOption, ...]
    choice: PermissionOption | None = None
    decider: Decider | None = None

    @property
    def allowed(self) -> bool:
        return self.choice is not None and self.choice.allows


@dataclass(frozen=True, slots=True, kw_only=True)
class ToolCall(BaseItem):
    """One use of a tool. `status` is ACP's, or `cancelled` if the turn ended first."""

    title: str = ""
    name: str = ""
    kind: str = "other"
    status: str = "pending"
    content: tuple[Json, ...] = ()
    locations: tuple[Json, ...] = ()
    raw_input: Any = None
    raw_output: Any = None
    terminal: Text = field(default_factory=Text)
    """What a command or the kernel printed, with its ANSI codes."""
    exit_code: int | None = None
    permissions: tuple[Permission, ...] = ()
    in_kernel: bool = False
    """Whether this is one of our `notebook` tools; then `name` is the tool and `raw_input` its arguments."""
    meta: Json = field(default_factory=dict, compare=False, repr=False)

    @property
    def finished(self) -> bool:
        return self.status in FINISHED_STATUSES

    @property
    def paths(self) -> list[str]:
        """The files that the call names, in its locations and its diffs."""
        diffs = (entry for entry in self.content if entry.get("type") == "diff")
        named = (as_text(entry.get("path")) for entry in (*self.locations, *diffs))
        return [path for path in dict.fromkeys(named) if path]

    @property
    def output(self) -> str:
        """All that the call printed or returned as text, however little of it the notebook shows."""
        texts = (as_text(dig(entry, "content", "text")) for entry in self.content)
        if self.in_kernel and any(later := list(texts)):
            return "\n".join(filter(None, (part.rstrip("\n") for part in (str(self.terminal), *later))))
        return str(self.terminal) or "\n".join(filter(None, texts)) or as_text(self.raw_output)


@dataclass(frozen=True, slots=True)
class PlanEntry:
    content: str
    status: str = "pending"
    priority: str = "medium"


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan(BaseItem):
    """A checklist or a Markdown plan. One with neither has been removed."""

    entries: tuple[PlanEntry, ...] = ()
    markdown: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Notice(BaseItem):
    title: str
    description: str = ""
    severity: str = "info"


@dataclass(frozen=True, slots=True, kw_only=True)
class Compaction(BaseItem):
    """The agent summarising its context to make room."""

    status: str = "in_progress"
    summary: Text = field(default_factory=Text)
    error: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Subagent(BaseItem):
    title: str = ""
    description: str = ""
    state: str = "running"


@dataclass(frozen=True, slots=True, kw_only=True)
class Question(BaseItem):
    """An elicitation: a form for `schema`, or consent to open `url`.

    It is open until `action` is set. The answers are not kept, since they may be private.
    """

    asker: str
    message: str
    schema: Json | None = None
    url: str = ""
    action: Literal["accept", "decline", "cancel"] | None = None
    problem: str = ""
    """Why the last answers were not accepted."""


Item = Message | Media | ToolCall | Plan | Notice | Compaction | Subagent | Question
