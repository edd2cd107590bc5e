"""What a command or a tool printed, with its colours."""

import re
from copy import copy
from functools import cache
from html import escape
from typing import TYPE_CHECKING

from ..model.text import Text, cut_marker, encodable
from .code import in_runs
from .lens import SHOWN_CHARS, Lens, unfinished
from .markup import Block

if TYPE_CHECKING:
    from ansi2html import Ansi2HTMLConverter

_COLOUR = re.compile(r"\x1b\[[\d;]{0,40}m")
# Every other escape sequence and control character, but for tabs, line ends and carriage returns.
_NOISE = re.compile(
    r"(?!\x1b\[[\d;]{0,40}m)(?:\x1b\[[0-?]*[ -/]*[@-~]?|\x1b\][^\x07\x1b\n]*|\x1b[ -/]*[0-~]?"
    r"|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f])"
)
_READ_WHOLE_CHARS = 20 * SHOWN_CHARS


def _tidy(text: str, lens: Lens) -> str:
    text = _NOISE.sub("", encodable(lens.masker.mask(text)))
    # A progress bar redraws its line, and some agents pad lines to the width of a screen.
    text = "\n".join([line.rstrip().rpartition("\r")[2] for line in text.split("\n")])
    plain = _COLOUR.sub("", text)
    scrubbed, scrubbed_plain = lens.masker.scrub(text), lens.masker.scrub(plain)
    # Colours can split a secret or a path, as those of grep do. Then they go.
    return scrubbed if _COLOUR.sub("", scrubbed) == scrubbed_plain else scrubbed_plain


def _excerpt(output: Text, lens: Lens) -> str:
    if lens.full or len(output) <= _READ_WHOLE_CHARS:
        output = Text(_tidy(str(output), lens))
        if lens.full or len(output) <= SHOWN_CHARS:
            return str(output)
    head, tail = output.head(SHOWN_CHARS // 2), output.tail(SHOWN_CHARS // 2)
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    # Part of a secret would escape the mask.
    secrets = lens.masker.secrets
    head = head[: len(head) - unfinished(head, secrets, 4)]
    tail = tail[unfinished(tail[::-1], [secret[::-1] for secret in secrets], 4) :]
    reset = "\x1b[0m" * ("\x1b" in head)
    return _tidy(head, lens) + reset + cut_marker(len(output) - len(head) - len(tail)) + _tidy(tail, lens)


@cache
def _converter() -> "Ansi2HTMLConverter":
    """Building its palette takes longer than any conversion. It keeps state while it converts, so use a copy."""
    from ansi2html import Ansi2HTMLConverter

    return Ansi2HTMLConverter(inline=True)


def printed(output: Text, lens: Lens) -> Block:
    text = lens.whole(str(output)) if lens.exact else _excerpt(output, lens).strip("\n")
    plain = _COLOUR.sub("", text)
    if not plain:
        return Block()
    if text == plain:
        html = in_runs(escape(text, quote=False))
    else:
        html = copy(_converter()).convert(text + "\x1b[0m", full=False)
    return Block(f'<pre class="acp-output"><samp>{html}</samp></pre>', plain)
