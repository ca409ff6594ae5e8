"""Run documents of an imaginary lab, in which commit n is a child of commit n - 1."""

import hashlib
import random
from datetime import UTC, datetime, timedelta

START = datetime.now(UTC).replace(microsecond=0) - timedelta(days=2)


def sha(name):
    return hashlib.sha256(f"commit {name}".encode()).hexdigest()[:40]


def minute(number):
    return (START + timedelta(minutes=number)).isoformat()


def noisy(level, *seed, noise=0.004):
    return level * (1 + noise * random.Random(str(seed)).gauss())


def commit(number, **changes):
    told = {
        "hash": sha(number),
        "parent": sha(number - 1),
        "time": minute(number),
        "subject": f"Change {number}",
    }
    return told | changes


def result(name, value, unit="us"):
    """None is a failure, and a dict is taken as it is."""
    if isinstance(value, dict):
        return {"benchmark": name, **value}
    if value is None:
        return {"benchmark": name, "status": "failed", "message": "wrong sum"}
    return {"benchmark": name, "unit": unit, "value": value}


def run(number, values, *, machine="lab-1", model="B580", version="1.0", at=None, **changes):
    """`at` is the minute that it ran, by default just after its commit."""
    at = number + 0.5 if at is None else at
    return {
        "id": f"{machine}-{number}" if at == number + 0.5 else f"{machine}-{number}-at-{at}",
        "started_at": minute(at),
        "machine": {"name": machine},
        "device": {"id": "gpu0", "model": model},
        "driver": {"name": "acme", "version": version},
        "commit": commit(number),
        "results": [result(name, value) for name, value in values.items()],
    } | changes


def paired_runs(numbers, old, new, *, pairs=12, noise=0.004, at=2000, key=None, **changes):
    """The base's run and the head's of a paired comparison. A level of None is a failure."""
    key, documents = key or f"ab-{at}", []
    for side, number, levels in zip(("base", "head"), numbers, (old, new), strict=True):
        values = {
            name: level
            and {
                "unit": "us",
                "samples": [noisy(level, name, side, at, n, noise=noise) for n in range(pairs)],
            }
            for name, level in levels.items()
        }
        documents.append(run(number, values, at=at, purpose="experiment", **changes))
        documents[-1]["id"] = f"{key}-{side}"
    order = [bool(n % 2) for n in range(pairs)]
    documents[1]["pairing"] = {"id": key, "base": documents[0]["id"], "head_first": order, "rows": len(new)}
    return documents


def history(count, level=lambda n: 10, names=("launch",), setup=lambda n: {}, start=0, **common):
    """Noisy runs of commits `start` to `count - 1`. `setup(n)` gives further arguments for `run`."""
    machine = common.get("machine", "lab-1")
    return [
        run(n, {name: level(n) and noisy(level(n), name, n, machine) for name in names}, **common | setup(n))
        for n in range(start, count)
    ]


def step(at, to=13, until=10**9):
    return lambda n: to if at <= n < until else 10
