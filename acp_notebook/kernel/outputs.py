"""Cell outputs that nbval can compare: what is temporary ends as a blank, and what lasts is displayed anew."""

import uuid
from contextvars import copy_context
from typing import Any

from IPython.core.interactiveshell import InteractiveShell

from ..model.json import Json

BLANK = {"text/plain": ""}


class Slot:
    """An output that can change. It is there with or without a front end, so that both save the same outputs."""

    def __init__(self, shell: InteractiveShell, bundle: Json = BLANK) -> None:
        self._publisher: Any = shell.display_pub
        self._transient = {"display_id": uuid.uuid4().hex}
        # ipykernel 7 finds an output's cell in the context, and the runtime's tasks have that of the start cell.
        self._cell = copy_context()
        self.show(bundle)

    def show(self, bundle: Json) -> None:
        self._cell.copy().run(self._publisher.publish, bundle, transient=self._transient)

    def update(self, bundle: Json = BLANK, metadata: Json | None = None) -> None:
        self._cell.copy().run(self._publisher.publish, bundle, metadata, transient=self._transient, update=True)


def widget_bundle(widget: Any) -> Json:
    view = {"version_major": 2, "version_minor": 0, "model_id": widget.model_id}
    return {"application/vnd.jupyter.widget-view+json": view, **BLANK}
