import json
from pathlib import Path

import pytest
from acp.schema import NewSessionRequest
from hypothesis import given
from hypothesis import strategies as st

from acp_notebook.model.errors import UsageError
from acp_notebook.values.mcp_config import read_mcp_servers

URL = "https://example.invalid/mcp"
CONFIG = {
    "mcpServers": {
        "files": {"command": "serve", "args": ["--port", 80], "env": {"DEBUG": True}},
        "web": {"url": URL, "headers": {"Authorization": "Bearer é"}},
        "old": {"transport": "sse", "url": URL},
        "idle": {"type": "sse", "url": URL, "enabled": False},
        "off": {"command": "serve", "disabled": True},
    }
}
SERVERS = [
    {"name": "files", "command": "serve", "args": ["--port", "80"], "env": [{"name": "DEBUG", "value": "true"}]},
    {"name": "web", "type": "http", "url": URL, "headers": [{"name": "Authorization", "value": "Bearer é"}]},
    {"name": "old", "type": "sse", "url": URL, "headers": []},
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_and_a_mapping_give_acp_entries(tmp_path, encoding):
    path = tmp_path / "mcp.json"
    path.write_text(json.dumps(CONFIG, indent=2, ensure_ascii=False), encoding, newline="\r\n")
    assert read_mcp_servers(path) == read_mcp_servers(str(path)) == read_mcp_servers(CONFIG) == SERVERS


def test_variables_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("WHO", "me")
    config = {"mcpServers": {"a": {"command": "a", "args": ["${WHO} ${env:WHO} ${NOT_SET:-you} $WHO"]}}}
    assert read_mcp_servers(config)[0]["args"] == ["me me you $WHO"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{\n  "mcpServers": {,}}', "line 2, column 18"),
        (b"", "line 1, column 1"),
        (b'{"a": "\xe9"}', "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b" " * 2_000_000, "limit of 1 MB"),
        (b'{"servers": {}}', "must have the form"),
        (b'{"mcpServers": {"a": {}, "a": {}}}', "'a' appears twice"),
        (b'{"mcpServers": {"Notebook": {"command": "a"}}}', "reserved"),
        (b'{"mcpServers": {"a": "serve"}}', "server 'a' must have"),
        (b'{"mcpServers": {"a": {}}}', "server 'a': give a \"command\""),
        (b'{"mcpServers": {"a": {"type": "htp"}}}', "Unknown type 'htp'. Did you mean 'http'"),
        (b'{"mcpServers": {"a": {"url": "localhost"}}}', "starts with http"),
        (b'{"mcpServers": {"a": {"command": "a", "args": "-v"}}}', "must be a list"),
        (b'{"mcpServers": {"a": {"command": "a", "cwd": "b"}}}', "absolute paths"),
        (b'{"mcpServers": {"a": {"command": "a", "env": {"K": null}}}}', 'K in "env" must be a string'),
        (b'{"mcpServers": {"a": {"command": "a", "envFile": ".env"}}}', "is not read"),
        (b'{"mcpServers": {"a": {"command": "${input:key}"}}}', "Use an environment variable"),
        (b'{"mcpServers": {"a": {"command": "${NOT_SET}"}}}', "NOT_SET is not set"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mistakes_name_the_file_and_the_cause(workspace, content, message):
    Path("mcp.json").write_bytes(content)
    with pytest.raises(UsageError, match=f"^mcp.json: .*{message}"):
        read_mcp_servers("mcp.json")


def test_a_missing_file(workspace):
    with pytest.raises(UsageError, match="No such file"):
        read_mcp_servers("mcp.json")


VALUES = st.sampled_from([None, 1, "", "a", "http", "sse", URL, [], ["a"], [None], {}, {"a": "b"}, {"a": []}])


@given(st.dictionaries(st.sampled_from(["type", "command", "args", "env", "url", "headers"]), VALUES))
def test_any_settings_give_a_valid_entry_or_a_message(settings):
    try:
        servers = read_mcp_servers({"mcpServers": {"a": settings}})
    except UsageError as error:
        assert "server 'a'" in str(error)
    else:
        assert len(NewSessionRequest(cwd="/", mcp_servers=servers).mcp_servers) == 1
