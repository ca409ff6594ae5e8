import hashlib

import msgspec

from benchsite import runs
from benchsite.runs.document import as_strings


def fingerprint(content: object) -> str:
    """Stored in the database to find equal content again, so this may never change."""
    return hashlib.blake2b(msgspec.json.encode(content, order="sorted"), digest_size=16).hexdigest()


def label_of(result: runs.Result) -> str:
    params = " ".join(f"{name}={value}" for name, value in as_strings(result.params).items())
    return " ".join(filter(None, [result.benchmark, params, result.metric and f"({result.metric})"]))
