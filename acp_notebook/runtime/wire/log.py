"""The recent traffic of a session and the agent's stderr, bounded, for `%acp log` and for error messages."""

import re
from collections import deque

from ...model import limits
from ...model.masking import Masker
from ...model.text import plain

_URL_PASSWORD = re.compile(r"(://[^/:@\s]*:)[^/@\s]+@")


class WireLog:
    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._lines: deque[tuple[str, bytes]] = deque(maxlen=limits.LOG_LINES)
        self._stderr = bytearray()

    def add(self, mark: str, line: bytes) -> None:
        """`mark` is `→` for what we sent, `←` for what we received, and says why for what we could not use."""
        # Twice what is shown, so that a secret at the cut is still whole when it is masked.
        self._lines.append((mark, line[: 2 * limits.LOG_LINE_BYTES]))

    def add_stderr(self, data: bytes) -> None:
        self._stderr += data
        del self._stderr[: -limits.STDERR_BYTES]

    def clear_stderr(self) -> None:
        self._stderr.clear()

    def stderr(self, last_lines: int | None = None) -> str:
        lines = [line for line in self._readable(bytes(self._stderr)).splitlines() if line.strip()]
        return "\n".join(lines if last_lines is None else (line[:300] for line in lines[-last_lines:]))

    def text(self) -> str:
        traffic = [f"{mark} {self._readable(line)[: limits.LOG_LINE_BYTES]}" for mark, line in list(self._lines)]
        stderr = self.stderr()
        return "\n".join([*traffic, *(["", "stderr:", stderr] if stderr else [])])

    def _readable(self, data: bytes) -> str:
        return _URL_PASSWORD.sub(r"\1‹masked›@", self._masker.mask(plain(data.decode(errors="replace"))))
