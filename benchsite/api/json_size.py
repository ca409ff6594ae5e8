"""Refusing JSON that is small as text and huge as objects, before any is made: `[],` takes 64 bytes."""

import numpy as np

from benchsite.runs import DocumentError, limits

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{},:'))


def require_modest(body: bytes) -> None:
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_STRUCTURE), np.uint8)
    # A closing quote counts as outside its string, and is no bracket or comma.
    outside = marks[~np.logical_xor.accumulate(marks == ord('"'))].tobytes()
    brackets = outside.translate(bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff"), b'",:')
    opened = brackets.count(1)
    if max(opened, len(brackets) - opened) > limits.JSON_CONTAINERS:
        raise DocumentError(f"the body has more than {limits.JSON_CONTAINERS:,} lists and objects")
    if outside.count(b":") > limits.JSON_FIELDS:
        raise DocumentError(f"the body has more than {limits.JSON_FIELDS:,} fields, params included")
    if opened + outside.count(b",") > limits.JSON_VALUES:
        raise DocumentError(f"the body has more than {limits.JSON_VALUES:,} values, samples included")
    if np.cumsum(np.frombuffer(brackets, np.int8)).max(initial=0) > limits.JSON_DEPTH:
        raise DocumentError(f"the body is nested more than {limits.JSON_DEPTH} deep")
