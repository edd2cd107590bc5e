"""The `notebook` tools as the agent reads about them."""

from dataclasses import dataclass, field
from typing import Any

from ...model.errors import UsageError, unknown
from ...model.json import Json

INSTRUCTIONS = """\
You are running inside the user's Jupyter notebook, and these tools reach its live Python kernel. The user's data is \
already in variables there: look with list_variables and inspect_variable, and compute with run_code, rather than \
starting Python in a shell or loading files again. A shell cannot see those variables. What you define stays \
available to the user's later cells, so do not overwrite or change their variables unless asked. Figures that you \
draw are shown to both of you. Use insert_cell for code that the user should keep, and the cell tools, never file \
tools, to read or change the open notebook. Keep your shell for files, git and packages."""

_JSON_TYPES = {str: "string", int: "integer"}


@dataclass(frozen=True)
class Parameter:
    type: type
    description: str
    required: bool = False
    choices: tuple[str, ...] = ()


@dataclass(frozen=True)
class Spec:
    title: str
    """For the card. It may name arguments in braces."""
    kind: str
    description: str
    parameters: dict[str, Parameter] = field(default_factory=dict)
    asks: bool = True
    grantable: bool = True

    @property
    def schema(self) -> Json:
        properties = {
            name: {"type": _JSON_TYPES[parameter.type], "description": parameter.description}
            | ({"enum": list(parameter.choices)} if parameter.choices else {})
            for name, parameter in self.parameters.items()
        }
        required = [name for name, parameter in self.parameters.items() if parameter.required]
        return {"type": "object", "properties": properties, "required": required}

    def check(self, given: Json) -> dict[str, Any]:
        """The arguments without nulls. Raises UsageError for any that do not fit."""
        arguments = {name: value for name, value in given.items() if value is not None}
        for name in arguments.keys() - self.parameters.keys():
            raise unknown("argument", name, self.parameters)
        for name, parameter in self.parameters.items():
            if (parameter.required or name in arguments) and type(arguments.get(name)) is not parameter.type:
                raise UsageError(f"The argument {name!r} must be given as a JSON {_JSON_TYPES[parameter.type]}.")
            if parameter.choices and name in arguments and arguments[name] not in parameter.choices:
                raise unknown(name, arguments[name], parameter.choices)
        return arguments


SPECS = {
    "list_variables": Spec(
        "List variables",
        "read",
        "List the variables in the user's live notebook kernel, with their types and shapes.",
        asks=False,
    ),
    "inspect_variable": Spec(
        "Inspect {name}",
        "read",
        "Describe one variable in the user's kernel: shape, types and a sample of data, source code, or an image.",
        {"name": Parameter(str, "The variable's name.", required=True)},
    ),
    "run_code": Spec(
        "Run code in the kernel",
        "execute",
        "Run Python in the user's live notebook kernel, where their variables are. Prefer it to Python in a shell. "
        "IPython magics and top-level await work. Returns what is printed, the last expression, errors and figures.",
        {"code": Parameter(str, "The code, as in a notebook cell.", required=True)},
    ),
    "read_cells": Spec(
        "Read cells",
        "read",
        "Read the cells of the user's open notebook, with their ids and outputs. A long notebook comes in pages.",
        {
            "start": Parameter(int, "The position of the first cell, counted from 0."),
            "end": Parameter(int, "The position after the last cell."),
        },
    ),
    "insert_cell": Spec(
        "Insert a cell",
        "edit",
        "Add a cell to the user's open notebook, without running it. By default it goes below the prompt, "
        "after those that you have already added.",
        {
            "source": Parameter(str, "The cell's text.", required=True),
            "cell_type": Parameter(str, "The default is code.", choices=("code", "markdown")),
            "after": Parameter(str, "The id of the cell that it should follow."),
        },
    ),
    "edit_cell": Spec(
        "Edit a cell",
        "edit",
        "Replace the source of a cell in the user's open notebook. It is not run.",
        {
            "id": Parameter(str, "The cell's id, from read_cells.", required=True),
            "source": Parameter(str, "The whole new text.", required=True),
        },
        grantable=False,
    ),
}
