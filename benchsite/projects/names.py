"""How people are named to outsiders. A username, a token's name or an assignee can be an email address."""

import re

from msgspec import Struct

from benchsite.contract import alerts, charts, lab, results

_DOMAIN = re.compile(r"(?<=[\w.+-])@[\w.@+-]*\.[^\W\d][\w-]+")
# The fields of replies that may say who did something.
_NAMING = {
    alerts.Alert: ("assignee",),
    alerts.LogEntry: ("actor",),
    charts.TimelineNote: ("author",),
    lab.Investigation: ("requested_by", "conclusion"),
    lab.Job: ("reason", "message"),
    results.Note: ("author",),
}


def public_name(name: str) -> str:
    """The name without the domain of any address in it, so `kim@example.com` gives `kim@…`."""
    return _DOMAIN.sub("@…", name)


def shorten_names(reply: object) -> None:
    """Puts public names in place of the whole ones, at any depth of a reply."""
    if isinstance(reply, list):
        for part in reply if reply and isinstance(reply[0], Struct) else ():
            shorten_names(part)
    elif isinstance(reply, Struct):
        for name in (name for shape, names in _NAMING.items() if isinstance(reply, shape) for name in names):
            setattr(reply, name, public_name(getattr(reply, name)))
        if isinstance(reply, alerts.LogEntry) and "assignee" in reply.detail:
            reply.detail["assignee"] = public_name(str(reply.detail["assignee"]))
        for name in reply.__struct_fields__:
            if isinstance(part := getattr(reply, name), list | Struct):
                shorten_names(part)
