"""A control for one of the session's options."""

from collections.abc import Callable
from html import escape
from typing import Any

import ipywidgets

from ..model.errors import AcpError
from ..model.events import StateEvent
from ..model.state import Option
from ..render.lens import printable


def _entries(option: Option) -> list[tuple[str, str]]:
    value = str(option.value)
    names = {value: value} if value not in (choice.id for choice in option.choices) else {}
    names |= {choice.id: choice.name for choice in option.choices}
    return [(printable(name), id) for id, name in names.items()]


def picker(
    option: Option, choose: Callable[[str | bool], None], watch: Callable[[Callable[[StateEvent], None]], object]
) -> ipywidgets.Widget:
    """If `choose` fails, its error shows beneath the control. `watch` subscribes to changes made elsewhere."""
    # ipywidgets shows a description as text, unless told that it is HTML.
    common = {"value": option.value, "description": printable(option.name), "style": {"description_width": "initial"}}
    if isinstance(option.value, bool):
        control = ipywidgets.Checkbox(**common)
    else:
        control = ipywidgets.Dropdown(options=_entries(option), **common)
    problem = ipywidgets.HTML()
    accepted = option.value

    def on_change(change: Any) -> None:
        nonlocal accepted
        if change.new == accepted:
            return
        try:
            choose(change.new)
        except Exception as error:  # A widget's callback has no cell to raise in.
            message = escape(printable(str(error) if isinstance(error, AcpError) else repr(error)))
            problem.value = f'<span role="alert" style="color:var(--jp-error-color1,#d32f2f)">{message}</span>'
            control.value = accepted
        else:
            accepted, problem.value = change.new, ""

    def follow(event: StateEvent) -> None:
        nonlocal accepted
        for now in (now for now in event.value if now.id == option.id and now.value != accepted):
            accepted = now.value
            with control.hold_trait_notifications():
                if now.choices:
                    control.options = _entries(now)
                control.value = accepted

    watch(follow)
    control.observe(on_change, "value")
    return ipywidgets.VBox([control, problem])
