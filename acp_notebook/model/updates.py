"""How each ACP update changes one item. Omitted and null fields keep their value; lists replace whole."""

from dataclasses import replace

from . import limits
from .items import Compaction, Plan, PlanEntry, Subagent, ToolCall
from .json import Json, as_int, as_object, as_objects, as_text, dig
from .text import Text


def merge_tool(call: ToolCall, update: Json) -> ToolCall:
    """The call after a `tool_call`, a `tool_call_update` or the `toolCall` of a permission request."""
    meta = as_object(update.get("_meta"))
    changes = {key: update[key] for key in ("title", "name", "kind", "status") if as_text(update.get(key))}
    changes |= {key: as_objects(update[key]) for key in ("content", "locations") if isinstance(update.get(key), list)}
    for field, key in (("raw_input", "rawInput"), ("raw_output", "rawOutput")):
        if update.get(key) is not None:
            changes[field] = update[key]
    # Claude and Codex run commands themselves, and report on them under these keys.
    for key in ("terminal_output", "terminal_output_delta"):
        if printed := as_text(dig(meta, key, "data")):
            call.terminal.append(printed)
            call.terminal.trim(limits.TOOL_OUTPUT_CHARS)
    if (exit_code := as_int(dig(meta, "terminal_exit", "exit_code"))) is not None:
        changes["exit_code"] = exit_code
    # An update that arrives out of order must not reopen a call.
    if call.finished and changes.get("status") in ("pending", "in_progress"):
        del changes["status"]
    return replace(call, meta=call.meta | meta, **changes)


def read_plan(plan: Plan, source: Json) -> Plan:
    entries = tuple(
        PlanEntry(
            as_text(entry.get("content")),
            as_text(entry.get("status"), "pending"),
            as_text(entry.get("priority"), "medium"),
        )
        for entry in as_objects(source.get("entries"))
    )
    return replace(plan, entries=entries, markdown=as_text(source.get("content")))


def merge_compaction(compaction: Compaction, update: Json) -> Compaction:
    if chunk := as_text(dig(update, "content", "text")):
        compaction.summary.append(chunk)
    whole = "".join(as_text(block.get("text")) for block in as_objects(update.get("summary")))
    return replace(
        compaction,
        status=as_text(update.get("status"), compaction.status),
        summary=Text(whole) if whole else compaction.summary,
        error=as_text(update.get("error"), compaction.error),
    )


def merge_subagent(subagent: Subagent, update: Json) -> Subagent:
    return replace(
        subagent,
        title=as_text(update.get("title"), subagent.title),
        description=as_text(update.get("description"), subagent.description),
        state=as_text(dig(update, "state", "state"), subagent.state),
    )
