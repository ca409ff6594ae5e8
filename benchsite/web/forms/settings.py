from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.core.validators import MaxValueValidator

from benchsite.notifications.models import OWNER_AND_NAME, Channel
from benchsite.projects.models import PERCENT, Membership, Project, Token
from benchsite.regressions.models import BenchmarkRule, Kind
from benchsite.web.forms.fields import LinesField, patterns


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


class ChannelForm(forms.Form):
    name = forms.CharField(max_length=100, required=False)
    to = LinesField(forms.EmailField(), label="Addresses", required=True, help_text="One to a line.")
    url = forms.CharField(
        label="Webhook address", max_length=2000, widget=forms.PasswordInput({"autocomplete": "off"})
    )
    kinds = forms.MultipleChoiceField(
        choices=Kind.choices,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With none ticked, all but improvements.",
    )
    benchmarks = patterns(help_text="Patterns with * and ?, one to a line. Empty means all.")
    devices = patterns(help_text="Patterns for a device's id, model or machine.")
    least_percent = forms.FloatField(label="Least size", validators=PERCENT, help_text="In percent.")
    digest = forms.BooleanField(required=False, help_text="One summary a day, instead of each alert.")
    digest_hour = forms.IntegerField(min_value=0, validators=[MaxValueValidator(23)], help_text="UTC.")

    def __init__(self, data: Any, channel: Channel) -> None:
        super().__init__(
            data, initial={name: getattr(channel, name) for name in self.base_fields if name != "url"}
        )
        del self.fields["url" if channel.kind == Channel.Kind.EMAIL else "to"]
        if channel.url:
            self.fields["url"].required = False
            self.fields["url"].help_text = "It is never shown again. Leave this empty to keep it."

    def edits(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value or name != "url"}


class GitHubForm(forms.Form):
    name = forms.CharField(max_length=100, required=False)
    repository = forms.CharField(max_length=200, validators=[OWNER_AND_NAME], help_text="OWNER/NAME")
    secret = forms.CharField(
        label="Token",
        max_length=1000,
        widget=forms.PasswordInput({"autocomplete": "off"}),
        help_text="It needs write access to pull requests and commit statuses, and is never shown again.",
    )
    url = forms.CharField(
        label="API address",
        max_length=2000,
        required=False,
        help_text="Only for GitHub Enterprise, such as https://github.example.com/api/v3",
    )

    def __init__(self, data: Any, channel: Channel) -> None:
        super().__init__(data, initial={"name": channel.name, "repository": channel.repository})
        if channel.unreadable_credentials:
            self.fields["url"].required = True
            self.fields["url"].help_text = "Give it again. For github.com it is https://api.github.com"
        elif channel.id:
            self.fields["secret"].required = False
            self.fields["secret"].help_text = "Leave this empty to keep it."
            self.fields["url"].help_text = f"Leave this empty to stay with {urlsplit(channel.url).hostname}."

    def edits(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value or name == "name"}
