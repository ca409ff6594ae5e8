from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib import messages
from django.core.validators import MaxLengthValidator
from django.http import HttpRequest
from django.utils.text import capfirst


class LinesField(forms.Field):
    """A list, typed one item to a line."""

    def __init__(self, item: forms.Field, **options: Any) -> None:
        options.setdefault("required", False)
        limit = MaxLengthValidator(100, "Give at most 100 lines.")
        super().__init__(validators=[limit], widget=forms.Textarea({"rows": 2}), **options)
        self._item = item

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(value) if isinstance(value, list) else value

    def to_python(self, value: Any) -> list[Any]:
        return [self._item.clean(line) for line in (value or "").splitlines() if line.strip()]


def patterns(**options: Any) -> LinesField:
    return LinesField(forms.CharField(max_length=200), **options)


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
