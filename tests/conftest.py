"""Keeps every test away from the network and from the user's own files."""

import os

import pytest
from hypothesis import HealthCheck, settings

from acp_notebook.runtime import secrets

pytest_plugins = [f"support.{name}" for name in ("network", "real_agents", "kernel", "browser", "lab", "simulator")]

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=100,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")

SKIPS_FAIL = os.environ.get("ACP_NOTEBOOK_NO_SKIP") == "1"
FIXTURE_MARKS = {"browser": "browser", "real_agent": "real_agent", "claude": "real_agent"}


@pytest.fixture(autouse=True)
def user_directories(tmp_path_factory, monkeypatch):
    """Give the test its own store, IPython and Jupyter directories, and return the variables that name them."""
    root = tmp_path_factory.mktemp("user")
    names = ("ACP_NOTEBOOK_HOME", "IPYTHONDIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR")
    variables = {name: str(root / name.lower()) for name in names}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    # Our own options, such as -n, would split a notebook that a test gives to nbval.
    for name in ("ACP_NOTEBOOK_TAPE_MODE", "PYTEST_ADDOPTS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(secrets.given_to_any, "secrets", {})
    return variables


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """An empty directory that is the current one. The rest of `tmp_path` lies outside it."""
    path = tmp_path / "workspace"
    path.mkdir()
    monkeypatch.chdir(path)
    return path


def pytest_itemcollected(item):
    for fixture in FIXTURE_MARKS.keys() & getattr(item, "fixturenames", ()):
        item.add_marker(FIXTURE_MARKS[fixture])


def forbid_skip(report):
    if SKIPS_FAIL and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"ACP_NOTEBOOK_NO_SKIP is set. {report.longrepr[2]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return forbid_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return forbid_skip((yield))
