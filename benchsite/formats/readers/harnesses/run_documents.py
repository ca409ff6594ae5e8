"""benchsite's own run documents: one, or a list as `run --output` and `convert` write."""

import json

from benchsite.formats.parsing.context import FormatError
from benchsite.formats.parsing.shapes import first_has_keys, has_keys
from benchsite.runs import DocumentError, RunDocument, decode

NAME = "benchsite"


def recognises(data: object) -> bool:
    return any(
        has_keys(data, "results", key) or first_has_keys(data, "results", key)
        for key in ("schema", "started_at", "machine")
    )


def read(data: object, line: int) -> list[RunDocument]:
    """Through the site's own decoder, so that what passes here passes there."""
    encoded = json.dumps(data, ensure_ascii=False).encode()
    try:
        return (
            decode(encoded, list[RunDocument]) if isinstance(data, list) else [decode(encoded, RunDocument)]
        )
    except DocumentError as error:
        raise FormatError(f"not a valid run document: {error}", line) from None
