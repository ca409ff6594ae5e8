"""Checking a server's certificate against the system's store, and explaining a failed check."""

import ssl

import truststore


def context() -> ssl.SSLContext:
    """Make one for each connection: truststore lets a context do one handshake at a time."""
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def problem(error: BaseException | None) -> str:
    """What went wrong with TLS, if that is what caused the error."""
    while error is not None:
        if isinstance(error, ssl.SSLCertVerificationError):
            return (
                f"the server's certificate is not trusted ({error.verify_message}). If a private certificate "
                "authority signed it, add that to the system's store on the site's host, or to SSL_CERT_FILE"
            )
        if isinstance(error, ssl.SSLError):
            return f"no TLS connection could be made ({error.reason})"
        error = error.__cause__ or error.__context__
    return ""
