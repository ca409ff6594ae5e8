"""Encrypting channels' credentials with the site's secret key, which is in no database or backup."""

from base64 import urlsafe_b64encode
from contextlib import suppress

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings


def encrypt(text: str) -> str:
    return text and _cipher(settings.SECRET_KEY).encrypt(text.encode()).decode()


def decrypt(stored: str) -> str:
    """The text, or an empty one if the site has no key that opens it."""
    return _opened(stored, [settings.SECRET_KEY]) or _opened(stored, _earlier_keys())


def with_current_key(stored: str) -> str:
    """Encrypts again what an earlier key encrypted. Anything else is returned as it is."""
    if _opened(stored, [settings.SECRET_KEY]):
        return stored
    return encrypt(decrypt(stored)) or stored


def _opened(stored: str, keys: list[str]) -> str:
    if stored and keys:
        with suppress(InvalidToken):
            return MultiFernet(map(_cipher, keys)).decrypt(stored.encode()).decode()
    return ""


def _earlier_keys() -> list[str]:
    keys = [str(key) for key in settings.SECRET_KEY_FALLBACKS]
    # The site used this one before BENCHSITE_SECRET_KEY was set, and a command run without it still does.
    with suppress(FileNotFoundError):
        keys.append((settings.DATA_DIR / "secret-key").read_text().strip())
    return keys


def _cipher(secret_key: str) -> Fernet:
    derivation = HKDF(SHA256(), length=32, salt=None, info=b"benchsite channel credentials")
    return Fernet(urlsafe_b64encode(derivation.derive(secret_key.encode())))
