from django import template

from benchsite.projects.names import public_name

register = template.Library()


@register.filter
def named_for(text: str, member: bool) -> str:
    """A text that names people, as a member or an outsider may read it."""
    return text if member else public_name(text)
