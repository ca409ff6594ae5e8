"""Channel filters follow a merge."""

from typing import Literal

from benchsite.notifications.filters import matches
from benchsite.projects.models import Project


def follow_filters(
    project: Project, field: Literal["benchmarks", "devices"], old: str, new: str, *, keep: bool
) -> tuple[list[int], list[str]]:
    """The ids of the channels that named the old one exactly, and warnings about those with a pattern.

    `keep` says that the old name still means something, so the new one is added beside it.
    """
    followed, warnings = [], []
    for channel in project.channels.order_by("id"):
        patterns: list[str] = getattr(channel, field)
        if old in patterns:
            renamed = [*patterns, new] if keep else [new if one == old else one for one in patterns]
            project.channels.filter(id=channel.id).update(**{field: list(dict.fromkeys(renamed))})
            followed.append(channel.id)
        elif matches(patterns, old) and not matches(patterns, new):
            warnings.append(
                f"Channel {channel.id} has a pattern in `{field}` that matches {old} but not {new}."
            )
    return followed, warnings
