"""Runs the agent's code in the user's namespace, on the main thread.

`run_cell` is not used: it would change the history, `_` and the execution count, and fire the cell events.
"""

import ast
import asyncio
import base64
import builtins
import getpass
import hashlib
import inspect
import linecache
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NoReturn

from IPython.core.error import UsageError as MagicError
from IPython.core.interactiveshell import InteractiveShell

from ...model.errors import AcpError, UsageError
from ...model.json import Json
from ...runtime.loop import on_loop_thread
from ...values.describe import describe

_MISSING = object()
# Where Python and its packages are installed differs between machines, and means nothing to the model.
_INSTALLED_IN = re.compile(r'File "[^"]*[/\\](?:site-packages|python3\.\d+|(?=acp_notebook/))[/\\]?')


@contextmanager
def _patched(target: object, name: str, value: object) -> Iterator[None]:
    previous = vars(target).get(name, _MISSING)
    setattr(target, name, value)
    try:
        yield
    finally:
        delattr(target, name) if previous is _MISSING else setattr(target, name, previous)


def _no_input(*_: object, **__: object) -> NoReturn:
    raise RuntimeError("Code run by an agent cannot ask for input. Ask the user in your answer instead.")


def image_block(mime_type: str, data: str | bytes) -> Json:
    text = data if isinstance(data, str) else base64.b64encode(data).decode()
    return {"type": "image", "mimeType": mime_type, "data": "".join(text.split())}


class Execution:
    """`on_text` gets what is printed; `on_block` gets images, and tables as HTML resources with their `text`."""

    def __init__(
        self, shell: InteractiveShell, on_text: Callable[[str], None], on_block: Callable[[Json], None]
    ) -> None:
        self._shell: Any = shell
        self._on_text = on_text
        self._on_block = on_block
        self._failed = False

    def run(self, code: str) -> bool:
        """Whether the code ran without an error. An interrupt is raised."""
        figures_before = _open_figures()
        with self._capturing():
            try:
                value = self._evaluate(code)
                if value is not None and not any(value is new for new in _open_figures() if new not in figures_before):
                    self._show(value)
            except KeyboardInterrupt:
                raise
            except BaseException as error:
                self._report(error)
            finally:
                for figure in _open_figures():
                    if figure not in figures_before:
                        self._show_figure(figure)
                        sys.modules["matplotlib.pyplot"].close(figure)
        return not self._failed

    @contextmanager
    def _capturing(self) -> Iterator[None]:
        shell = self._shell
        with ExitStack() as stack:
            stack.enter_context(shell.builtin_trap)
            # The streams' own methods, since log handlers hold on to the streams.
            patches: list[tuple[object, str, object]] = [
                (stream, "write", self._writer(stream.write)) for stream in (sys.stdout, sys.stderr)
            ]
            patches += [
                (shell.display_pub, "publish", self._publisher(shell.display_pub.publish)),
                (shell.display_pub, "clear_output", lambda wait=False: None),
                (shell, "_showtraceback", self._report_from_magic),
                (shell, "ask_exit", sys.exit),
                (builtins, "input", _no_input),
                (getpass, "getpass", _no_input),
            ]
            for patch in patches:
                stack.enter_context(_patched(*patch))
            # The model cannot read the SVG that the user may have chosen for figures.
            png, figures = shell.display_formatter.formatters["image/png"], sys.modules.get("matplotlib.figure")
            if figures and figures.Figure not in png:
                png.for_type(figures.Figure, printer := lambda figure: describe("", figure).content)
                stack.callback(lambda: png.type_printers.get(figures.Figure) is printer and png.pop(figures.Figure))
            yield

    def _writer(self, write: Callable[[str], int]) -> Callable[[str], int]:
        def capture(text: str) -> int:
            if on_loop_thread():
                return write(text)
            self._on_text(text.encode(errors="replace").decode())
            return len(text)

        return capture

    def _publisher(self, publish: Callable[..., None]) -> Callable[..., None]:
        def capture(data: Json, *arguments: Any, **keywords: Any) -> None:
            return publish(data, *arguments, **keywords) if on_loop_thread() else self._take(data)

        return capture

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

    def _show(self, value: object) -> None:
        self._take(self._shell.display_formatter.format(value)[0])

    def _show_figure(self, figure: object) -> None:
        described = describe("", figure)
        if isinstance(described.content, bytes):
            self._on_block(image_block(described.mime_type, described.content))

    def _take(self, bundle: Json) -> None:
        text = str(bundle.get("text/markdown") or bundle.get("text/plain") or "")
        html = str(bundle.get("text/html") or "")
        if mime_type := next((kind for kind in ("image/png", "image/jpeg") if kind in bundle), None):
            self._on_block(image_block(mime_type, bundle[mime_type]))
        elif "<table" in html:
            resource = {"uri": "notebook:table", "mimeType": "text/html", "text": html}
            self._on_block({"type": "resource", "resource": resource, "text": text})
        elif text:
            self._on_text(text + "\n")

    def _report(self, error: BaseException) -> None:
        self._failed = True
        if isinstance(error, SystemExit):
            return self._on_text("SystemExit: code run by an agent cannot exit the kernel, so it was stopped there.\n")
        frames = None if isinstance(error, AcpError | MagicError) else error.__traceback__
        while frames and not frames.tb_frame.f_code.co_filename.startswith("<agent code"):
            frames = frames.tb_next
        return self._on_text(
            _INSTALLED_IN.sub('File "', "".join(traceback.format_exception(type(error), error, frames)))
        )

    def _report_from_magic(self, kind: type, error: BaseException, lines: list[str]) -> None:
        self._failed = True
        self._on_text("\n".join(lines) + "\n")


def _open_figures() -> list[Any]:
    helpers = sys.modules.get("matplotlib._pylab_helpers")
    managers = sorted(helpers.Gcf.get_all_fig_managers(), key=lambda manager: manager.num) if helpers else []
    return [manager.canvas.figure for manager in managers]
