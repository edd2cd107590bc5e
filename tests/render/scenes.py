"""Turns to render, and ways to read the result."""

import random
from html.parser import HTMLParser

from acp_notebook.model.items import Permission, PermissionOption, Question
from acp_notebook.model.masking import Masker
from acp_notebook.model.transcript import Transcript
from acp_notebook.model.turn import Turn
from acp_notebook.render.painter import Painter

SECRET = "sk-live-0123456789abcdef"
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
IMAGE = {"type": "image", "mimeType": "image/png", "data": PNG}
YES, NO = PermissionOption("y", "Yes", "allow_once"), PermissionOption("n", "No", "reject_once")


def content(block):
    return {"type": "content", "content": {"type": "text", "text": block} if isinstance(block, str) else block}


class Scene:
    """A running turn, fed through the real reducer."""

    def __init__(self, **fields):
        self.masker = Masker("/work/project")
        self.masker.learn({"API_KEY": SECRET})
        self.transcript, self.turn = Transcript(), Turn(**fields)
        self.painter = Painter(self.turn, self.masker)
        self.transcript.listen(lambda event: hasattr(event, "item") and self.painter.touch(event.item.id))
        self.transcript.begin(self.turn)

    def update(self, kind, subagent="", **fields):
        self.transcript.apply({"sessionUpdate": kind, **fields}, subagent)
        return self

    def say(self, text, kind="agent_message_chunk", subagent=""):
        return self.update(kind, subagent, content={"type": "text", "text": text})

    def tool(self, id="t", subagent="", **fields):
        return self.transcript.apply_tool({"toolCallId": id, **fields}, subagent)[1]

    def ask(self, call, id="p", **fields):
        return self.transcript.set_permission(self.turn, call.id, Permission(id=id, options=(YES, NO), **fields))

    def question(self, **fields):
        question = Question(id=self.transcript.next_id(), **{"asker": "Agent", "message": "Which?", **fields})
        self.transcript.put(question)
        return question

    def end(self, status="completed", error=""):
        self.transcript.end(status, error=error)
        return self

    def saved(self, **options):
        (bundle,) = self.painter.outputs(embed_images=True, **options)
        return Page(bundle["text/html"], bundle["text/plain"])

    def live(self):
        return Page("".join(slot.html for slot in self.painter.slots(everything=True)))


class Page(HTMLParser):
    """Parsed HTML. It fails on a tag that is not closed, since the live view could not follow it."""

    def __init__(self, html, plain=""):
        super().__init__()
        self.html, self.plain, self.text, self.tags, self._open = html, plain, "", [], []
        self.feed(html)
        self.close()
        assert not self._open

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        self._open.append(tag)

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_data(self, data):
        if not {"style", "button"} & set(self._open):
            self.text += data

    def find(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def long_answer(size, seed=0):
    """Prose, lists, tables and about a fifth of code, none of which repeats."""
    rng = random.Random(seed)

    def word():
        return "".join(rng.choices("etaoinshrdlu", k=rng.randint(2, 9)))

    def words(count):
        return " ".join(word() for _ in range(count))

    def function():
        body = f'    # {words(3)}\n    return len({word()}["{word()}"]) + n\n'
        return f"def {word()}({word()}, n={rng.randrange(99)}):\n{body}"

    parts = []
    while sum(map(len, parts)) < size:
        parts += [
            f"## {words(3)}\n\n{words(40)} **{words(2)}** `{word()}` {words(30)}.\n\n",
            "".join(f"- {words(6)}\n" for _ in range(4)),
            "\n| a | b |\n|---|--:|\n" + "".join(f"| {words(2)} | {rng.random():.4f} |\n" for _ in range(5)),
            f"\n```python\n{function()}\n{function()}```\n\n",
        ]
    return "".join(parts)
