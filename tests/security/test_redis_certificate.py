"""The site's own Celery app against a real Redis that speaks TLS."""

import subprocess
import sys

import pytest

from tests.support import needs
from tests.support.services import Redis
from tests.support.site import Site

CONNECT = """
from benchsite.config.celery import app
app.connection_for_write().ensure_connection(max_retries=0)
"""


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    """Its certificate is for 127.0.0.1 alone, and signed by itself."""
    certificate, key = (tmp_path_factory.mktemp("tls") / name for name in ("redis.pem", "redis.key"))
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
    command = [needs.program("openssl", "openssl"), *request.split(), "-out", certificate, "-keyout", key]
    subprocess.run(command, check=True, capture_output=True)
    with Redis(certificate, key) as server:
        server.certificate = str(certificate)
        yield server


def connect(tmp_path, url, **variables):
    env = Site(tmp_path, new=True, BENCHSITE_REDIS_URL=url, **variables).env
    return subprocess.run([sys.executable, "-c", CONNECT], env=env, capture_output=True, text=True)


def test_an_unknown_certificate_is_refused(redis, tmp_path):
    assert "certificate verify failed" in connect(tmp_path, redis.url).stderr


def test_a_trusted_certificate_for_another_name_is_refused(redis, tmp_path):
    url = redis.url.replace("127.0.0.1", "localhost")
    assert "Hostname mismatch" in connect(tmp_path, url, SSL_CERT_FILE=redis.certificate).stderr
    assert "Hostname mismatch" in connect(tmp_path, f"{url}?ssl_ca_certs={redis.certificate}").stderr


def test_a_certificate_is_trusted_through_the_system_or_the_url(redis, tmp_path):
    assert connect(tmp_path, redis.url, SSL_CERT_FILE=redis.certificate).returncode == 0
    assert connect(tmp_path, f"{redis.url}?ssl_ca_certs={redis.certificate}").returncode == 0
