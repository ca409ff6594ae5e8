"""The collector and the Python client, against a site whose certificate no public authority signed."""

import ipaddress
import ssl
import time
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from benchsite.client import ApiError, Client
from benchsite.runs import BranchDocument
from benchsite_collector import checkup
from benchsite_collector.config import Config
from benchsite_collector.delivery.sender import Sender
from benchsite_collector.errors import Exit
from benchsite_collector.terminal import Terminal


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for variable in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(variable, raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(time, "sleep", lambda seconds: pytest.fail("a refused certificate was tried again"))


def write_certificate(file, address="127.0.0.1"):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string(f"CN={file.stem}")
    names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))])
    builder = x509.CertificateBuilder(
        name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1)
    )
    certificate = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + private)
    return file


@pytest.fixture
def certificate(tmp_path, request):
    return write_certificate(tmp_path / "lab.pem", getattr(request, "param", "127.0.0.1"))


@pytest.fixture
def config(down_site, certificate, tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    down_site.socket = context.wrap_socket(down_site.socket, server_side=True)
    down_site.come_up()
    url = down_site.url.replace("http:", "https:")
    return Config(url=url, project="lab", token="secret", spool=str(tmp_path / "spool"))


@pytest.fixture
def in_system_store(certificate, monkeypatch):
    """As on a system whose store is not where OpenSSL was built to look, so truststore searches for it."""
    nowhere = ssl.get_default_verify_paths()._replace(cafile=None, capath=None)
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: nowhere)
    monkeypatch.setattr("truststore._openssl._CA_FILE_CANDIDATES", [str(certificate)])


def send(config):
    sender = Sender(config, Terminal())
    sender.keep(BranchDocument("main", "abc"))
    return sender.flush()


def client_error(config):
    """The stand-in answers no GET, so a connection that was trusted ends in a 501."""
    with Client(config.url, "lab") as client, pytest.raises(ApiError) as caught:
        client.run("any")
    return caught.value


def test_an_authority_in_the_systems_store_is_trusted(config, in_system_store):
    assert send(config) == Exit.OK
    assert client_error(config).status == 501


def test_an_authority_in_ssl_cert_file_is_trusted(config, certificate, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert send(config) == Exit.OK
    assert client_error(config).status == 501


def test_an_unknown_authority_is_explained_at_once_and_the_document_is_kept(config, down_site, capsys):
    assert send(config) == Exit.STILL_QUEUED
    assert down_site.requests == []
    (check,) = checkup.site_access(config)
    for message in (capsys.readouterr().err, str(client_error(config)), check.text):
        assert "its certificate is not trusted" in message
        assert "add that authority's certificate to the system's store" in message


def test_ssl_cert_file_replaces_the_systems_store(config, in_system_store, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(write_certificate(tmp_path / "other.pem")))
    assert "SSL_CERT_FILE is set, so only the authorities in" in str(client_error(config))


def test_an_ssl_cert_file_that_is_missing_is_named_and_loses_nothing(config, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    assert send(config) == Exit.STILL_QUEUED
    assert "absent.pem, which is not a readable file" in capsys.readouterr().err


@pytest.mark.parametrize("certificate", ["127.0.0.9"], indirect=True)
def test_a_trusted_certificate_of_another_host_is_refused(config, in_system_store):
    message = str(client_error(config))
    assert "not valid for '127.0.0.1'" in message
    assert "private authority" not in message
