"""Writing the whole site, as it is at one moment, while it runs."""

import json
from collections.abc import Iterator, Sequence
from typing import IO, Any

from django.db.models import Model
from django.utils import timezone

from benchsite.operations import archive, tables
from benchsite.storage import schema

# A row may hold 800 kB of samples.
_ROWS_AT_ONCE = 200


def write(file: IO[bytes]) -> archive.Manifest:
    with schema.locked(shared=True), tables.snapshot():
        if not (migrations := schema.applied()):
            raise archive.BackupError("there is no site here to back up; check the BENCHSITE_* variables")
        schema.require_known(migrations, "the database")
        writer, manifest = (
            archive.Writer(file),
            archive.Manifest(archive.FORMAT, timezone.now(), sorted(migrations), {}),
        )
        for name, model in sorted(tables.models_after(migrations).items()):
            if name not in tables.TRANSIENT:
                columns = [field.attname for field in tables.fields_of(model)]
                manifest.tables[name] = archive.Table(columns, last_id=tables.last_id(model))
                writer.add(name, manifest.tables[name], _rows(model, columns))
        writer.finish(manifest)
    return manifest


def _rows(model: type[Model], columns: list[str]) -> Iterator[Sequence[Any]]:
    as_text = [at for at, field in enumerate(tables.fields_of(model)) if tables.is_json(field)]
    for stored in model._base_manager.order_by().values_list(*columns).iterator(_ROWS_AT_ONCE):
        row = list(stored)
        for at in as_text:
            row[at] = None if row[at] is None else json.dumps(row[at])
        yield row
