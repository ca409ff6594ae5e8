from functools import cache
from importlib.metadata import version
from urllib.parse import quote

from django import template
from django.urls import reverse
from django.utils.html import format_html

from benchsite.projects.models import Project
from benchsite.regressions import wording
from benchsite.results.models import Commit

register = template.Library()

for wording_filter in (wording.number, wording.size, wording.levels, wording.headline, wording.commit_range):
    register.filter(wording_filter)


@register.simple_tag
@cache
def plotly_url() -> str:
    return reverse("plotly", args=[version("plotly")])


@register.simple_tag
def commit_link(project: Project, commit: Commit) -> str:
    if not project.commit_url:
        return format_html("<code>{}</code>", commit)
    address = project.commit_url.replace("{commit}", quote(commit.hash, safe=""))
    return format_html('<a href="{}"><code>{}</code></a>', address, commit)


@register.simple_tag
def failing_channels(project: Project) -> int:
    return project.channels.exclude(last_error="").count()
