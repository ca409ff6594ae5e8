"""What to do when this machine lacks something that a test needs."""

import os
import shutil

import pytest


def lacking(reason):
    """Skip the test, except in CI, where everything must have been installed."""
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"CI must provide this: {reason}", pytrace=False)
    pytest.skip(reason)


def program(name, package, path=None):
    return shutil.which(name, path=path) or lacking(f"{name} is not installed (Debian package {package})")
