from django import forms

from benchsite.projects.fields import patterns
from benchsite.projects.models import Membership, Project, Token
from benchsite.regressions.models import BenchmarkRule


class NewProjectForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Project
        fields = ["name", "slug", "default_branch", "public"]
        help_texts = {"slug": "For addresses and the collector.", "public": "Anyone may read it."}


class ProjectForm(forms.ModelForm):  # type: ignore[type-arg]
    tracked_branches = patterns(help_text="Other branches that raise alerts, one pattern to a line.")

    class Meta:
        model = Project
        fields = Project.SETTINGS
        labels = {"commit_url": "Commit link", "public_logs": "Publish logs and commands"}
        help_texts = {
            "public": "Anyone may read it, without logging in.",
            "public_logs": "Otherwise only members and tokens see them, since they can hold passwords.",
            "least_effect": "In percent. A smaller step raises no alert.",
        }


class RuleForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = BenchmarkRule
        fields = ["benchmark", "least_effect", "muted"]
        help_texts = {"muted": "Raise no alerts at all."}


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Membership.Role.choices)


class MemberForm(RoleForm):
    username = forms.CharField(max_length=150)
    create = forms.BooleanField(label="Create this user", required=False, help_text="Shows a password once.")
    field_order = ["username"]


class TokenForm(forms.ModelForm):  # type: ignore[type-arg]
    scope = forms.ChoiceField(choices=Token.Scope.choices, initial=Token.Scope.UPLOAD)
    days = forms.IntegerField(
        label="Days until it expires", min_value=1, required=False, help_text="Empty means never."
    )

    class Meta:
        model = Token
        fields = ["name", "scope"]
        help_texts = {"name": "What it is for, such as a machine's name."}


class TokenMakerForm(forms.Form):
    created_by = forms.CharField(max_length=150)
