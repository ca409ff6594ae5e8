"""Telling a pool of several CPU or GPU models from one machine whose card was swapped. No queries here.

The runs of a testbed fall into hardware groups, and a result is only ever compared within its group. One
machine is one group, so a swap shows as a step. In a pool each model is a group, together with any model that
it replaced.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

Hardware = Mapping[str, str]
_Model = frozenset[tuple[str, str]]

# Models that take turns seldom run this many times in a row.
_LONG_SPELL = 8
# A swap and its undoing are one return. On a single host, a second try is still no pool.
_RETURNS = 2
_RETURNS_ON_ONE_HOST = 3
# A model has left its pool when it has missed this many of its usual turns.
_MISSED_TURNS = 5


@dataclass(frozen=True)
class Pool:
    groups: dict[_Model, int]

    @property
    def size(self) -> int:
        return max(self.groups.values(), default=0) + 1

    @property
    def mixed(self) -> bool:
        return self.size > 1

    def group_of(self, hardware: Hardware) -> int | None:
        """The number of its group. None if no run had that hardware, or too little of it is known."""
        model = frozenset(hardware.items())
        if model in self.groups:
            return self.groups[model]
        possible = {group for known, group in self.groups.items() if model <= known or known <= model}
        return possible.pop() if len(possible) == 1 else None


def find(hardware: Sequence[Hardware], hosts: Sequence[str]) -> Pool:
    """Groups the models, given each run's hardware and host in trend order. An unknown host is blank."""
    recorded = [frozenset(one.items()) for one in hardware]
    completed = _completed(set(recorded))
    models = [completed[one] for one in recorded]
    groups = _groups(models, hosts) if _take_turns(models, hosts) else dict.fromkeys(models, 0)
    return Pool({one: groups[model] for one, model in completed.items()})


def _completed(recorded: set[_Model]) -> dict[_Model, _Model]:
    """Maps hardware that is only partly known to the one model that fits, if only one does."""
    fullest = [one for one in recorded if not any(one < other for other in recorded)]
    fits = {one: [full for full in fullest if one <= full] for one in recorded}
    return {one: models[0] if len(models) == 1 else one for one, models in fits.items()}


def _take_turns(models: Sequence[_Model], hosts: Sequence[str]) -> bool:
    spells = [len(list(spell)) for _, spell in groupby(models)]
    if len(spells) < 2:
        return False
    host_spells = len(list(groupby(filter(None, hosts))))
    returns = len(spells) - len(set(models))
    return (
        # One change of host is a machine that was replaced.
        host_spells > 2
        or returns >= (_RETURNS_ON_ONE_HOST if host_spells == 1 else _RETURNS)
        or max(spells) < _LONG_SPELL
    )


def _groups(models: Sequence[_Model], hosts: Sequence[str]) -> dict[_Model, int]:
    turns = defaultdict(list)
    for index, model in enumerate(models):
        turns[model].append(index)
    groups: dict[_Model, int] = {}
    newest: list[_Model] = []
    for model, (first, *_) in turns.items():
        # A model that is merely better recorded than another did not replace it.
        gone = [
            old for old in newest if not (old <= model or model <= old) and _left_at(first, turns[old], hosts)
        ]
        if gone:
            groups[model] = groups[max(gone, key=lambda old: turns[old][-1])]
            newest[groups[model]] = model
        else:
            groups[model] = len(newest)
            newest.append(model)
    return groups


def _left_at(arrival: int, turns: list[int], hosts: Sequence[str]) -> bool:
    """Whether the model that ran at `turns` left for good just when another arrived."""
    if turns[-1] > arrival:
        return False
    if hosts[arrival] and {hosts[turn] for turn in turns} == {hosts[arrival]}:
        return True
    patience = max(_LONG_SPELL, _MISSED_TURNS * (arrival - turns[0]) / len(turns))
    return arrival - turns[-1] <= patience <= len(hosts) - arrival
