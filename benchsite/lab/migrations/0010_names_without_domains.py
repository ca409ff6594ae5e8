"""Takes the domain off the usernames that are email addresses, wherever a record says who did something."""

import re

from django.db import migrations
from django.db.models import Q

_DOMAIN = re.compile(r"(?<=[\w.+-])@[\w.@+-]+")
_ASKED_FOR = Q(reason__startswith="Asked for by ") | Q(reason__startswith="Comparison of two drivers, for ")
_TEXTS = [
    ("regressions.AlertEvent", "actor", Q()),
    ("results.Note", "author", Q()),
    ("lab.Investigation", "requested_by", Q()),
    ("lab.Investigation", "conclusion", Q(state="cancelled")),
    ("lab.Job", "reason", _ASKED_FOR),
    ("lab.Job", "message", Q(state="cancelled")),
]


def shorten(apps, _schema_editor):
    for model, field, names_someone in _TEXTS:
        rows = apps.get_model(model).objects.filter(names_someone, **{f"{field}__contains": "@"})
        for text in set(rows.values_list(field, flat=True)):
            rows.filter(**{field: text}).update(**{field: _DOMAIN.sub("@…", text)})
    events = apps.get_model("regressions.AlertEvent").objects
    for event in list(events.filter(detail__has_key="assignee")):
        event.detail["assignee"] = _DOMAIN.sub("@…", event.detail["assignee"])
        event.save(update_fields=["detail"])


class Migration(migrations.Migration):
    dependencies = [
        ("lab", "0009_bisecting_inside"),
        ("regressions", "0016_bug_links_without_a_dot"),
        ("results", "0015_unconstrained_texts"),
    ]

    operations = [migrations.RunPython(shorten, migrations.RunPython.noop)]
