"""How a person is named where anyone may read it. A username or an assignee can be an email address."""

import re

_DOMAIN = re.compile(r"(?<=[\w.+-])@[\w.@+-]+")


def public_name(name: str) -> str:
    """The name without the domain of any address in it, so `kim@example.com` gives `kim@…`."""
    return _DOMAIN.sub("@…", name)
