"""The forms for rules and for suite patterns."""

from django import forms

from benchsite.regressions.models import BenchmarkRule
from benchsite.results.models import SuitePattern
from benchsite.web.forms.edits import AddForm

_SUITE = forms.TextInput({"list": "suites", "autocomplete": "off"})


class RuleForm(AddForm, forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = BenchmarkRule
        fields = ["suite", "benchmark", "metric", "least_effect", "muted"]
        help_texts = {"muted": "Raise no alerts at all."}
        widgets = {"suite": _SUITE, "metric": forms.TextInput({"list": "metrics", "autocomplete": "off"})}


class SuitePatternForm(AddForm, forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = SuitePattern
        fields = ["benchmark", "suite"]
        help_texts = {"benchmark": "A name, or a pattern with * and ?."}
        widgets = {"suite": _SUITE}
