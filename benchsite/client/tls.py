"""Which certificates a connection to the site trusts, and why one was refused."""

import os
import ssl
from contextlib import suppress

import certifi
import truststore

# OpenSSL's codes for a chain that ends in no trusted authority.
_UNKNOWN_AUTHORITY = (2, 18, 19, 20, 21)


def context() -> ssl.SSLContext:
    """Trusts what `SSL_CERT_FILE` or `SSL_CERT_DIR` names, or else the system's and public authorities."""
    if file := os.environ.get("SSL_CERT_FILE"):
        named = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # Nothing is trusted then, so a request fails with `refusal` as its reason, and its run is kept.
        with suppress(OSError):
            named.load_verify_locations(file)
        return named
    if folder := os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context(capath=folder)
    system = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # A small container may have no store of its own.
    system.load_verify_locations(certifi.where())
    return system


def refusal(error: BaseException | None) -> str:
    """What was wrong with the server's certificate, or nothing if `error` has another cause."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    if not error:
        return ""
    reason = f"its certificate is not trusted ({getattr(error, 'verify_message', error)})."
    return f"{reason} {_advice()}" if getattr(error, "verify_code", None) in _UNKNOWN_AUTHORITY else reason


def _advice() -> str:
    if (file := os.environ.get("SSL_CERT_FILE")) and not context().cert_store_stats()["x509"]:
        return f"SSL_CERT_FILE names {file}, which is not a readable file of PEM certificates."
    if variable := next(filter(os.environ.get, ("SSL_CERT_FILE", "SSL_CERT_DIR")), None):
        return f"{variable} is set, so only the authorities in {os.environ[variable]} are trusted."
    return (
        "If a private authority signed it, add that authority's certificate to the system's store, "
        "or name its file in SSL_CERT_FILE."
    )
