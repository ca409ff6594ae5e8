"""Making subscriptions, owners, channels and rules follow the series that move to another suite.

People go on hearing of every benchmark that they heard of. Whatever else cannot follow leaves a notice.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from benchsite.contract.thresholds import Rule, Thresholds
from benchsite.notifications.filters import matches
from benchsite.notifications.models import Channel, Subscription, SuiteFollower, SuiteOwner
from benchsite.notifications.people import subscriptions
from benchsite.projects.models import Project
from benchsite.regressions.models import BenchmarkRule
from benchsite.renames.departures import Departure, departures
from benchsite.results.models import Series
from benchsite.results.pending import request_analysis
from benchsite.results.suites import Move
from benchsite.storage import bulk


def follow(project_id: int, moves: Sequence[Move]) -> None:
    """Receives `series_moved`, in the transaction that moved them."""
    project = Project.objects.get(id=project_id)
    subscribed = Subscription.objects.filter(channel__project=project).exclude(suite="")
    owned = project.suite_owners.select_related("user")
    channels, rules = project.channels.exclude(suites=[]), project.rules.exclude(suite="")
    if not any(rows.exists() for rows in (subscribed, owned, channels, rules)):
        return
    project.lock()
    left, before = departures(project_id, moves), _thresholds(project)
    # Each loop reads its rows first, so what follows one suite is not carried on by the next one's move.
    for subscription in subscribed.filter(suite__in=bulk.among(left)).order_by("id"):
        _follow_subscription(subscription, left[subscription.suite])
    for owner in owned.filter(suite__in=bulk.among(left)).order_by("id"):
        _follow_owner(project, owner, left[owner.suite])
    for channel in channels.order_by("id"):
        _follow_channel(project, channel, left)
    for rule in rules.filter(suite__in=bulk.among(left)).order_by("id"):
        _follow_rule(project, rule, left[rule.suite])
    for follower in [*subscribed.exclude(kept=[]), *owned.exclude(kept=[])]:
        _forget_returned(project, follower)
    _judge_again(project, moves, before)


def _follow_subscription(subscription: Subscription, departure: Departure) -> None:
    successors, strays = [], []
    for new, moves in departure.to.items():
        own = [one for one in moves if matches([subscription.benchmark or "*"], one.benchmark)]
        if not (own or departure.is_joined_to(new)):
            continue
        if departure.continues_in(new) or (new and subscriptions.alike(subscription, suite=new).exists()):
            successors.append(subscriptions.copy(subscription, suite=new))
        else:
            strays += own
    _settle(subscription, departure, bool(successors), strays)


def _follow_owner(project: Project, owner: SuiteOwner, departure: Departure) -> None:
    strays = []
    for new, moves in departure.to.items():
        if departure.continues_in(new):
            terms = {"user": owner.user, "since": owner.since}
            project.suite_owners.get_or_create(suite=new, defaults=terms)
        if successor := project.suite_owners.filter(suite=new, user=owner.user).first():
            successor.keep(owner.kept)
        else:
            strays += moves
            _notice(project, moves, f"{owner.user.username} is no longer assigned the alerts, but is told")
    _settle(owner, departure, True, strays)


def _settle(follower: SuiteFollower, departure: Departure, followed: bool, strays: list[Move]) -> None:
    """Has it go on covering the benchmarks that it did not follow, or removes it if it has no use left."""
    if strays:
        follower.keep(one.benchmark for one in strays)
    elif followed and departure.emptied:
        follower.delete()


def _forget_returned(project: Project, follower: SuiteFollower) -> None:
    series = Series.objects.filter(testbed__project=project, benchmark__in=bulk.among(follower.kept))
    outside = series.filter(archived=False).exclude(suite=follower.suite)
    follower.kept = sorted(outside.values_list("benchmark", flat=True).distinct())
    follower.save(update_fields=["kept"])


def _follow_channel(project: Project, channel: Channel, left: Mapping[str, Departure]) -> None:
    patterns: list[str] = list(channel.suites)
    for old, departure in left.items():
        if not matches(channel.suites, old):
            continue
        for new, moves in departure.to.items():
            if matches(patterns, new):
                continue
            if departure.continues_in(new):
                patterns.append(new)
            elif lost := [one for one in moves if _passes(channel, one)]:
                _notice(project, lost, f"Channel {channel.id} no longer gets the alerts")
        others = [one for one in patterns if one != old]
        if departure.emptied and others and all(matches(others, new) for new in departure.to):
            patterns = others
    project.channels.filter(id=channel.id).update(suites=patterns)


def _passes(channel: Channel, move: Move) -> bool:
    return matches(channel.benchmarks, move.benchmark) and matches(channel.metrics, move.metric)


def _follow_rule(project: Project, rule: BenchmarkRule, departure: Departure) -> None:
    """A rule follows only a rename, so that it reaches no other benchmark and one can be moved out of it."""
    alike = project.rules.filter(benchmark=rule.benchmark, metric=rule.metric).exclude(suite="")
    terms = {"muted": rule.muted, "least_effect": rule.least_effect}
    for new, moves in departure.to.items():
        if departure.is_renamed_to(new) and not alike.filter(suite=new).exists():
            project.rules.create(suite=new, benchmark=rule.benchmark, metric=rule.metric, **terms)
            if rule.muted:
                _notice(project, moves, f"The suite {new} is muted as far as {rule.suite} was")
    if departure.emptied and all(alike.filter(suite=new, **terms).exists() for new in departure.to):
        rule.delete()


def _thresholds(project: Project) -> Thresholds:
    """The rules without the grouping patterns, which would overrule the suite that a series had before."""
    rules = [Rule(*row) for row in project.rules.values_list(*Rule.__struct_fields__)]
    return Thresholds(project.least_effect, rules)


def _judge_again(project: Project, moves: Sequence[Move], before: Thresholds) -> None:
    """Points out the series whose threshold has changed, and has their history analysed."""
    after, changed = _thresholds(project), defaultdict(list)
    for move in moves:
        now = after.threshold(move.benchmark, move.new, move.metric)
        if now != before.threshold(move.benchmark, move.old, move.metric):
            changed[move.old, move.new, now.muted].append(move)
    for (*_, muted), own in changed.items():
        _notice(project, own, "A rule mutes the alerts there" if muted else "Other rules now apply")
    if testbeds := {move.testbed_id for own in changed.values() for move in own}:
        request_analysis(project.runs.filter(testbed__in=bulk.among(testbeds)))


def _notice(project: Project, moves: Sequence[Move], consequence: str) -> None:
    """Tells the maintainers. The moves must all be between the same two suites."""
    first, *others = sorted({move.benchmark for move in moves})
    more = f" and {len(others)} more" if others else ""
    old, new = (f"the suite {name}" if name else "no suite" for name in (moves[0].old, moves[0].new))
    text = f"{first}{more} moved from {old} to {new}. {consequence}."
    project.suite_notices.get_or_create(text=text)
