"""What maintainers say about alerts, runs and series."""

from typing import Any

from django import forms

from benchsite.contract.queries import LARGEST_ID, MOST_PER_PAGE
from benchsite.lab.models import Investigation
from benchsite.lab.requests import FULL_HASH, NOT_A_FULL_HASH
from benchsite.regressions.alerts.triage import SETTABLE_STATES
from benchsite.regressions.models import Alert
from benchsite.results.models import Note, Series

_STATES = [(state.value, state.value) for state in SETTABLE_STATES]


class TriageForm(forms.ModelForm):  # type: ignore[type-arg]
    state = forms.ChoiceField(choices=_STATES)

    class Meta:
        model = Alert
        fields = ["state", "assignee", "bug_url", "note"]
        labels = {"bug_url": "Bug link"}
        widgets = {"note": forms.Textarea({"rows": 3})}


class _Ids(forms.Field):
    widget = forms.MultipleHiddenInput

    def to_python(self, value: Any) -> list[int]:
        if len(value) > MOST_PER_PAGE:
            raise forms.ValidationError(f"Tick at most {MOST_PER_PAGE} alerts.")
        one = forms.IntegerField(min_value=1, max_value=LARGEST_ID)
        return [one.clean(text) for text in value]


class BulkTriageForm(forms.Form):
    ids = _Ids(error_messages={"required": "Tick at least one alert."})
    state = forms.ChoiceField(choices=_STATES, required=False)
    assignee = forms.CharField(max_length=150, required=False)

    def edits(self) -> dict[str, str]:
        """Without a state it is an assignment, in which no name means nobody."""
        fields = {name: text for name in ("state", "assignee") if (text := self.cleaned_data[name])}
        return fields or {"assignee": ""}


class ValidityForm(forms.Form):
    invalid = forms.BooleanField(required=False)
    reason = forms.CharField(max_length=500, required=False)


class NoteForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Note
        fields = ["text", "everywhere"]
        error_messages = {"text": {"required": "A note needs some text."}}


class CorrectionForm(forms.Form):
    better = forms.ChoiceField(choices=Series.Better.choices, required=False)
    archived = forms.NullBooleanField()


class InvestigationForm(forms.Form):
    kind = forms.ChoiceField(choices=Investigation.Kind.choices)


class MeasureForm(forms.Form):
    revision = forms.RegexField(
        FULL_HASH,
        label="Commit",
        strip=True,
        error_messages={"invalid": f"{NOT_A_FULL_HASH.capitalize()}."},
        help_text="Its full hash. The lab's machines will run its code, so read it first.",
    )
    pull_request = forms.IntegerField(
        min_value=1, max_value=LARGEST_ID, required=False, help_text="Its number, if the commit is of one."
    )
    branch = forms.CharField(
        max_length=200,
        required=False,
        help_text="Its own, or a pull request's target. Empty means the default.",
    )
