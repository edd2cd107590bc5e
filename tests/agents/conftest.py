import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from acp_notebook.agents.registry import refresh


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        status, headers, body = self.server.pages.get(self.path, (404, {}, b""))
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *args):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.requests = {}, []

    def serve(self, name, body=b"", status=200, headers=None):
        self.pages[f"/{name}"] = (status, headers or {}, body)
        return f"http://127.0.0.1:{self.server_port}/{name}"

    def publish(self, *agents):
        """Serve a registry of these entries, and refresh from it."""
        return refresh(self.serve("registry.json", json.dumps({"version": "1.0.0", "agents": agents}).encode()))


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Server() as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()
