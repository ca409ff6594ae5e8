"""The forms of the pages, and showing what is wrong with one."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.utils.text import capfirst

from benchsite.errors import InputError


@contextmanager
def refusals_on(form: forms.BaseForm) -> Iterator[None]:
    """Shows beside its field what a function that the API shares has refused."""
    try:
        yield
    except InputError as error:
        form.add_error(error.field if error.field in form.fields else None, capfirst(f"{error.cause}.") or "")


def report_errors(request: HttpRequest, form: forms.BaseForm) -> None:
    """For a form that is too small to be shown again."""
    for errors in form.errors.values():
        messages.error(request, str(errors[0]))
