from acp_notebook.model.errors import AgentError
from acp_notebook.model.state import Choice, Option
from acp_notebook.widgets.picker import picker
from acp_notebook.widgets.progress import Progress


def test_a_refused_choice_shows_its_error_and_reverts():
    chosen = []

    def choose(value):
        chosen.append(value)
        if value == "c":
            raise AgentError("No <access>.")

    choices = tuple(Choice(id, id.upper()) for id in "abc")
    option = Option(id="m", name="Model", category="", value="a", choices=choices)
    control, problem = picker(option, choose, lambda follow: None).children
    control.value = "b"
    control.value = "c"
    assert (chosen, control.value) == (["b", "c"], "b")
    assert "No &lt;access&gt;." in problem.value
    control.value = "a"
    assert problem.value == ""


def test_a_boolean_option_is_a_checkbox():
    chosen = []
    option = Option(id="f", name="Fast", category="", value=False)
    picker(option, chosen.append, lambda follow: None).children[0].value = True
    assert chosen == [True]


def test_progress_counts_failures():
    progress = Progress(3)
    progress.advance(False)
    progress.advance(True)
    bar, label = progress.widget.children
    assert (bar.value, bar.bar_style, label.value) == (2, "warning", "2 of 3, 1 failed")
    progress.close()
    assert bar.comm is None
