"""A child process that a kernel interrupt does not reach and that does not outlive the kernel."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from ..loop import spawn
from . import watchdog

_DRAIN_SECONDS = 0.1

if sys.platform == "win32":
    _DETACHED: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
else:
    _DETACHED: dict[str, Any] = {"start_new_session": True}


class Child(asyncio.SubprocessProtocol):
    """`on_output` gets each piece of output with its file descriptor. `ended` resolves to the exit status."""

    def __init__(self, on_output: Callable[[int, bytes], None]) -> None:
        self._on_output = on_output
        self._loop = asyncio.get_running_loop()
        self._stopping: asyncio.Task[None] | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None
        self.ended: asyncio.Future[int] = self._loop.create_future()

    async def start(self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], **streams: int) -> None:
        """Spawn it, with pipes unless `streams` says otherwise. Raises OSError."""
        settings: Any = _DETACHED | streams
        await self._loop.subprocess_exec(lambda: self, argv[0], *argv[1:], cwd=cwd, env=env, **settings)
        try:
            self._watchdog = subprocess.Popen(
                [sys.executable, "-P", watchdog.__file__, str(os.getpid()), str(self.pid)],
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                **_DETACHED,
            )
        except OSError:
            await self.stop()
            raise

    @property
    def pid(self) -> int:
        return self._transport.get_pid()

    def write(self, data: bytes) -> None:
        stdin = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))
        if not stdin.is_closing():
            stdin.write(data)

    async def stop(self, patience: float = 0) -> None:
        """End it and all that it started, after `patience` seconds in which it may leave by itself."""
        self._stopping = self._stopping or spawn(self._stop(patience))
        await asyncio.shield(self._stopping)

    async def _stop(self, patience: float) -> None:
        stdin = self._transport.get_pipe_transport(0)

        def end() -> None:
            close = (lambda: self._loop.call_soon_threadsafe(stdin.close)) if stdin else None
            watchdog.end_tree(self.pid, patience=patience, close=close)
            if self._watchdog:
                self._watchdog.kill()
                self._watchdog.communicate()

        await asyncio.to_thread(end)
        await asyncio.wait([self.ended])
        self._transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self._on_output(fd, data)

    def process_exited(self) -> None:
        # A grandchild can hold the pipes open, so their end is not waited for.
        self._loop.call_later(_DRAIN_SECONDS, self.connection_lost, None)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.ended.done():
            self.ended.set_result(self._transport.get_returncode() or 0)
            # Once its group is empty its id can go to a stranger, whom neither we nor the watchdog may end.
            if not _group_exists(self.pid):
                spawn(self.stop())


def _group_exists(pid: int) -> bool:
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(pid, 0)
            return True
    return False


def signal_name(status: int) -> str:
    """The signal that a negative exit status stands for."""
    with suppress(ValueError):
        return signal.Signals(-status).name
    return str(-status)
