"""The ways to reach an agent. Each one moves whole messages, in order."""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

from pydantic_core import to_json

from ...model import limits
from ...model.errors import StartError
from ...model.json import Json, dig
from ..loop import spawn
from .framing import Framer
from .log import WireLog
from .process import Child, signal_name

_EXIT_PATIENCE_SECONDS = 1.0


class Transport(Protocol):
    """The SDK's interface for a stream of messages. `receive` gives None at the end."""

    async def send(self, message: Json) -> None: ...
    async def receive(self) -> Json | None: ...
    async def close(self) -> None: ...


Streams = Transport | tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Channel:
    """`incoming` holds the agent's messages, then None."""

    pid: int | None = None
    ending = "closed the connection"

    def __init__(self, log: WireLog) -> None:
        self.incoming: asyncio.Queue[Json | None] = asyncio.Queue()
        self._log = log
        self._framer = Framer(log)

    async def send(self, message: Json) -> None:
        line = to_json(message)
        # The answers to a form may be private.
        is_form = dig(message, "result", "action") == "accept"
        self._log.add("→", to_json(message | {"result": {"action": "accept"}}) if is_form else line)
        await self._write(message, line + b"\n")

    async def close(self, *, gently: bool) -> None:
        raise NotImplementedError

    def fail(self, ending: str) -> None:
        self.ending = ending
        self._end()

    async def _write(self, message: Json, line: bytes) -> None:
        raise NotImplementedError

    def _feed(self, data: bytes) -> None:
        for message in self._framer.feed(data):
            self.incoming.put_nowait(message)

    def _end(self) -> None:
        self._feed(b"\n")
        self.incoming.put_nowait(None)


class ProcessChannel(Channel):
    async def start(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]) -> None:
        self._child = Child(lambda fd, data: self._feed(data) if fd == 1 else self._log.add_stderr(data))
        self._log.clear_stderr()
        try:
            await self._child.start(argv, cwd, env)
        except OSError as error:
            if not cwd.is_dir():
                raise StartError(f"The workspace {cwd} is gone. Restore it, or resume with another --cwd.") from None
            raise StartError(f"Could not run {argv[0]}: {error.strerror}. Check the command.") from None
        self.pid = self._child.pid
        self._child.ended.add_done_callback(self._exited)

    async def close(self, *, gently: bool) -> None:
        await self._child.stop(_EXIT_PATIENCE_SECONDS if gently else 0)

    async def _write(self, message: Json, line: bytes) -> None:
        self._child.write(line)

    def _exited(self, ended: asyncio.Future[int]) -> None:
        status = ended.result()
        self.fail(f"exited with status {status}" if status >= 0 else f"was killed by {signal_name(status)}")


class StreamChannel(Channel):
    """Over a transport or a pair of byte streams, which belong to the event loop `owner`."""

    def __init__(self, log: WireLog, streams: Streams, owner: asyncio.AbstractEventLoop) -> None:
        super().__init__(log)
        self._streams = streams
        self._owner = owner
        self._reader = spawn(self._read())

    async def close(self, *, gently: bool) -> None:
        self._reader.cancel()
        with suppress(Exception):
            await self._on_owner(self._close())

    async def _write(self, message: Json, line: bytes) -> None:
        try:
            await self._on_owner(self._send(message, line))
        except Exception as error:  # Each transport has errors of its own.
            raise ConnectionError(error) from error

    async def _read(self) -> None:
        try:
            while data := await self._on_owner(self._receive()):
                self._feed(data)
        except Exception as error:
            self.ending = f"lost the connection ({error})"
        finally:
            self._end()

    async def _on_owner(self, coroutine: Any) -> Any:
        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(coroutine, self._owner))

    async def _receive(self) -> bytes:
        if isinstance(self._streams, tuple):
            return await self._streams[0].read(limits.MEGABYTE)
        message = await self._streams.receive()
        return b"" if message is None else to_json(message) + b"\n"

    async def _send(self, message: Json, line: bytes) -> None:
        if isinstance(self._streams, tuple):
            self._streams[1].write(line)
            await self._streams[1].drain()
        else:
            await self._streams.send(message)

    async def _close(self) -> None:
        if isinstance(self._streams, tuple):
            self._streams[1].close()
        else:
            await self._streams.close()


async def connect_url(url: str, headers: Mapping[str, str], log: WireLog) -> Channel:
    try:
        from acp.http.client import create_http_stream
        from acp.ws.client import create_websocket_stream

        if url.startswith("ws"):
            transport = await create_websocket_stream(url, headers=dict(headers), max_size=limits.LINE_BYTES)
        else:
            transport = create_http_stream(url, headers=dict(headers))
    except ImportError:
        raise StartError(
            'An agent at a URL needs the `remote` extra: pip install "agent-client-protocol[http]"'
        ) from None
    except Exception as error:
        raise StartError(f"Could not connect to the agent: {error}. Check the URL and the server.") from None
    return StreamChannel(log, transport, asyncio.get_running_loop())
