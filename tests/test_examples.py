"""The example notebooks replay from their tapes, in another folder and with no agent to be found."""

import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from support.kernel import kernel_environment, write_kernelspec

NOTEBOOKS = Path(__file__).parent.parent / "notebooks"
EXAMPLES = ["explore-data", "fix-a-bug", "typed-extraction", "two-agents"]


@pytest.fixture
def run(workspace, user_directories):
    """Runs a Python module beside a copy of an example, and checks that the folder is left as it was."""
    write_kernelspec(Path(user_directories["JUPYTER_DATA_DIR"], "kernels"))

    def run(name, *arguments):
        for path in NOTEBOOKS.glob(f"{name}.*"):
            shutil.copy(path, workspace)
        before = {path: path.read_bytes() for path in workspace.iterdir()}
        environment = kernel_environment() | {"PATH": ""}
        done = subprocess.run([sys.executable, "-m", *arguments], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        assert {path: path.is_file() and path.read_bytes() for path in workspace.iterdir()} == before

    return run


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_passes_strict_nbval(run, name):
    run(name, "pytest", "--nbval", "-p", "no:cacheprovider", f"{name}.ipynb")
    assert "scripted model" in (NOTEBOOKS / f"{name}.ipynb").read_text("utf-8")


def test_nbval_fails_on_another_answer(run, workspace, tmp_path):
    for path in NOTEBOOKS.glob("two-agents.*"):
        text = path.read_text("utf-8")
        altered = text.replace("is no fault", "is a fault") if path.suffix == ".jsonl" else text
        (tmp_path / path.name).write_text(altered, "utf-8")
    with pytest.raises(AssertionError, match="1 failed"):
        run("nothing", "pytest", "--nbval", "-p", "no:cacheprovider", tmp_path / "two-agents.ipynb")


def test_an_example_runs_under_papermill(run, tmp_path):
    run("explore-data", "papermill", "explore-data.ipynb", tmp_path / "out.ipynb")
    outputs = [output for cell in nbformat.read(tmp_path / "out.ipynb", 4).cells for output in cell.get("outputs", ())]
    assert any("Gentoo     +0.64" in output.get("text", "") for output in outputs)
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
