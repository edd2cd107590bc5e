"""A control for one of the session's options."""

from collections.abc import Callable
from html import escape
from typing import Any

import ipywidgets

from ..model.errors import AcpError
from ..model.state import Option
from ..render.lens import printable


def picker(option: Option, choose: Callable[[str | bool], None]) -> ipywidgets.Widget:
    """If `choose` fails, its error shows beneath the control, which returns to its last value."""
    # ipywidgets shows a description as text, unless told that it is HTML.
    common = {"value": option.value, "description": printable(option.name), "style": {"description_width": "initial"}}
    if isinstance(option.value, bool):
        control = ipywidgets.Checkbox(**common)
    else:
        names = {option.value: option.value} if option.value not in (choice.id for choice in option.choices) else {}
        names |= {choice.id: choice.name for choice in option.choices}
        control = ipywidgets.Dropdown(options=[(printable(name), id) for id, name in names.items()], **common)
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

    control.observe(on_change, "value")
    return ipywidgets.VBox([control, problem])
