"""Whether a recording's code may run and its edits be made."""

from dataclasses import replace

from ..model.errors import TapeError
from ..model.items import ToolCall
from ..model.json import as_text, dig
from ..runtime.conversation import Conversation
from .records import Recording
from .trust import is_trusted, trust


async def obtain(
    conversation: Conversation, recording: Recording, effects: list[ToolCall], item_id: str, *, store: bool
) -> None:
    """Raises unless the effects are allowed. A question stands where the item `item_id` will, and leaves no trace."""
    context = conversation.context
    policy, transcript = context.options.permissions, context.transcript
    if policy == "deny":
        raise TapeError("The recorded turn runs code or edits files, which --permissions deny forbids. Use ask.")
    unattended = context.options.tape_mode == "replay" and not context.desk.attended
    if policy == "allow" or (policy == "ask" and (unattended or is_trusted(recording))):
        return
    # A callback judges by the kind of call, so it gets each by itself.
    for call in effects if callable(policy) else [_as_one(effects)]:
        permission = await conversation.inbox.approvals.gate(replace(call, id=item_id))
        transcript.amend(transcript.current, item_id, status="completed" if permission.allowed else "failed")
        if permission.decider == "nobody":
            raise TapeError(
                "The recorded turn runs code or edits files, you have neither recorded nor approved it, and nobody "
                "could be asked. If you trust the tape, start with --tape-mode replay or --permissions allow."
            )
        if not permission.allowed:
            raise TapeError("The recorded turn was not allowed, so none of it ran. To ask the agent, use --fresh.")
        transcript.withdraw(item_id)
    if policy == "ask":
        trust(recording, lasting=store)


def _as_one(effects: list[ToolCall]) -> ToolCall:
    code = [as_text(dig(call.raw_input, "code")) for call in effects if call.in_kernel]
    deleted = [call.paths[0] for call in effects if call.kind == "delete"]
    return ToolCall(
        id="",
        title="Replay a turn that you did not record",
        name="replay",
        kind="execute" if code else "edit",
        raw_input=({"code": "\n\n# And then, by itself:\n".join(code)} if code else {})
        | ({"delete": deleted} if deleted else {}),
        content=tuple(entry for call in effects for entry in call.content),
        in_kernel=bool(code),
    )
