from typing import Any

from django.apps import AppConfig


class Renames(AppConfig):
    name = "benchsite.renames"

    def ready(self) -> None:
        from benchsite.results.suites import series_moved

        series_moved.connect(_follow)


def _follow(**arguments: Any) -> None:
    # Imported late, so that no command pays at its start for loading the analysis.
    from benchsite.renames import suites

    suites.follow(arguments["project_id"], arguments["moves"])
