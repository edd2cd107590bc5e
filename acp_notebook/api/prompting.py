"""From a caller's prompt to a request in a session's queue, shown while it runs."""

import threading
from collections import Counter, deque
from collections.abc import AsyncIterator, Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext, suppress
from typing import Any, TypedDict

from ..host.waiting import Job
from ..model.errors import AcpError, Interrupted, TurnCancelled, UsageError, unknown
from ..model.events import Event
from ..model.masking import Masker
from ..model.text import encodable
from ..model.turn import Turn
from ..runtime.batch import Batch
from ..runtime.engine import Engine
from ..runtime.loop import get_loop, logger, submit
from ..runtime.request import Request
from ..values.describe import describe
from ..values.mentions import attachments_for
from .operations import current_host, run_async, run_blocking


class PromptOptions(TypedDict, total=False):
    """docs/python-api.md describes them."""

    type: Any
    timeout: float | None
    attach: Mapping[str, object]
    mentions: bool
    fresh: bool
    keep: bool


def learn_secrets(engine: Engine) -> Masker:
    """Bring a session's masker up to date."""
    engine.context.learn_secrets(current_host().variables())
    return engine.context.masker


def make_requests(engine: Engine, prompts: Sequence[str], options: PromptOptions) -> list[Request]:
    for key in options.keys() - PromptOptions.__optional_keys__:
        raise unknown("option", key, PromptOptions.__annotations__)
    for place, prompt in enumerate(prompts):
        if not (isinstance(prompt, str) and prompt.strip()):
            step = f"Prompt {place} is {prompt!r:.60}." if prompts[1:] else "With %%acp, write it on the lines below."
            raise UsageError(f"A prompt must be text, and not empty. {step}")
    timeout, answer_type = options.get("timeout"), None
    if timeout is not None and not timeout > 0:
        raise UsageError("The timeout must be more than 0 seconds.")
    if options.get("type") is not None:
        from ..values.typed import AnswerType

        answer_type = AnswerType(options["type"])
    masker, variables = learn_secrets(engine), current_host().variables()
    given = [describe(name, value) for name, value in options.get("attach", {}).items()]
    requests = []
    for prompt in map(encodable, prompts):
        mentioned = attachments_for(prompt, variables, engine.options.roots) if options.get("mentions", True) else []
        labels = tuple(attachment.label for attachment in (*mentioned, *given))
        request = Request(
            turn=Turn(prompt, labels, masker=masker),
            attachments=(*mentioned, *given),
            answer_type=answer_type,
            timeout=timeout,
            fresh=options.get("fresh", False),
            keep=options.get("keep", False),
            done=TurnFuture(engine),
        )
        for attachment in request.attachments:
            if engine.options.tape and attachment.fingerprint:
                attachment.fingerprint()  # It is cached now, before later cells can change the value.
        requests.append(request)
    return requests


class TurnFuture(Future[Turn]):
    """While it is awaited or `result` waits, the agent's code can run on that thread, unlike with a plain future."""

    def __init__(self, engine: Engine) -> None:
        super().__init__()
        self._engine = engine

    def result(self, timeout: float | None = None) -> Turn:
        self._attend(timeout)
        return super().result(0)

    def exception(self, timeout: float | None = None) -> BaseException | None:
        self._attend(timeout)
        return super().exception(0)

    def __await__(self) -> Generator[Any, None, Turn]:
        yield from run_async(nullcontext(self._job())).__await__()
        return super().result(0)

    def _attend(self, timeout: float | None) -> None:
        if not self.done():
            waiter = current_host().waiter()
            with waiter.guarding():
                waiter.block(self._job(), timeout)

    def _job(self) -> Job[None]:
        queue = self._engine.queue
        ended: Future[None] = Future()
        self.add_done_callback(lambda _: ended.set_result(None))

        def stop(insist: bool) -> None:
            for request in [request for request in (queue.running, *queue.waiting) if request and request.done is self]:
                queue.stop(request, insist=insist)

        return Job(self._engine, ended, stop)


class Prompting:
    """A request that has been queued, with its stage."""

    def __init__(
        self, engine: Engine, request: Request, *, display: bool, listener: Callable[[Event], None] | None = None
    ) -> None:
        self.request = request
        self.queued = threading.Event()
        self.stage = current_host().stage(engine, request, keep=display)
        self.job = Job(engine, request.done, lambda insist: engine.queue.stop(request, insist=insist))

        def on_event(event: Event) -> None:
            if event.turn is request.turn and (not request.turn.finished or event.type.startswith("turn.")):
                try:
                    self.stage.on_event(event)
                except Exception:
                    # A closed stdout, say, must not leave the turn unfinished.
                    logger.exception("Could not show %s", event.type)
                if listener:
                    listener(event)

        def enqueue() -> None:
            stop_listening = engine.transcript.listen(on_event)
            request.done.add_done_callback(lambda _: get_loop().call_soon_threadsafe(stop_listening))
            engine.queue.add(request)
            self.queued.set()
            if engine.closed:
                engine.queue.stop(request, TurnCancelled("The session was closed."))

        get_loop().call_soon_threadsafe(enqueue)

    def detach_or_wait(self) -> None:
        """Leave the turn to go on in its cell, or wait for it where no page can show that."""
        waiter = current_host().waiter()
        with waiter.guarding():
            if not self.stage.detach():
                try:
                    waiter.block(self.job)
                finally:
                    self.stage.close()


class Stream:
    """The events of one turn, for `for` or `async for`. Leaving the loop early stops the turn."""

    def __init__(self, engine: Engine, request: Request) -> None:
        self._engine = engine
        self._request = request
        self._events: deque[Event] = deque()
        self._arrival: Future[None] = Future()
        self.turn = request.turn

    def __iter__(self) -> Iterator[Event]:
        with self._running() as stop:
            while (step := self._step(stop)) is not None:
                if isinstance(step, Job):
                    run_blocking(nullcontext(step))
                else:
                    yield step

    async def __aiter__(self) -> AsyncIterator[Event]:
        with self._running() as stop:
            while (step := self._step(stop)) is not None:
                if isinstance(step, Job):
                    await run_async(nullcontext(step))
                else:
                    yield step

    @contextmanager
    def _running(self) -> Iterator[Callable[[bool], object]]:
        if self._request.turn.status != "queued":
            raise UsageError("A stream can be read only once. Its `turn` has the result.")
        prompting = Prompting(self._engine, self._request, display=False, listener=self._arrived)
        self._request.done.add_done_callback(lambda _: self._arrived(None))
        try:
            yield prompting.job.stop
        except Interrupted as interruption:
            interruption.turn = self.turn
            with suppress(AcpError):
                run_blocking(nullcontext(prompting.job))
            raise
        finally:
            get_loop().call_soon_threadsafe(prompting.job.stop, False)
            prompting.stage.close()

    def _arrived(self, event: Event | None) -> None:
        if event:
            self._events.append(event)
        if not (arrival := self._arrival).done():
            arrival.set_result(None)

    def _step(self, stop: Callable[[bool], object]) -> Event | Job[None] | None:
        """The next event, a job to wait for, or None at the end."""
        if not self._events:
            # Made before the checks, so that no arrival can fall between them and the wait.
            self._arrival = Future()
        ended = self._request.done.done()
        if self._events:
            return self._events.popleft()
        if ended:
            self._request.done.result()
            return None
        return Job(self._engine, self._arrival, stop)


@contextmanager
def mapping(engine: Engine, requests: list[Request], concurrency: int, *, lenient: bool) -> Iterator[Job[list[Any]]]:
    """The job gives values or turns. A failure is raised after the rest have finished, unless `lenient`."""
    board = current_host().board(engine, len(requests))
    batch = Batch(engine, requests, board.start)
    seen = Counter[str]()
    for request in requests:
        request.independent, request.repeat = True, seen[request.turn.prompt]
        seen[request.turn.prompt] += 1
        request.done.add_done_callback(lambda done: board.advance(failed=done.exception() is not None))

    async def run() -> list[Any]:
        await batch.run(concurrency)
        errors = [request.done.exception() for request in requests]
        failed = [(place, error) for place, error in enumerate(errors) if isinstance(error, AcpError)]
        if failed and not lenient:
            place, first = failed[0]
            error = type(first)(
                f"{len(failed)} of {len(requests)} prompts did not finish; `session.last_map` has every turn. "
                f"Prompt {place}: {first}"
            )
            error.turn, error.turns = first.turn, [request.turn for request in requests]
            raise error
        results = (request.turn.value if request.answer_type else request.turn for request in requests)
        return [error or result for error, result in zip(errors, results, strict=True)]

    try:
        yield Job(engine, submit(run()), lambda insist: batch.stop(insist=insist))
    finally:
        board.close()
