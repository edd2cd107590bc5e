"""What a tool call was given and what came of it, each thing once, however the agent reports it."""

import json
import re
import shlex
from html import escape

from ..model.items import ToolCall
from ..model.json import Json, as_object, as_objects, as_text, dig
from ..model.masking import map_strings
from .code import code_block
from .content import content_block, text_block
from .diff import diff
from .lens import Lens, visible
from .markup import MUTED, Block, join, muted
from .terminal import printed

_EDIT_KEY = re.compile(r"(file_?)?path|(old|new)_?(string|text)|content", re.IGNORECASE)
# Claude sends this default with every edit. When it is true, it shows.
_USUAL = ("replace_all", "false")


def _as_string(value: object, lens: Lens) -> str:
    if isinstance(value, str):
        return value
    # Masked first, since JSON's escapes would disguise a secret.
    return json.dumps(map_strings(value, lens.masker.mask), ensure_ascii=False, default=str)


def source_of(call: ToolCall) -> tuple[str, str, str]:
    """The command or code that the call runs or writes: its key in the input, its text and its language."""
    arguments = as_object(call.raw_input)
    if call.in_kernel:
        key = "code" if "code" in arguments else "source"
        is_prose = arguments.get("cell_type") in ("markdown", "raw")
        if isinstance(arguments.get(key), str):
            return key, arguments[key], "markdown" if is_prose else "python"
        return "", "", ""
    command = arguments.get("command")
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        command = shlex.join(command)
    if isinstance(command, str) and command:
        return "command", command, "bash"
    return ("", call.title, "bash") if call.kind == "execute" and not arguments else ("", "", "")


def _field(name: str, value: str) -> Block:
    html = f'<pre class="acp-field"><span {MUTED}>{escape(name)}:</span> {escape(value, quote=False)}</pre>'
    return Block(html, f"{name}: {value}")


def _arguments(call: ToolCall, lens: Lens) -> dict[str, str]:
    """The input, without what its diffs and its source already show."""
    arguments = call.raw_input if isinstance(call.raw_input, dict | None) else {"input": call.raw_input}
    values = {key: _as_string(value, lens) for key, value in (arguments or {}).items()}
    if source_key := source_of(call)[0]:
        del values[source_key]
    in_diffs = {as_text(entry.get(key)) for entry in _diffs(call) for key in ("path", "oldText", "newText")}
    if paths := [path for path in call.paths if path not in in_diffs and path not in values.values()]:
        values["(files)"] = ", ".join(paths)
    return {
        key: value
        for key, value in values.items()
        if (key, value) != _USUAL and not (_EDIT_KEY.fullmatch(key) and value in in_diffs)
    }


def _diffs(call: ToolCall) -> list[Json]:
    return [entry for entry in call.content if entry.get("type") == "diff"]


def _input(call: ToolCall, lens: Lens) -> list[Block]:
    title, diffs, (_, source, language) = title_of(call, lens), _diffs(call), source_of(call)
    blocks = []
    if source and not (call.in_kernel and any(entry.get("newText") == source for entry in diffs)):
        code = lens.cut(source)
        if lens.exact or call.in_kernel or code != title:
            blocks.append(Block(code_block(code, language), code))
    for name, value in _arguments(call, lens).items():
        text = lens.cut(value)
        # Once decided, an edit is told by its diff, and a path by the title.
        is_told = diffs or text in ("", ".", "null") or (value in call.paths and text.removeprefix("./") in title)
        if name == "description" and source:
            blocks.insert(0, muted(text))
        elif lens.exact or not is_told:
            blocks.append(_field(lens.line(name), text))
    return blocks


def _entry(entry: Json, call: ToolCall, lens: Lens) -> Block:
    if entry.get("type") == "diff":
        return diff(as_text(entry.get("path")), as_text(entry.get("oldText")), as_text(entry.get("newText")), lens)
    text = dig(entry, "content", "text")
    if entry.get("type") != "content" or (text and text == dig(call.raw_input, "description")):
        return Block()
    return content_block(as_object(entry.get("content")), lens)


def _raw_output(output: object, lens: Lens) -> list[Block]:
    blocks = as_objects(dig(output, "result", "content") or dig(output, "content") or output)
    if blocks and all("type" in block for block in blocks):
        return [content_block(block, lens) for block in blocks]
    text = dig(output, "error", "message") or as_object(output).get("output", output)
    return [] if text in (None, {}, []) else [text_block(_as_string(text, lens), lens)]


def title_of(call: ToolCall, lens: Lens) -> str:
    return visible(lens.line(call.title or call.name or "Tool call"))


def tool_body(call: ToolCall, lens: Lens) -> Block:
    # What has already been printed is no part of what an approval allows.
    terminal = printed(call.terminal, Lens(lens.masker) if lens.exact else lens)
    entries = [_entry(entry, call, lens) for entry in call.content]
    repeated = None if call.in_kernel else terminal.text
    results = [terminal, *(entry for entry in entries if not entry.text or entry.text != repeated)]
    if not any(block.html or block.images for block in results):
        results = _raw_output(call.raw_output, lens)
    return join([*_input(call, lens), *results])
