"""An OpenID Connect provider on loopback, whose token endpoint checks the client and PKCE."""

import base64
import hashlib
import json
import secrets
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey

CLIENT, SECRET = "benchsite", "shared"


def new_key():
    return RSAKey.generate_key(parameters={"kid": "the-key"})


class Provider:
    def __init__(self, issuer):
        self.issuer, self._key, self._grants = issuer, new_key(), {}
        self.named_issuer, self.key_issuer, self.userinfo = issuer, None, (200, {})
        self._access_tokens = set()

    def authorize(self, address, claims, key=None):
        """What a browser does at the provider. Gives the address that it is sent back to."""
        assert address.startswith(f"{self.issuer}/authorize?")
        asked, now, code = dict(parse_qsl(urlsplit(address).query)), int(time.time()), secrets.token_hex()
        assert (asked["response_type"], "openid" in asked["scope"].split()) == ("code", True)
        usual = {
            "iss": self.issuer,
            "aud": asked["client_id"],
            "iat": now,
            "exp": now + 300,
            "nonce": asked["nonce"],
        }
        self._grants[code] = (
            asked,
            jwt.encode({"alg": "RS256", "kid": "the-key"}, usual | claims, key or self._key),
        )
        return f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"

    def document(self, path):
        endpoints = {"authorization_endpoint": "authorize", "token_endpoint": "token", "jwks_uri": "keys"}
        discovery = {name: f"{self.issuer}/{route}" for name, route in endpoints.items()}
        discovery |= {"issuer": self.named_issuer, "id_token_signing_alg_values_supported": ["RS256"]}
        discovery["userinfo_endpoint"] = f"{self.issuer}/userinfo"
        key = self._key.as_dict(private=False) | ({"issuer": self.key_issuer} if self.key_issuer else {})
        return {"/.well-known/openid-configuration": discovery, "/keys": {"keys": [key]}}[path]

    def describe_user(self, authorization):
        return self.userinfo if authorization.removeprefix("Bearer ") in self._access_tokens else (401, {})

    def exchange(self, authorization, form):
        if authorization != f"Basic {base64.b64encode(f'{CLIENT}:{SECRET}'.encode()).decode()}":
            return 401, {"error": "invalid_client"}
        asked, id_token = self._grants.pop(form["code"], ({}, None))
        challenge = base64.urlsafe_b64encode(hashlib.sha256(form["code_verifier"].encode()).digest()).decode()
        if (asked.get("code_challenge"), asked.get("redirect_uri")) != (
            challenge.rstrip("="),
            form["redirect_uri"],
        ):
            return 400, {"error": "invalid_grant"}
        self._access_tokens.add(access_token := secrets.token_hex())
        return 200, {"access_token": access_token, "token_type": "Bearer", "id_token": id_token}


@contextmanager
def running_provider():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if self.path == "/userinfo":
                self.answer(*provider.describe_user(self.headers["Authorization"]))
            else:
                self.answer(200, provider.document(self.path))

        def do_POST(self):
            form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
            self.answer(*provider.exchange(self.headers["Authorization"], form))

        def answer(self, status, body):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        provider = Provider(f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield provider
        finally:
            server.shutdown()
