"""Ends a process tree, on request or when the kernel dies.

As a script it runs in a session of its own and reads a pipe from the kernel, which closes however the kernel ends.
`atexit` does not run on SIGKILL, and `PR_SET_PDEATHSIG` fires when the spawning thread ends.
"""

import os
import select
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress

GRACE_SECONDS = 2.0


def end_tree(pid: int, *, patience: float = 0, close: Callable[[], object] | None = None) -> None:
    """End a process, its group and its descendants: `close` its input and wait `patience`, terminate, kill."""
    import psutil  # Late, so that a waiting watchdog stays small.

    def running(process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    def wait(processes: list[psutil.Process], seconds: float) -> None:
        # `psutil.wait_procs` would reap the child, and take its exit status from asyncio.
        deadline = time.monotonic() + seconds
        while any(map(running, processes)) and time.monotonic() < deadline:
            time.sleep(0.005)

    tree: list[psutil.Process] = []
    with suppress(psutil.Error):
        # Listed first: once the root is gone, nothing leads to children that left its group.
        tree.append(psutil.Process(pid))
        tree += tree[0].children(recursive=True)
    if close:
        close()
    wait(tree[:1], patience)
    for kill in (False, True):
        if sys.platform != "win32":
            with suppress(OSError):
                os.killpg(pid, signal.SIGKILL if kill else signal.SIGTERM)
        for process in tree:
            with suppress(psutil.Error):
                process.kill() if kill else process.terminate()
        wait(tree, GRACE_SECONDS)


def _wait_for_death_of(parent: int) -> None:
    if sys.platform == "win32":
        os.read(0, 1)
        return
    # A worker that the kernel forked keeps the pipe open, so look at the parent as well.
    while os.getppid() == parent and not select.select([0], [], [], 1)[0]:
        pass


if __name__ == "__main__":
    _wait_for_death_of(int(sys.argv[1]))
    end_tree(int(sys.argv[2]))
