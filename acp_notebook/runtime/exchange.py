"""Gets a turn from a live agent: the prompt, its cancellation, and asking again for a typed answer."""

import asyncio
import re
from collections.abc import Iterable
from contextlib import suppress

from ..model.errors import AgentError, AgentExited, InvalidAnswer, LoginRequired
from ..model.items import Item, Message, Notice
from ..model.json import Json
from ..model.text import shorten
from .conversation import ORIGINS, Conversation
from .loop import spawn
from .prompt import attachment_blocks, text_block
from .request import Request
from .wire.link import Link

CANCEL_GRACE_SECONDS = 5.0
_SENT_BACK = "The answer did not fit the type, so it was sent back"
_PATH = re.compile(r"/.*[/.]")
_TYPED_RETRIES = 2
_TRAILING_QUIET_SECONDS = 0.15
_TRAILING_ROUNDS = 20


def last_attempt(items: Iterable[Item]) -> str:
    """What the agent has said since its answer was last sent back."""
    answer: list[str] = []
    for item in items:
        # Tapes hold this title, so it is part of their format.
        if isinstance(item, Notice) and item.title == _SENT_BACK:
            answer = []
        elif isinstance(item, Message) and item.role == "agent" and not item.parent:
            answer.append(str(item.body))
    return "\n\n".join(answer)


class LiveResponder:
    def __init__(self, conversation: Conversation) -> None:
        self._conversation = conversation
        self._context = conversation.context

    async def open(self) -> None:
        await self._conversation.open()

    async def configure(self, key: str, wanted: str | bool) -> None:
        await self._conversation.configure(key, wanted)

    async def respond(self, request: Request) -> None:
        conversation, transcript = self._conversation, self._context.transcript
        rotate_after = self._context.options.rotate_after
        if rotate_after and conversation.history and len(conversation.history) % rotate_after == 0:
            await conversation.rewind(conversation.history)
        if conversation.link and not conversation.link.alive:
            await conversation.open()
            outcome = ORIGINS.get(conversation.origin, "a new conversation")
            transcript.notify(f"{self._context.agent_name} had ended, and was started again: {outcome}")
        try:
            await conversation.with_login(lambda: self._prompt(request))
            if request.answer_type:
                await self._insist_on_type(request)
        finally:
            if conversation.told > len(conversation.history) or request.turn.items:
                conversation.history.append(request.turn)
            await conversation.inbox.settle()

    async def _prompt(self, request: Request) -> None:
        conversation, context = self._conversation, self._context
        link = await conversation.open()
        # A command is only recognised at the very start, so the preface waits for the next ordinary prompt.
        commands = {f"/{command.name}" for command in context.transcript.state.commands}
        first_word = next(iter(request.turn.prompt.split(maxsplit=1)), "")
        is_command, preface = first_word in commands, conversation.preface()
        if not is_command and _PATH.match(first_word):
            # OpenCode would take it for an unknown command, and drop the prompt.
            preface.append(text_block("The user says:\n"))
        blocks = [*([] if is_command else preface), text_block(request.turn.prompt)]
        for attachment in request.attachments:
            blocks += attachment_blocks(
                attachment,
                link,
                context.masker,
                remote=context.options.remote,
                resources=context.quirks.takes_resources,
            )
        if request.answer_type:
            blocks.append(text_block(f"\n\n{request.answer_type.instructions}"))
        try:
            await self._exchange(link, blocks)
        except (LoginRequired, AgentExited):
            raise
        except BaseException:
            if not context.quirks.forgets_unfinished_turns:
                self._count_as_told(preface, is_command)
            raise
        self._count_as_told(preface, is_command)

    def _count_as_told(self, preface: list[Json], is_command: bool) -> None:
        if not (is_command and preface):
            self._conversation.heard()
            self._conversation.told += 1

    async def _insist_on_type(self, request: Request) -> None:
        assert request.answer_type
        turn = request.turn
        for retries_left in range(_TYPED_RETRIES, -1, -1):
            if turn.stop_reason != "end_turn":
                raise InvalidAnswer(
                    f"There is no value: the agent stopped with {turn.stop_reason!r}. Change the prompt."
                )
            try:
                turn.value = request.answer_type.parse(last_attempt(turn.items.values()))
                return
            except ValueError as error:
                problem = str(error)
            if not retries_left:
                raise InvalidAnswer(f"The answer did not fit the type, three times. The last problem: {problem}")
            self._context.transcript.notify(_SENT_BACK, problem, "warning")
            await self._exchange(
                await self._conversation.open(), [text_block(f"{problem}\n\n{request.answer_type.instructions}")]
            )

    async def _exchange(self, link: Link, blocks: list[Json]) -> None:
        inbox, transcript = self._conversation.inbox, self._context.transcript
        session = {"sessionId": self._conversation.session_id}

        async def send() -> None:
            # One task awaits the response and records it, so that no later update gets in between.
            transcript.read_response(await link.request("session/prompt", session | {"prompt": blocks}))

        inbox.failure_signalled = False
        reply = spawn(send())
        try:
            await asyncio.shield(reply)
        except asyncio.CancelledError:
            await self._cancel(link, session, reply)
            raise
        except AgentExited as error:
            raise AgentExited(f"{error}The next prompt starts it again and continues the conversation.") from None
        if inbox.failure_signalled:
            raise AgentError(f"{link.name} could not finish the turn: {shorten(transcript.current.text.strip(), 1000)}")
        await self._await_trailing_updates()

    async def _cancel(self, link: Link, session: Json, reply: asyncio.Task[None]) -> None:
        """Ask the agent to stop, and end it if it does not. Cancelling this cuts the wait short."""
        inbox = self._conversation.inbox
        try:
            with inbox.approvals.stopping():
                await link.notify("session/cancel", session)
                await inbox.settle()
                spawn(inbox.terminals.kill_all())
                await asyncio.wait([reply], timeout=CANCEL_GRACE_SECONDS)
        finally:
            if not reply.done():
                self._context.transcript.notify(f"{link.name} did not stop, so it was ended", severity="warning")
                reply.cancel()
                with suppress(asyncio.CancelledError):
                    await asyncio.shield(spawn(self._conversation.abandon()))

    async def _await_trailing_updates(self) -> None:
        """Some agents finish a tool call just after they respond."""
        turn = self._context.transcript.current
        for _ in range(_TRAILING_ROUNDS if turn.stop_reason == "end_turn" else 0):
            calls = turn.tool_calls
            if all(call.finished for call in calls):
                return
            await asyncio.sleep(_TRAILING_QUIET_SECONDS)
            if turn.tool_calls == calls:
                return
