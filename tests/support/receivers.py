"""A mail server and a webhook on loopback, which keep what they are sent."""

import asyncio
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
def mail_server(port=None, tls=None):
    """`refusals` holds SMTP replies to give, one a message, before any is accepted.

    `recipient_refusals` holds replies by address. While `accepting` is clear, a message gets no reply.
    """
    server = SimpleNamespace(port=port or free_port(), messages=[], recipients=[], refusals=[])
    server.recipient_refusals, server.accepting, server.farewell = {}, threading.Event(), "221 Bye"
    server.accepting.set()

    class Handler:
        async def handle_RCPT(self, _server, _session, envelope, address, _options):  # noqa: N802
            if address not in server.recipient_refusals:
                envelope.rcpt_tos.append(address)
            return server.recipient_refusals.get(address, "250 OK")

        async def handle_QUIT(self, *_):  # noqa: N802
            return server.farewell

        async def handle_DATA(self, _server, _session, envelope):  # noqa: N802
            if server.refusals:
                return server.refusals.pop(0)
            server.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            server.recipients.append(envelope.rcpt_tos)
            while not server.accepting.is_set():
                await asyncio.sleep(0.01)
            return "250 queued"

    controller = Controller(
        Handler(), hostname="127.0.0.1", port=server.port, server_hostname="localhost", tls_context=tls
    )
    controller.start()
    try:
        yield server
    finally:
        controller.stop()


@contextmanager
def webhook_server(port=0, tls=None):
    """`refusals` holds (status, headers) or (status, headers, text) to answer with before any is accepted.

    `meanwhile` holds functions, one of which is called between taking a request and answering it.
    """
    hook = SimpleNamespace(messages=[], requests=[], refusals=[], meanwhile=[])

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            hook.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
            status, headers, *text = hook.refusals.pop(0) if hook.refusals else (200, {})
            content = "".join(text).encode()
            if status == 200:
                hook.messages.append(json.loads(body))
            if hook.meanwhile:
                hook.meanwhile.pop(0)()
            self.send_response(status)
            for name, value in (headers | {"Content-Length": str(len(content))}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", port), Handler) as server:
        hook.port = server.server_address[1]
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        hook.url = f"{'https' if tls else 'http'}://127.0.0.1:{hook.port}/services/SECRET-PATH"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hook
        finally:
            server.shutdown()
