"""Waiting for something that sends no event.

until(lambda: not psutil.pid_exists(pid))
text = until(path.read_text, "the file to be written")
"""

import time

TIMEOUT = 60
"""Seconds. Only a failing test waits this long."""


def until(predicate, what="", timeout=TIMEOUT):
    """Return the first true value of `predicate()`."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while not (value := predicate()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout} s for {what or predicate}.")
        time.sleep(0.02)
    return value
