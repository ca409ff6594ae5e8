"""What maintainers say about alerts, runs and series."""

from typing import Any

from django import forms
from django.core.validators import URLValidator

from benchsite.contract.queries import LARGEST_ID, MOST_PER_PAGE
from benchsite.regressions.triage import SETTABLE_STATES
from benchsite.results.models import Series

_STATES = [(state.value, state.value) for state in SETTABLE_STATES]


class TriageForm(forms.Form):
    state = forms.ChoiceField(choices=_STATES)
    assignee = forms.CharField(max_length=150, required=False)
    bug_url = forms.CharField(
        label="Bug link", max_length=500, required=False, validators=[URLValidator(["http", "https"])]
    )
    note = forms.CharField(max_length=10_000, required=False, widget=forms.Textarea({"rows": 3}))


class _Ids(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[int]:
        one = forms.IntegerField(min_value=1, max_value=LARGEST_ID)
        return [one.clean(text) for text in value[:MOST_PER_PAGE]]


class BulkTriageForm(forms.Form):
    ids = _Ids(error_messages={"required": "Tick at least one alert."})
    state = forms.ChoiceField(choices=_STATES, required=False)
    assignee = forms.CharField(max_length=150, required=False)

    def edits(self) -> dict[str, str]:
        """Without a state it is an assignment, in which no name means nobody."""
        said = {name: text for name in ("state", "assignee") if (text := self.cleaned_data[name])}
        return said or {"assignee": ""}


class ValidityForm(forms.Form):
    invalid = forms.BooleanField(required=False)
    reason = forms.CharField(max_length=500, required=False)


class NoteForm(forms.Form):
    text = forms.CharField(max_length=500, error_messages={"required": "A note needs some text."})
    everywhere = forms.BooleanField(required=False)


class CorrectionForm(forms.Form):
    better = forms.ChoiceField(choices=Series.Better.choices, required=False)
    archived = forms.NullBooleanField()
