"""Form fields for the lists that projects and channels hold."""

from typing import Any

from django import forms
from django.core.validators import MaxLengthValidator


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
