from django import forms

from benchsite.contract.queries import LARGEST_ID
from benchsite.lab.models import Investigation
from benchsite.lab.requests import FULL_HASH, NOT_A_FULL_HASH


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
