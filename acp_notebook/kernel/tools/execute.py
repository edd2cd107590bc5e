"""Runs the agent's code in the user's namespace, on the main thread.

`run_cell` is not used: it would change the history, `_` and the execution count, and fire the cell events.
"""

import ast
import asyncio
import builtins
import getpass
import hashlib
import inspect
import linecache
import re
import sys
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from IPython.core.error import UsageError as MagicError
from IPython.core.interactiveshell import InteractiveShell

from ...model.errors import AcpError, UsageError
from ...model.json import Json
from ...values.describe import describe
from .capture import Capture, image_block, patched

# Where Python and its packages are installed differs between machines, and means nothing to the model.
_INSTALLED_IN = re.compile(r'File "[^"]*[/\\](?:site-packages|python3\.\d+|(?=acp_notebook/))[/\\]?')


def _no_input(*_: object, **__: object) -> NoReturn:
    raise RuntimeError("Code run by an agent cannot ask for input. Ask the user in your answer instead.")


class Execution:
    def __init__(self, shell: InteractiveShell, emit: Callable[[str | Json], None]) -> None:
        self._shell: Any = shell
        self._emit = emit
        self._capture = Capture(shell, emit)
        self._failed = False

    def run(self, code: str) -> bool:
        """Whether the code ran without an error. An interrupt is raised."""
        shell, figures_before = self._shell, _open_figures()
        guards = patched(
            (shell, "_showtraceback", self._report_from_magic),
            (shell, "ask_exit", sys.exit),
            (builtins, "input", _no_input),
            (getpass, "getpass", _no_input),
            # `%acp fix` and `%debug` are about the user's last error.
            *((sys, name, getattr(sys, name, None)) for name in ("last_value", "last_traceback", "last_exc")),
        )
        with shell.builtin_trap, self._capture.active(), guards:
            try:
                value = self._evaluate(code)
                if value is not None and not any(value is new for new in _open_figures() if new not in figures_before):
                    self._capture.take(shell.display_formatter.format(value)[0])
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                self._report(error)
            finally:
                self._capture.drain()
                for figure in _open_figures():
                    if figure not in figures_before:
                        self._show_figure(figure)
                        sys.modules["matplotlib.pyplot"].close(figure)
        return not self._failed

    def _evaluate(self, code: str) -> Any:
        shell = self._shell
        source = shell.transform_cell(code)
        # Named for its content, so that tracebacks repeat and `inspect` finds the source later.
        name = f"<agent code {hashlib.sha256(source.encode()).hexdigest()[:6]}>"
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        module = shell.transform_ast(ast.parse(source, name))
        last = module.body.pop() if module.body and isinstance(module.body[-1], ast.Expr) else None
        parts = [(module, "exec"), *([(ast.Expression(last.value), "eval")] if last else [])]
        value = None
        for compiled in [compile(tree, name, mode, ast.PyCF_ALLOW_TOP_LEVEL_AWAIT) for tree, mode in parts]:
            value = eval(compiled, shell.user_global_ns, shell.user_ns)
            if compiled.co_flags & inspect.CO_COROUTINE:
                value = self._await(value)
        return None if source.rstrip().endswith(";") else value

    def _await(self, coroutine: Any) -> Any:
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            return self._shell.loop_runner(coroutine)
        nested_by = type(loop).run_until_complete.__module__
        if nested_by == "nest_asyncio" and getattr(self._shell.kernel, "shell_channel_thread", None):
            coroutine.close()
            raise UsageError(
                "Top-level await is off: the notebook has applied nest_asyncio, with which this kernel would lose "
                "queued cells. Write the code without it, or ask the user to apply nest_asyncio2 instead."
            )
        import nest_asyncio2

        async def outcome() -> tuple[Any, BaseException | None]:
            # A task that exits or is interrupted would stop the kernel's loop.
            try:
                return await coroutine, None
            except (SystemExit, KeyboardInterrupt) as error:
                return None, error

        nest_asyncio2.apply(loop)
        task = loop.create_task(outcome())
        try:
            value, error = loop.run_until_complete(task)
        finally:
            task.cancel()
        if error:
            raise error
        return value

    def _show_figure(self, figure: object) -> None:
        described = describe("", figure)
        if isinstance(described.content, bytes):
            self._emit(image_block(described.mime_type, described.content))
        else:
            self._failed = True
            self._emit(described.content.removeprefix(": ") + "\n")

    def _report(self, error: BaseException) -> None:
        self._failed = True
        if isinstance(error, SystemExit):
            return self._emit("SystemExit: code run by an agent cannot exit the kernel, so it was stopped there.\n")
        frames = None if isinstance(error, AcpError | MagicError) else error.__traceback__
        while frames and not frames.tb_frame.f_code.co_filename.startswith("<agent code"):
            frames = frames.tb_next
        return self._emit(_INSTALLED_IN.sub('File "', "".join(traceback.format_exception(type(error), error, frames))))

    def _report_from_magic(self, kind: type, error: BaseException, lines: list[str]) -> None:
        self._failed = True
        self._emit("\n".join(lines) + "\n")


def _open_figures() -> list[Any]:
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    managers = sorted(helpers.Gcf.get_all_fig_managers(), key=lambda manager: manager.num) if helpers else []
    return [manager.canvas.figure for manager in managers]
