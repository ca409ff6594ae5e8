import gzip
import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.git import Clone, isolate_git


@dataclass
class Request:
    path: str
    authorization: str
    document: dict


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        document = json.loads(gzip.decompress(body) if self.headers["Content-Encoding"] else body)
        self.server.requests.append(Request(self.path, self.headers["Authorization"], document))
        receipt = document | {"page": f"{self.server.url}/runs/{document.get('id')}/"}
        reply = self.server.replies.pop(0) if self.server.replies else (201, receipt)
        if reply == "hang up":
            return
        status, body, *headers = reply
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(data))]:
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class StandInSite(ThreadingHTTPServer):
    """Gives the `replies` in turn, each (status, body, *headers), and then accepts everything."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests, self.replies, self.is_up = [], [], False

    def come_up(self):
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        self.is_up = True

    @property
    def run_ids(self):
        return [request.document["id"] for request in self.requests if request.path.endswith("/runs/")]


@pytest.fixture
def down_site():
    """Holds its port, but refuses connections until `come_up`."""
    with StandInSite() as server:
        yield server
        if server.is_up:
            server.shutdown()


@pytest.fixture
def site(down_site):
    down_site.come_up()
    return down_site


@pytest.fixture
def clone(tmp_path, monkeypatch):
    """A repository with no commits yet."""
    isolate_git(tmp_path, monkeypatch)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return Clone.new(tmp_path / "the clone")
