"""The magics and their settings. This is all that `%load_ext` imports, so the work is imported on first use."""

from itertools import dropwhile
from typing import Any

from IPython.core.completer import context_matcher
from IPython.core.inputtransformer2 import cell_magic
from IPython.core.magic import Magics, line_cell_magic, magics_class, no_var_expand
from traitlets import Bool, Dict, Enum, Float, Unicode

from ..kernel.failures import Failures


@magics_class
class AcpMagics(Magics):
    agent = Unicode(help="The agent that `%acp start` and a first `%%acp` use when none is named.").tag(config=True)
    agents = Dict(help='Custom agents: {"id": {"command": "my-agent --acp", "asking_mode": "ask"}}.').tag(config=True)
    model = Unicode(help="The default of --model.").tag(config=True)
    mode = Unicode(help="The default of --mode.").tag(config=True)
    system = Unicode(help="The default of --system.").tag(config=True)
    mcp = Unicode(help="The default of --mcp.").tag(config=True)
    permissions = Enum(("ask", "deny", "allow"), "ask", help="The default of --permissions.").tag(config=True)
    tape_mode = Enum(("auto", "replay", "record"), "auto", help="The default of --tape-mode.").tag(config=True)
    kernel_tools = Bool(True, help="Whether agents get the notebook tools.").tag(config=True)
    store = Bool(True, help="Whether sessions are stored on disk.").tag(config=True)
    start_timeout = Float(90, help="Seconds that an agent has to get ready.").tag(config=True)
    timeout = Float(None, allow_none=True, help="The default of --timeout.").tag(config=True)

    def __init__(self, shell: Any) -> None:
        super().__init__(shell)
        self.failures = Failures()

    @no_var_expand
    @line_cell_magic
    def acp(self, line: str, cell: str | None = None) -> None:
        """Work with an ACP agent: `%acp start claude-acp`, then prompt it with `%%acp`. `%acp` lists the commands."""
        from .commands import run
        from .toolbar import attach

        attach(self.shell)
        run(self, line, cell)

    @context_matcher()  # type: ignore[untyped-decorator]
    def complete(self, context: Any) -> Any:
        if "%acp" not in context.full_text:
            return {"completions": []}
        from .completion import complete

        return complete(self, context)


def _keep_as_typed(lines: list[str]) -> list[str]:
    """Turn a prompt into a call before IPython strips the `>>>` and `In [1]:` of the examples in it."""
    cell = list(dropwhile(str.isspace, lines))
    return list(cell_magic(cell)) if cell and cell[0].split()[:1] == ["%%acp"] else lines


# IPython then leaves it out when it asks whether the user has finished typing.
vars(_keep_as_typed)["has_side_effects"] = True


def load(shell: Any) -> AcpMagics:
    # After `%reload_ext` the first instance stays, with its settings and hooks.
    if "AcpMagics" not in shell.magics_manager.registry:
        shell.register_magics(magics := AcpMagics(shell))
        shell.events.register("post_run_cell", magics.failures.after_cell)
        shell.input_transformers_cleanup.insert(0, _keep_as_typed)
        shell.Completer.custom_matchers.append(magics.complete)
    loaded: AcpMagics = shell.magics_manager.registry["AcpMagics"]
    return loaded
