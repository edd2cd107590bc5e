"""What makes two requests the same."""

from pathlib import Path

from ..model.attachment import Attachment
from ..runtime.options import Options
from ..runtime.request import Request
from ..values.reprs import without_addresses
from .portable import Portable
from .records import Attached, Key, digest, text_state


def agent_of(options: Options, portable: Portable) -> str:
    """A command's arguments tell `npx a` from `npx b`. They may be private, so only their hash is kept."""
    arguments = [Path(word).name if Path(word).is_absolute() else word for word in options.command[1:]]
    return options.label + f" {digest(repr(portable.pack(arguments)))[:8]}" * bool(arguments)


def key_for(request: Request, options: Options, portable: Portable) -> Key:
    return Key(
        session=options.name,
        agent=agent_of(options, portable),
        model=options.model,
        system=portable.pack(options.system),
        prompt=portable.pack(request.turn.prompt),
        type=portable.pack(request.answer_type.schema) if request.answer_type else None,
        attachments=tuple(_attached(attachment, portable) for attachment in request.attachments),
        repeat=request.repeat,
    )


def _attached(attachment: Attachment, portable: Portable) -> Attached:
    content = attachment.content
    if attachment.path:
        state = text_state(portable.pack(content)) if isinstance(content, str) else portable.state(content)
        return Attached(label=portable.path(attachment.path), state=state, is_file=True)
    if attachment.fingerprint:
        content = attachment.fingerprint()
    elif isinstance(content, str):
        content = without_addresses(portable.pack(content))
    return Attached(label=portable.pack(attachment.label), state=digest(content))
