"""The language of `/simulate` and `--script`. A step is an object, named by one of its keys."""

import asyncio
import json
import sys
from abc import abstractmethod
from functools import partial
from typing import Annotated, Any, Literal

from acp import RequestError
from pydantic import BaseModel, ConfigDict, NonNegativeFloat, PlainValidator, PositiveInt, ValidationError

from ..model.errors import UsageError, unknown
from ..model.json import Json, as_text, dig
from ..model.masking import map_strings
from .tools import call_mcp
from .turn import CHUNK_CHARS, PERMISSION_OPTIONS, Failed, Stopped, Turn


class Step(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    @abstractmethod
    async def run(self, turn: Turn) -> None: ...


def parse_steps(data: object) -> list[Step]:
    """Check every step before any runs. A lone step stands for a list of one."""
    return [_parse_step(entry) for entry in (data if isinstance(data, list) else [data])]


def _parse_step(entry: object) -> Step:
    if not isinstance(entry, dict):
        raise UsageError(f'A step is an object such as {{"say": "Hello"}}, not {entry!r:.60}.')
    name = next((name for name in STEPS if name in entry), None)
    if name is None:
        raise unknown("step", next(iter(entry), ""), STEPS)
    try:
        return STEPS[name].model_validate(entry)
    except ValidationError as error:
        problem = error.errors()[0]
        raise UsageError(f"Bad {problem['loc'][0]!r} in a {name!r} step: {problem['msg']}.") from None


async def run_steps(steps: list[Step], turn: Turn) -> None:
    for step in steps:
        await step.run(turn)


def _parse_branches(data: object) -> list[list[Step]]:
    return [parse_steps(branch) for branch in (data if isinstance(data, list) else [data])]


Steps = Annotated[list[Step], PlainValidator(parse_steps)]


def _fill(value: Json, turn: Turn) -> Json:
    terminal = turn.session.last_terminal
    filled: Json = map_strings(value, lambda text: terminal if text == "$terminal" else text)
    return filled


class _Streamed(Step):
    chunk: PositiveInt = CHUNK_CHARS
    delay: NonNegativeFloat | None = None
    times: PositiveInt = 1


class Say(_Streamed):
    say: str

    async def run(self, turn: Turn) -> None:
        await turn.say(self.say * self.times, chunk=self.chunk, delay=self.delay)


class Think(_Streamed):
    think: str

    async def run(self, turn: Turn) -> None:
        await turn.say(self.think * self.times, thought=True, chunk=self.chunk, delay=self.delay)


class Update(Step):
    update: Json
    session: str | None = None

    async def run(self, turn: Turn) -> None:
        await turn.update(_fill(self.update, turn), self.session)


class Ask(Step):
    ask: Json
    options: list[Json] = PERMISSION_OPTIONS

    async def run(self, turn: Turn) -> None:
        await turn.say(f"outcome: {await turn.ask({'toolCallId': turn.new_id('tool')} | self.ask, self.options)}")


class Tool(Step):
    tool: Json
    guarded: bool = False
    steps: Steps = []
    result: Json = {}

    async def run(self, turn: Turn) -> None:
        async def work(call: Json) -> Json:
            await run_steps(self.steps, turn)
            return _fill(self.result, turn)

        await turn.tool({"title": "Tool"} | self.tool, work, guarded=self.guarded)


class Parallel(Step):
    parallel: Annotated[list[list[Step]], PlainValidator(_parse_branches)]

    async def run(self, turn: Turn) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                for branch in self.parallel:
                    group.create_task(run_steps(branch, turn))
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None


class Request(Step):
    request: str
    params: Json = {}
    cancel_after: NonNegativeFloat | None = None

    async def run(self, turn: Turn) -> None:
        try:
            # The SDK sends `$/cancel_request` for a request that is given up.
            async with asyncio.timeout(self.cancel_after):
                result = await turn.request(self.request, _fill(self.params, turn))
        except RequestError as error:
            result = {"error": error.code}
        except TimeoutError:
            result = {"error": RequestError.request_cancelled().code}
        turn.session.last_terminal = as_text(dig(result, "terminalId"), turn.session.last_terminal)
        await turn.say(json.dumps(result, ensure_ascii=False))


class Notify(Step):
    notify: str
    params: Json = {}

    async def run(self, turn: Turn) -> None:
        params = {"sessionId": turn.session.record.id} | _fill(self.params, turn)
        await turn.peer.connection.send_notification(self.notify, params)


class Mcp(Step):
    mcp: str
    arguments: Json = {}
    server: str = "notebook"
    timeout: NonNegativeFloat | None = None

    async def run(self, turn: Turn) -> None:
        await call_mcp(turn, self.server, self.mcp, self.arguments, self.timeout)


class Sleep(Step):
    sleep: NonNegativeFloat

    async def run(self, turn: Turn) -> None:
        await asyncio.sleep(self.sleep)


class Hang(Step):
    hang: Literal[True]

    async def run(self, turn: Turn) -> None:
        turn.ignores_cancel = True
        await asyncio.Event().wait()


class Fail(Step):
    fail: str
    code: int = -32603
    data: Any = None

    async def run(self, turn: Turn) -> None:
        raise Failed(self.code, self.fail, self.data)


class Crash(Step):
    crash: int
    stderr: str = ""

    async def run(self, turn: Turn) -> None:
        if self.stderr:
            print(self.stderr, file=sys.stderr, flush=True)
        await turn.peer.crash(self.crash)


class Stderr(Step):
    stderr: str
    times: PositiveInt = 1

    async def run(self, turn: Turn) -> None:
        for _ in range(self.times):
            print(self.stderr, file=sys.stderr, flush=True)


class Raw(Step):
    raw: str
    times: PositiveInt = 1

    async def run(self, turn: Turn) -> None:
        data = self.raw.encode(errors="surrogateescape")
        for _ in range(self.times):
            await turn.peer.write_raw(data)


class Stop(Step):
    stop: str

    async def run(self, turn: Turn) -> None:
        raise Stopped(self.stop)


class Late(Step):
    late: Steps
    after: NonNegativeFloat = 0

    async def run(self, turn: Turn) -> None:
        steps = [Sleep(sleep=self.after), *self.late]
        if turn.session.running is turn:
            turn.afterwards.append(partial(run_steps, steps))
        else:
            await run_steps(steps, turn)


class Next(Step):
    next: Steps

    async def run(self, turn: Turn) -> None:
        turn.session.queued_replies.append(partial(run_steps, self.next))


# A crash may have a `stderr` key too, so it comes first.
_KINDS = (Say, Think, Update, Ask, Tool, Parallel, Request, Notify, Mcp, Sleep, Hang, Fail, Crash, Stderr, Raw, Stop)
STEPS: dict[str, type[Step]] = {kind.__name__.lower(): kind for kind in (*_KINDS, Late, Next)}
