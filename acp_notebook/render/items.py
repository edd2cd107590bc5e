"""Each kind of item, and the lines before and after a turn's items."""

from html import escape
from textwrap import indent

from ..model.items import Compaction, Item, Media, Message, Notice, Plan, Question, Subagent, ToolCall
from ..model.turn import Turn, Usage
from .cards import badge, card, open_permissions
from .content import content_block
from .forms import question_card
from .lens import Lens, unfinished
from .markup import MUTED, RULE, Block, fold, join, muted
from .prose import Prose

MESSAGE = '<div class="acp-message">'
ROLE_LABELS = {"reasoning": "Reasoning", "user": "User", "relay": "Message between agents"}
_CHECKS = {"completed": ("☑", "x"), "in_progress": ("▸", ">")}
_SEVERITIES = {"warning": ("warn", "Warning: "), "error": ("bad", "Error: ")}
_COMPACTIONS = {"in_progress": "Compacting the context…", "completed": "Context compacted"}
_STOPS = {
    "refusal": "The agent refused to continue.",
    "max_tokens": "The answer is cut short: the agent reached its token limit.",
    "max_turn_requests": "The answer is cut short: the agent reached its limit of requests for one turn.",
}
_ASIDE = f"border-left:{RULE};padding-left:10px"


def is_asking(item: Item) -> bool:
    """Whether the item waits for the user."""
    if isinstance(item, ToolCall):
        return bool(open_permissions(item))
    return isinstance(item, Question) and item.action is None


def _aside(label: str, body: str, *, is_open: bool) -> str:
    summary = f"<span {MUTED}>{escape(label)}</span>"
    return fold("acp-aside", summary, f'<div style="{_ASIDE}">{body}</div>', is_open=is_open)


def _message(message: Message, lens: Lens, prose: Prose) -> Block:
    source = prose.clean(str(message.body), lens)
    if not message.done:
        source = source[: len(source) - unfinished(source, lens.masker.secrets, 4)]
    html = prose.render(source, done=message.done)
    if not (label := ROLE_LABELS.get(message.role)):
        return Block(f"{MESSAGE}{html}</div>", source.strip("\n"))
    is_open = message.role == "user" or not message.done
    return Block(_aside(label, html, is_open=is_open), f"[{label}]\n{indent(source.strip(), '  ')}")


def _plan(plan: Plan, lens: Lens, prose: Prose) -> Block:
    source = lens.whole(plan.markdown)
    if not plan.entries and not source:
        return Block()
    rows = []
    for entry in plan.entries:
        status = entry.status if entry.status in _CHECKS else "pending"
        (glyph, letter), text = _CHECKS.get(status, ("☐", " ")), lens.cut(entry.content)
        mark = f'<span role="img" aria-label="{status.replace("_", " ")}">{glyph}</span>'
        rows.append(Block(f'<div class="acp-step {status}">{mark} {escape(text)}</div>', f"  [{letter}] {text}"))
    body = join([*rows, Block(source and prose.render(source), indent(source, "  "))])
    done = sum(entry.status == "completed" for entry in plan.entries)
    label = f"Plan · {done} of {len(rows)}" if rows else "Plan"
    return Block(_aside(label, body.html, is_open=True), f"[{label}]\n{body.text}")


def _callout(tone: str, title: str, description: str = "") -> Block:
    html = f'<b class="acp-{tone}">{escape(title)}</b> {escape(description)}'
    return Block(f'<div class="acp-notice acp-lines" style="{_ASIDE}">{html}</div>', f"{title} {description}".strip())


def _compaction(compaction: Compaction, lens: Lens, prose: Prose) -> Block:
    label = _COMPACTIONS.get(compaction.status) or f"Compaction {lens.line(compaction.status)}"
    error = muted(lens.cut(compaction.error))
    html = prose.render(lens.whole(str(compaction.summary))) + error.html
    return Block(_aside(label, html, is_open=bool(error.text)), f"[{label}] {error.text}".strip())


def _subagent(subagent: Subagent, lens: Lens) -> Block:
    title, state = lens.line(subagent.title), lens.line(subagent.state)[:20]
    html = f'<div class="acp-subagent"><span {MUTED}>Subagent</span> <b>{escape(title)}</b> {badge(state)}</div>'
    return join([Block(html, f"[Subagent] {title} ({state})"), muted(lens.cut(subagent.description))])


def render_item(item: Item, lens: Lens, prose: Prose) -> Block:
    """`prose` keeps the item's Markdown from one call to the next."""
    match item:
        case Message():
            return _message(item, lens, prose)
        case ToolCall():
            return card(item, lens)
        case Plan():
            return _plan(item, lens, prose)
        case Media():
            return content_block(item.block, lens)
        case Notice():
            tone, prefix = _SEVERITIES.get(item.severity, ("info", ""))
            return _callout(tone, prefix + lens.cut(item.title), lens.cut(item.description))
        case Compaction():
            return _compaction(item, lens, prose)
        case Subagent():
            return _subagent(item, lens)
        case Question():
            return question_card(item, lens)


def nested(block: Block) -> Block:
    html = block.html and f'<div class="acp-nested" style="{_ASIDE};margin-left:6px">{block.html}</div>'
    return Block(html, indent(block.text, "  │ "), block.images)


def header(turn: Turn, lens: Lens) -> Block:
    return muted("Attached: " + ", ".join(map(lens.line, turn.attachments)) if turn.attachments else "")


def _usage(usage: Usage, lens: Lens) -> str:
    counts = {"in": usage.input_tokens, "out": usage.output_tokens}
    tokens = ", ".join(f"{count:,} {name}" for name, count in counts.items() if count)
    parts = [f"Tokens: {tokens or f'{usage.total_tokens:,}'}"] if tokens or usage.total_tokens else []
    if usage.context_used:
        parts.append(f"Context: {usage.context_used:,}" + (f" of {usage.context_size:,}" if usage.context_size else ""))
    if usage.cost:
        parts.append(f"Cost: {usage.cost:.{2 if usage.cost >= 1 else 4}f} {lens.line(usage.currency)}".rstrip())
    return " · ".join(parts)


def footer(turn: Turn, lens: Lens) -> Block:
    blocks = []
    if turn.status == "cancelled":
        blocks.append(_callout("info", "Stopped."))
    elif turn.status == "failed":
        blocks.append(_callout("bad", "The turn failed.", lens.whole(turn.error) if lens.full else ""))
    if turn.stop_reason in _STOPS:
        blocks.append(_callout("warn", _STOPS[turn.stop_reason]))
    if usage := _usage(turn.usage, lens):
        blocks.append(Block(f'<div class="acp-usage"><small {MUTED}>{escape(usage)}</small></div>', usage))
    return join(blocks)
