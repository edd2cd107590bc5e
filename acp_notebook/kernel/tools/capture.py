"""Takes all that the agent's code prints and displays, which would otherwise land in a cell."""

import base64
import os
import re
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from IPython.core import page
from IPython.core.interactiveshell import InteractiveShell

from ...model.json import Json
from ...render.content import html_text
from ...runtime.loop import on_loop_thread
from ...values.describe import describe

_MISSING = object()
# One byte that a terminal ignores, since ipykernel echoes it to the server's.
_END = "\x0f"
_DRAIN_SECONDS = 1
# A pandas Styler, say, has all of its content in its HTML.
_BARE_REPR = re.compile(r"(<[\w.]+( object)?( at 0x\w+)?>)?")


@contextmanager
def patched(*changes: tuple[object, str, object]) -> Iterator[None]:
    """Each change is a target, the name of an attribute and its value for now."""
    with ExitStack() as stack:
        for target, name, value in changes:
            previous = vars(target).get(name, _MISSING)
            setattr(target, name, value)
            if previous is _MISSING:
                stack.callback(delattr, target, name)
            else:
                stack.callback(setattr, target, name, previous)
        yield


def image_block(mime_type: str, data: str | bytes) -> Json:
    text = data if isinstance(data, str) else base64.b64encode(data).decode()
    return {"type": "image", "mimeType": mime_type, "data": "".join(text.split())}


def _show_warning(message: Warning | str, category: type[Warning], *_: object, **__: object) -> None:
    """On one marked line with no path, so that a replay can leave it out of its comparison."""
    sys.stderr.write(f"[Python warning] {category.__name__}: {' '.join(str(message).split())}\n")


class Capture:
    """`emit` gets, in order, what is printed, images, and tables as HTML resources with their `text`."""

    def __init__(self, shell: InteractiveShell, emit: Callable[[str | Json], None]) -> None:
        self._shell: Any = shell
        self._emit = emit
        self._drained: threading.Event | None = None

    @contextmanager
    def active(self) -> Iterator[None]:
        publisher = self._shell.display_pub
        with (
            patched(
                # The streams' own methods, since log handlers hold on to the streams.
                *((stream, "write", self._writer(stream.write)) for stream in (sys.stdout, sys.stderr)),
                (publisher, "publish", self._publisher(publisher.publish)),
                (publisher, "clear_output", lambda wait=False: None),
                (page, "page", self._page),
                (warnings, "showwarning", _show_warning),
            ),
            self._figures_as_png(),
        ):
            yield

    def take(self, bundle: Json) -> None:
        text = str(bundle.get("text/markdown") or bundle.get("text/plain") or "")
        html = str(bundle.get("text/html") or "")
        if html and _BARE_REPR.fullmatch(text):
            text = html_text(html) or text
        if mime_type := next((kind for kind in ("image/png", "image/jpeg") if kind in bundle), None):
            self._emit(image_block(mime_type, bundle[mime_type]))
        elif "<table" in html:
            resource = {"uri": "notebook:table", "mimeType": "text/html", "text": html}
            self._emit({"type": "resource", "resource": resource, "text": text})
        elif text:
            self._emit(text + "\n")

    def drain(self) -> None:
        """ipykernel passes on what C code and subprocesses print from threads of its own, which may be behind."""
        for descriptor, stream in ((1, sys.stdout), (2, sys.stderr)):
            if (watcher := getattr(stream, "watch_fd_thread", None)) and watcher.is_alive():
                self._drained = threading.Event()
                os.write(descriptor, _END.encode())
                self._drained.wait(_DRAIN_SECONDS)
        self._drained = None

    @contextmanager
    def _figures_as_png(self) -> Iterator[None]:
        """The model cannot read the SVG that the user may have chosen for figures."""
        png, figures = self._shell.display_formatter.formatters["image/png"], sys.modules.get("matplotlib.figure")
        with ExitStack() as stack:
            if figures and figures.Figure not in png:
                png.for_type(figures.Figure, printer := lambda figure: describe("", figure).content)
                stack.callback(lambda: png.type_printers.get(figures.Figure) is printer and png.pop(figures.Figure))
            yield

    def _writer(self, write: Callable[[str], int]) -> Callable[[str], int]:
        def capture(text: str) -> int:
            if on_loop_thread():
                return write(text)
            if (drained := self._drained) and _END in text:
                self._emit(text.replace(_END, ""))
                drained.set()
            else:
                self._emit(text.encode(errors="replace").decode())
            return len(text)

        return capture

    def _publisher(self, publish: Callable[..., None]) -> Callable[..., None]:
        def capture(data: Json, *arguments: Any, **keywords: Any) -> None:
            return publish(data, *arguments, **keywords) if on_loop_thread() else self.take(data)

        return capture

    def _page(self, data: str | Json, *_: object, **__: object) -> None:
        self.take(data if isinstance(data, dict) else {"text/plain": data})
