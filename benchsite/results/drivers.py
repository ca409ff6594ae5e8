"""Recognising a driver under another name."""

import re
from collections.abc import Iterable

from benchsite.projects.models import Project
from benchsite.results.models import Testbed

_TRADEMARK = re.compile(r"\((?:r|tm|c)\)|[®™©]")
_WORD = re.compile(r"[\w+#.]+")
# Vendors add and drop these between releases. Any other word may tell two drivers of one device apart.
_BRANDING = {"applications", "cpu", "driver", "for", "hd", "platform", "runtime", "uhd"}
_SYNONYMS = {"gpu": "graphics"}


def formerly(project: Project, name: str, testbeds: Iterable[Testbed]) -> Testbed | None:
    """The first testbed whose driver was merged with this one, or differs from it only in branding."""
    aliases = {_essence(old): _essence(new) for old, new in project.driver_aliases.values_list("old", "new")}

    def meaning(driver: str) -> tuple[str, ...]:
        return aliases.get(words := _essence(driver), words)

    return next((one for one in testbeds if meaning(one.driver) == meaning(name)), None)


def _essence(name: str) -> tuple[str, ...]:
    words = [_SYNONYMS.get(word, word) for word in _WORD.findall(_TRADEMARK.sub(" ", name.casefold()))]
    essential = tuple(word for word in words if word not in _BRANDING)
    # In a short name such as "acme runtime" every word counts.
    return essential if len(essential) > 1 else (name.casefold(),)
