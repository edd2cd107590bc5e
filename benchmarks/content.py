"""Turns for the benchmark's agent. Each function takes a size and a seed, and gives the encoded messages."""

import base64
import io
import random

from .agent import SESSION, encode

CHUNK_BYTES = 10
LONG_TURN = 20_000
LAST_WORD = "Finis"


class Writer(random.Random):
    """Made-up words, so that nothing repeats."""

    def word(self):
        return "".join(self.choices("etaoinshrdlu", k=self.randint(2, 9)))

    def words(self, count):
        return " ".join(self.word() for _ in range(count))

    def sentences(self):
        return f"{self.words(40)} **{self.words(2)}** `{self.word()}` {self.words(30)}. "

    def items(self, count):
        return "".join(f"- {self.words(6)}\n" for _ in range(count))

    def table(self, count):
        rows = "".join(f"| {self.words(2)} | {self.random():.4f} |\n" for _ in range(count))
        return f"| {self.word()} | {self.word()} |\n|---|--:|\n{rows}"

    def code(self, lines):
        return "".join(
            f"def {self.word()}({self.word()}, n={self.randrange(99)}):\n"
            f'    # {self.words(3)}\n    return len({self.word()}["{self.word()}"]) + n\n\n'
            for _ in range(lines // 4)
        )

    def answer(self, size):
        """Headings, prose, lists, tables and about a fifth of code."""
        text = ""
        while len(text) < size:
            text += f"## {self.words(3)}\n\n{self.sentences()}\n\n{self.items(4)}\n{self.table(5)}\n"
            text += f"```python\n{self.code(8).rstrip()}\n```\n\n"
        return text


def update(kind, /, **fields):
    return encode(method="session/update", params={"sessionId": SESSION, "update": {"sessionUpdate": kind, **fields}})


def chunk(text):
    return update("agent_message_chunk", content={"type": "text", "text": text})


def streamed(text):
    text += f"\n\n{LAST_WORD}"
    return [chunk(text[start : start + CHUNK_BYTES]) for start in range(0, len(text), CHUNK_BYTES)]


def tool(id, kind, title, *content, **fields):
    """A call's start and end. `content` holds blocks, or diffs."""
    entries = [entry if entry["type"] == "diff" else {"type": "content", "content": entry} for entry in content]
    return [
        update("tool_call", toolCallId=str(id), kind=kind, title=title, status="in_progress", **fields),
        update("tool_call_update", toolCallId=str(id), status="completed", content=entries),
    ]


def long_turn(chunks, seed):
    return streamed(Writer(seed).answer(chunks * CHUNK_BYTES))


def ordinary_turn(size, seed):
    writer = Writer(seed)
    thought = update("agent_thought_chunk", content={"type": "text", "text": writer.words(30)})
    read = tool(f"{seed}r", "read", "Read load.py", {"type": "text", "text": writer.code(12)})
    edit = {"type": "diff", "path": "load.py", "oldText": writer.code(4), "newText": writer.code(4)}
    return [thought, *read, *tool(f"{seed}e", "edit", "Edit load.py", edit), *streamed(writer.answer(size))]


def numbered_words(count, seed):
    writer = Writer(seed)
    return [chunk(f"{writer.word()} w{number}." + ("\n\n" if number % 20 == 19 else " ")) for number in range(count)]


def permission_request(_, seed):
    call = {"toolCallId": str(seed), "title": "make", "kind": "execute", "rawInput": {"command": "make"}}
    options = [{"optionId": "yes", "name": "Yes", "kind": "allow_once"}]
    params = {"sessionId": SESSION, "toolCall": call, "options": options}
    return [encode(id=seed, method="session/request_permission", params=params)]


def code_block(lines, seed):
    return streamed(f"```python\n{Writer(seed).code(lines)}```")


def paragraph(size, seed):
    writer = Writer(seed)
    return streamed("".join(writer.sentences() for _ in range(size // 480)))


def table(rows, seed):
    return streamed(Writer(seed).table(rows))


def long_list(items, seed):
    return streamed(Writer(seed).items(items))


def tool_calls(count, seed):
    writer = Writer(seed)
    calls = (
        tool(f"{seed} {number}", "read", f"Read {writer.word()}.py", {"type": "text", "text": writer.code(4)})
        for number in range(count)
    )
    return [*(message for call in calls for message in call), *streamed("")]


def diff(lines, seed):
    writer = Writer(seed)
    old = writer.code(lines).splitlines(keepends=True)
    new = [f"    # {writer.words(4)}\n" if writer.random() < 0.2 else line for line in old]
    change = {"type": "diff", "path": "big.py", "oldText": "".join(old), "newText": "".join(new)}
    return [*tool(seed, "edit", "Edit big.py", change), *streamed("")]


def terminal_output(size, seed):
    writer, (start, end) = Writer(seed), tool(seed, "execute", "make", rawInput={"command": "make"})
    pieces = (f"\x1b[32mok\x1b[0m {writer.randbytes(16_000).hex(chr(10), 40)}\n" for _ in range(size // 32_400))
    output = (
        update("tool_call_update", toolCallId=str(seed), _meta={"terminal_output": {"data": piece}}) for piece in pieces
    )
    return [start, *output, end, *streamed("")]


def pictures(count, seed):
    """Each is about 40 kB, as a typical plot is."""
    from PIL import Image

    writer, messages = Writer(seed), []
    for number in range(count):
        Image.frombytes("L", (200, 150), writer.randbytes(30_000)).resize((600, 450), 0).save(
            png := io.BytesIO(), "png"
        )
        image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(png.getvalue()).decode()}
        messages += tool(f"{seed} {number}", "other", "Plot", image)
    return [*messages, *streamed("")]


SHAPES = {
    "A 5,000-line code block": (code_block, 5_000),
    "A 200 kB paragraph": (paragraph, 200_000),
    "A 2,000-row table": (table, 2_000),
    "A 5,000-item list": (long_list, 5_000),
    "1,000 tool calls": (tool_calls, 1_000),
    "A 10,000-line diff": (diff, 10_000),
    "50 MB of terminal output": (terminal_output, 50_000_000),
    "50 figures": (pictures, 50),
}
