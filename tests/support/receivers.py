"""A mail server and a webhook on loopback, which keep what they are sent."""

import email
import email.policy
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller

from tests.support.services import free_port


@contextmanager
def mail_server(port=None):
    """`refusals` holds SMTP replies to give, one a message, before any is accepted."""
    server = SimpleNamespace(port=port or free_port(), messages=[], refusals=[])

    class Handler:
        async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
            if server.refusals:
                return server.refusals.pop(0)
            server.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    controller = Controller(Handler(), hostname="127.0.0.1", port=server.port, server_hostname="localhost")
    controller.start()
    try:
        yield server
    finally:
        controller.stop()


@contextmanager
def webhook_server(port=0):
    """`refusals` holds (status, headers) to answer with before any request is accepted.

    `meanwhile` holds functions, one of which is called between taking a request and answering it.
    """
    hook = SimpleNamespace(messages=[], requests=[], refusals=[], meanwhile=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            hook.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
            status, headers = hook.refusals.pop(0) if hook.refusals else (200, {})
            if status == 200:
                hook.messages.append(json.loads(body))
            if hook.meanwhile:
                hook.meanwhile.pop(0)()
            self.send_response(status)
            for name, value in (headers | {"Content-Length": "0"}).items():
                self.send_header(name, value)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        hook.port = server.server_address[1]
        hook.url = f"http://127.0.0.1:{hook.port}/services/SECRET-PATH"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hook
        finally:
            server.shutdown()
