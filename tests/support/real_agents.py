"""The real agents, on the scripted model.

    def test_a_command(real_agent):  # Runs once for each agent. The fixture `claude` gives only that one.
        real_agent.model.play([*real_agent.shell("echo hi"), [{"text": "Done."}]])
        with acp_notebook.start(real_agent.id, permissions="allow") as session:
            session.prompt("Greet me")
        assert "Greet me" in real_agent.shown()

For the length of the test `os.environ` is `.env` and the current directory is `workspace`, so no agent can find
a real login. Nothing here puts an agent in its asking mode: that is the product's job.
"""

import json
import os
import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

from support.scripted_model import ScriptedModel

KEY = "dummy-key"
DONE = [[{"text": "Done."}]]


def _call(tool, arguments, **extra):
    return [[{"tool": tool, "input": arguments, **extra}]]


def _absolute(path):
    return str(Path(path).absolute())


def _strings(value):
    if isinstance(value, dict):
        value = [*value.keys(), *value.values()]
    if isinstance(value, list):
        for entry in value:
            yield from _strings(entry)
    else:
        yield str(value)


class RealAgent:
    """`shell`, `edit`, `create` and `mcp` each return the replies that make this agent do that."""

    id: str
    command: tuple[str, ...]
    other_model: str
    """A model that is not the default."""

    def __init__(self, model, home, variables):
        self.model = model
        self.home = home
        self.env = {"PATH": os.environ["PATH"], "HOME": str(home), **variables, **self._configure(model.url)}

    def shown(self):
        """Every string in every request to the model, unescaped, one after another."""
        return "\n".join(_strings([request["body"] for request in self.model.requests]))

    def play(self, *scripts):
        """Have the model give these replies and then "Done.", and forget what it has been shown."""
        self.model.requests.clear()
        self.model.play([reply for script in (*scripts, DONE) for reply in script])

    def remove_key(self):
        """Leave the agent with no key, and still pointed at the scripted model."""
        for name in [name for name, value in os.environ.items() if value == KEY]:
            del os.environ[name]

    def _write(self, name, text):
        path = self.home / name
        path.parent.mkdir()
        path.write_text(text)


class Claude(RealAgent):
    id = "claude-acp"
    command = ("claude-agent-acp",)
    other_model = "haiku"

    def _configure(self, url):
        return {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": KEY,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_ENABLE_TODO_TOOLS": "1",
            "CLAUDE_CODE_MAX_RETRIES": "0",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }

    def shell(self, command):
        return _call("Bash", {"command": command})

    def edit(self, path, old, new):
        file = {"file_path": _absolute(path)}
        return _call("Read", file) + _call("Edit", {**file, "old_string": old, "new_string": new})

    def create(self, path, text):
        return _call("Write", {"file_path": _absolute(path), "content": text})

    def mcp(self, tool, arguments, server="notebook"):
        return _call(f"mcp__{server}__{tool}", arguments)


class Codex(RealAgent):
    id = "codex-acp"
    command = ("codex-acp",)
    other_model = "gpt-5.6-luna"

    def _configure(self, url):
        config = f"""
            model = "gpt-5.5"
            model_provider = "scripted"
            check_for_update_on_startup = false
            analytics.enabled = false
            feedback.enabled = false
            features = {{ plugins = false, apps = false }}
            tools.update_plan.enabled = true

            [model_providers.scripted]
            name = "Scripted"
            base_url = "{url}/v1"
            env_key = "OPENAI_API_KEY"
            wire_api = "responses"
            request_max_retries = 0
            stream_max_retries = 0
        """
        self._write(".codex/config.toml", config)
        return {"OPENAI_API_KEY": KEY}

    def remove_key(self):
        super().remove_key()
        config = self.home / ".codex/config.toml"
        config.write_text(config.read_text().replace('env_key = "OPENAI_API_KEY"', "requires_openai_auth = true"))

    def shell(self, command):
        # Codex asks only about a command that is to leave its sandbox.
        escalation = {"sandbox_permissions": "require_escalated", "justification": "It needs to write."}
        return _call("exec_command", {"cmd": command, **escalation})

    def edit(self, path, old, new):
        # A patch holds whole lines, so widen a fragment to the lines that it is in.
        if Path(path).exists() and (lines := re.search(f".*{re.escape(old.rstrip())}.*", Path(path).read_text())):
            old, new = lines[0], lines[0].replace(old.rstrip(), new.rstrip())
        hunk = [f"{sign}{line}" for sign, text in (("-", old), ("+", new)) for line in text.splitlines()]
        patch = ["*** Begin Patch", f"*** Update File: {_absolute(path)}", "@@", *hunk, "*** End Patch"]
        return _call("apply_patch", "\n".join(patch))

    def create(self, path, text):
        lines = [f"+{line}" for line in text.splitlines()]
        patch = ["*** Begin Patch", f"*** Add File: {_absolute(path)}", *lines, "*** End Patch"]
        return _call("apply_patch", "\n".join(patch))

    def mcp(self, tool, arguments, server="notebook"):
        return _call(tool, arguments, namespace=f"mcp__{server}")


class Gemini(RealAgent):
    id = "gemini"
    command = ("gemini", "--acp")
    other_model = "gemini-3.5-flash-lite"

    def _configure(self, url):
        settings = {
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False, "maxAttempts": 1},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
        }
        self._write(".gemini/settings.json", json.dumps(settings))
        return {"GOOGLE_GEMINI_BASE_URL": url, "GEMINI_API_KEY": KEY, "GEMINI_CLI_TRUST_WORKSPACE": "true"}

    def shell(self, command):
        return _call("run_shell_command", {"command": command})

    def edit(self, path, old, new):
        change = {"instruction": "Replace the text.", "old_string": old, "new_string": new}
        return _call("replace", {"file_path": _absolute(path), **change})

    def create(self, path, text):
        return _call("write_file", {"file_path": _absolute(path), "content": text})

    def mcp(self, tool, arguments, server="notebook"):
        return _call(f"mcp_{server}_{tool}", arguments)


class OpenCode(RealAgent):
    id = "opencode"
    command = ("opencode", "acp")
    other_model = "scripted/other-model"

    def _configure(self, url):
        options = {"baseURL": f"{url}/v1", "apiKey": KEY}
        models = {"model": {}, "other-model": {"modalities": {"input": ["text", "image"], "output": ["text"]}}}
        config = {
            "autoupdate": False,
            "share": "disabled",
            "enabled_providers": ["scripted"],
            "model": "scripted/model",
            "provider": {"scripted": {"npm": "@ai-sdk/openai-compatible", "models": models, "options": options}},
        }
        downloads = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS")
        return {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "OPENCODE_PURE": "1",
            "npm_config_offline": "true",
            **{f"OPENCODE_DISABLE_{name}": "1" for name in downloads},
        }

    def remove_key(self):
        # A provider that needs a key. With no provider at all, OpenCode would turn to its own service.
        config = json.loads(os.environ["OPENCODE_CONFIG_CONTENT"])
        provider = config["provider"]["scripted"]
        provider["npm"] = "@ai-sdk/anthropic"
        del provider["options"]["apiKey"]
        os.environ["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)

    def shell(self, command):
        return _call("bash", {"command": command})

    def edit(self, path, old, new):
        return _call("edit", {"filePath": _absolute(path), "oldString": old, "newString": new})

    def create(self, path, text):
        return _call("write", {"filePath": _absolute(path), "content": text})

    def mcp(self, tool, arguments, server="notebook"):
        return _call(f"{server}_{tool}", arguments)


@cache
def _has_node_22():
    version = shutil.which("node") and subprocess.check_output(["node", "--version"], text=True)
    return bool(version) and int(version.removeprefix("v").partition(".")[0]) >= 22


def _serve(kind, request):
    if not shutil.which(kind.command[0]):
        pytest.skip(f"{kind.command[0]} is not on PATH")
    if not _has_node_22():
        pytest.skip("Node 22 or newer is not on PATH")
    home = request.getfixturevalue("tmp_path_factory").mktemp("home")
    monkeypatch = request.getfixturevalue("monkeypatch")
    with ScriptedModel([]) as model:
        agent = kind(model, home, request.getfixturevalue("user_directories"))
        for name in list(os.environ):
            monkeypatch.delenv(name)
        for name, value in agent.env.items():
            monkeypatch.setenv(name, value)
        yield agent


@pytest.fixture(params=[Claude, Codex, Gemini, OpenCode], ids=lambda kind: kind.id)
def real_agent(request, workspace):
    yield from _serve(request.param, request)


@pytest.fixture
def claude(request, workspace):
    yield from _serve(Claude, request)


@pytest.fixture
def agent_environment(request):
    """For a fixture that starts processes: sets up the test's real agent first, if it has one."""
    for name in {"real_agent", "claude"}.intersection(request.fixturenames):
        request.getfixturevalue(name)
