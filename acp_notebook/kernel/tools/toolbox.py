"""Carries out the agent's calls to the `notebook` tools: the gate, the work, the card and the result."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from ...model import limits
from ...model.errors import AcpError, UsageError, unknown
from ...model.items import ToolCall
from ...model.json import Json, as_object, dig
from ...model.text import Text, plain, shorten
from ...runtime.client.approvals import REJECTED
from ...runtime.engine import Engine
from ...runtime.loop import spawn
from ...values.describe import describe, list_variables
from .capture import image_block
from .cells import Cells, page
from .execute import Execution
from .server import Server
from .specs import SPECS


class _Card:
    """A call and its growing result. `publish` is told of each change."""

    def __init__(self, call: ToolCall, publish: Callable[[ToolCall], None]) -> None:
        self.call = call
        self._publish = publish

    def change(self, **changes: Any) -> None:
        self.call = replace(self.call, **changes)
        self._publish(self.call)

    def say(self, text: str) -> None:
        """A call's terminal shows first, so what follows a table is kept as content."""
        content = self.call.content
        if any(dig(entry, "content", "type") == "resource" for entry in content):
            if dig(content[-1], "content", "type") == "text":
                content, text = content[:-1], content[-1]["content"]["text"] + text
            self.call = replace(self.call, content=content)
            return self.add({"type": "text", "text": shorten(text, limits.TOOL_OUTPUT_CHARS)})
        self.call.terminal.append(text)
        self.call.terminal.trim(limits.TOOL_OUTPUT_CHARS)
        return self.change()

    def add(self, *blocks: Json) -> None:
        self.change(content=(*self.call.content, *({"type": "content", "content": block} for block in blocks)))


class NotebookTools:
    def __init__(
        self,
        engine: Engine,
        shell: InteractiveShell,
        variables: Callable[[], Mapping[str, object]],
        cells: Callable[[Engine], Cells],
    ) -> None:
        self._engine = engine
        self._context = engine.context
        self._shell = shell
        self._variables = variables
        self._cells = cells
        self._server = Server(self._call)
        self._in_progress: set[asyncio.Task[ToolCall]] = set()
        self.calls = 0

    @property
    def connected(self) -> bool:
        return bool(self._server.connections)

    async def serve(self) -> Json:
        return await self._server.start()

    async def rerun(self, call: ToolCall) -> ToolCall:
        card = _Card(replace(call, terminal=Text(), content=()), lambda call: None)
        await self._perform(card)
        return card.call

    def abandon(self) -> Sequence[asyncio.Task[ToolCall]]:
        for task in self._in_progress:
            task.cancel()
        return list(self._in_progress)

    async def close(self) -> None:
        await self._server.close()

    async def _call(self, name: str, arguments: Json) -> Json:
        self.calls += 1
        request = self._engine.queue.running
        if not request or request.stopped:
            return _failure("The notebook can only be used while the user waits for a turn.")
        self._in_progress.add(task := spawn(self._gate_and_perform(name, arguments)))
        task.add_done_callback(self._in_progress.discard)
        try:
            await asyncio.wait([task])
        finally:
            # If the agent has given the call up, its code must not run later.
            task.cancel()
        return _failure("The call was stopped.") if task.cancelled() else self._result(task.result())

    async def _gate_and_perform(self, name: str, arguments: Json) -> ToolCall:
        transcript = self._context.transcript
        turn = transcript.current
        blank = ToolCall(id=transcript.next_id(), name=name, title=name, raw_input=arguments, in_kernel=True)

        def publish(call: ToolCall) -> None:
            shown = turn.items.get(call.id)
            transcript.put(replace(call, permissions=shown.permissions) if isinstance(shown, ToolCall) else call, turn)

        card = _Card(blank, publish)
        try:
            if name not in SPECS:
                raise unknown("tool", name, SPECS)
            spec = SPECS[name]
            arguments = spec.check(arguments)
            card.change(title=spec.title.format_map(arguments), kind=spec.kind, raw_input=arguments)
            old = (
                await self._cells(self._engine).source_of(self._context.desk, arguments["id"])
                if name == "edit_cell"
                else ""
            )
            for key in arguments.keys() & {"code", "source"}:
                arguments[key] = self._context.masker.unmask(arguments[key], old)
            if name == "edit_cell":
                card.change(content=({"type": "diff", "path": "cell", "oldText": old, "newText": arguments["source"]},))
            approvals = self._engine.conversation.inbox.approvals
            if spec.asks and not (await approvals.gate(card.call, name * spec.grantable)).allowed:
                raise UsageError(REJECTED)
            await self._perform(card)
        except AcpError as error:
            card.say(str(error))
            card.change(status="failed")
        except asyncio.CancelledError:
            card.change(status="cancelled")
            raise
        return card.call

    async def _perform(self, card: _Card) -> None:
        card.change(status="in_progress")
        try:
            arguments = SPECS[card.call.name].check(as_object(card.call.raw_input))
            succeeded = await getattr(self, f"_{card.call.name}")(card, **arguments) is not False
        except InterruptedError:
            # The interrupt that stopped the code stops the turn too.
            if request := self._engine.queue.running:
                self._engine.queue.stop(request)
            raise asyncio.CancelledError from None
        except Exception as error:
            card.say(str(error) if isinstance(error, AcpError) else repr(error))
            succeeded = False
        card.change(status="completed" if succeeded else "failed")

    async def _list_variables(self, card: _Card) -> None:
        card.say(await self._context.desk.run(lambda: list_variables(self._variables())))

    async def _inspect_variable(self, card: _Card, name: str) -> None:
        variables = self._variables()
        if name not in variables:
            raise unknown("variable", name, variables)
        described = await self._context.desk.run(lambda: describe(name, variables[name]))
        if isinstance(described.content, str):
            card.say(described.content)
        else:
            card.add(image_block(described.mime_type, described.content))

    async def _run_code(self, card: _Card, code: str) -> bool:
        outputs: list[Any] = []

        def flush() -> None:
            count = len(outputs)
            for kind, run in groupby(outputs[:count], type):
                if kind is dict:
                    card.add(*run)
                else:
                    card.say("".join(run))
            del outputs[:count]

        running = spawn(self._context.desk.run(lambda: Execution(self._shell, outputs.append).run(code)))
        try:
            # Collected on a timer, since waking the loop for each `print` would slow a loop that prints.
            while not (await asyncio.wait([running], timeout=0.05))[0]:
                flush()
            return running.result()
        finally:
            running.cancel()
            flush()
            self._context.learn_secrets(self._variables())

    async def _read_cells(self, card: _Card, start: int = 0, end: int | None = None) -> None:
        cells, total, note = await self._cells(self._engine).read(self._context.desk, max(start, 0), end)
        mask = self._context.masker.mask
        masked = [replace(cell, source=mask(cell.source), output=mask(plain(cell.output))) for cell in cells]
        text, images = page(masked, total, note, end)
        card.say(text)
        card.add(*images)

    async def _insert_cell(self, card: _Card, source: str, cell_type: str = "code", after: str = "") -> None:
        card.say(await self._cells(self._engine).insert(self._context.desk, source, cell_type, after))

    async def _edit_cell(self, card: _Card, id: str, source: str) -> None:
        await self._cells(self._engine).edit(self._context.desk, id, card.call.content[0]["oldText"], source)
        card.say("The cell was changed. It has not been run.")

    def _result(self, call: ToolCall) -> Json:
        blocks = [as_object(entry.get("content")) for entry in call.content]
        images = [block for block in blocks if block.get("type") == "image"]
        # Masked before it is cut, so that no part of a secret is left at the cut.
        text = self._context.masker.mask(plain(call.output.rstrip()))
        text = shorten(text, limits.MODEL_TEXT_CHARS) or ("The figures follow." if images else "Done, with no output.")
        return {"content": [{"type": "text", "text": text}, *images], "isError": call.status != "completed"}


def _failure(message: str) -> Json:
    return {"content": [{"type": "text", "text": message}], "isError": True}
