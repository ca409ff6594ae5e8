from typing import Any

from django import forms
from django.core.validators import URLValidator

from benchsite.regressions.triage import SETTABLE_STATES


class TriageForm(forms.Form):
    state = forms.ChoiceField(choices=[(state.value, state.value) for state in SETTABLE_STATES])
    assignee = forms.CharField(max_length=150, required=False)
    bug_url = forms.CharField(
        label="Bug link", max_length=500, required=False, validators=[URLValidator(["http", "https"])]
    )
    note = forms.CharField(max_length=10_000, required=False, widget=forms.Textarea({"rows": 3}))


class BulkTriageForm(forms.Form):
    state = TriageForm.base_fields["state"]
    ids = forms.TypedMultipleChoiceField(coerce=int, error_messages={"required": "Tick at least one alert."})

    def __init__(self, data: Any, alert_ids: list[int]) -> None:
        super().__init__(data)
        ids = self.fields["ids"]
        assert isinstance(ids, forms.ChoiceField)
        ids.choices = [(alert_id, alert_id) for alert_id in alert_ids]


class ValidityForm(forms.Form):
    invalid = forms.BooleanField(required=False)
    reason = forms.CharField(max_length=500, required=False)
