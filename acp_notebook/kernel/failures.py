"""Remembers the last cell that failed, for `%acp fix`."""

import re
import sys
import traceback
from collections.abc import Callable
from typing import Any

from ..model import limits
from ..model.errors import AcpError, UsageError
from ..model.text import plain, shorten

_CELL_FILE = re.compile(r'File "(?:[^"]*ipykernel_\d+[/\\]\d+\.py|<ipython-input-[^"]*>)"')


def fix_prompt(source: str, report: str) -> str:
    fence = "`" * 3
    while fence in source or fence in report:
        fence += "`"
    return (
        "This notebook cell failed. Find the cause, and give me the corrected cell.\n\n"
        f"{fence}python\n{source.rstrip()}\n{fence}\n\n"
        f"{fence}text\n{shorten(plain(report).strip(), limits.MODEL_TEXT_CHARS)}\n{fence}"
    )


class Failures:
    def __init__(self) -> None:
        self._last: tuple[str, BaseException | str] | None = None
        self._shown = getattr(sys, "last_value", None)

    def after_cell(self, result: Any) -> None:
        error = result and (result.error_before_exec or result.error_in_exec)
        earlier, self._shown = self._shown, getattr(sys, "last_value", None)
        # `%run` shows a script's traceback, and lets its cell succeed.
        if result and not error and self._shown is not earlier:
            error = self._shown
        if isinstance(error, BaseException) and not isinstance(error, AcpError | KeyboardInterrupt):
            self._last = (result.info.raw_cell, error)

    def select(self, source: str, report: str) -> None:
        """Take a failure from the page, which also has those of earlier cells and earlier kernels."""
        self._last = (source, report)

    def prompt(self, mask: Callable[[str], str]) -> str:
        if not self._last:
            raise UsageError("No cell has failed since the extension was loaded. Run the cell again first.")
        source, error = self._last
        if isinstance(error, str):
            return fix_prompt(mask(source), mask(plain(error)))
        # The first frame is IPython's own, and so are all those of a cell that does not compile.
        frames = None if isinstance(error, SyntaxError) else error.__traceback__ and error.__traceback__.tb_next
        report = "".join(traceback.format_exception(type(error), error, frames))
        return fix_prompt(mask(source), mask(_CELL_FILE.sub('File "<cell>"', report)))
