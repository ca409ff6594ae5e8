"""Telling a card's vendor from the name of its model."""

import re

_AMD = re.compile(r"\b(AMD|Radeon|Instinct|gfx\d+)", re.IGNORECASE)


def is_amd(model: str) -> bool:
    return bool(_AMD.search(model))
