"""Serving a stand-in for another service's JSON API on a local port."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def served(service, root):
    """Gives the service its `url`. Its `answer` returns a status, a body and headers."""

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            status, reply, headers = service.answer(self.command, self.path, self.headers, body)
            if status == 201 and service.drop_next_receipt:
                service.drop_next_receipt = False
                return
            content = json.dumps(reply).encode()
            self.send_response(status)
            for name, value in (service.headers | headers | {"Content-Length": len(content)}).items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PATCH = do_PUT = handle_any  # noqa: N815

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        service.url = f"http://127.0.0.1:{server.server_port}{root}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield service
        finally:
            server.shutdown()
