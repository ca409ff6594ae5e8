"""The forms for accounts, invitations, subscriptions, owners and issues."""

from typing import Any

from django import forms
from django.contrib.auth.forms import BaseUserCreationForm
from django.db.models import QuerySet

from benchsite.notifications.channels import KINDS
from benchsite.notifications.messages.issue import TITLE_CHARACTERS
from benchsite.notifications.models import Channel, Subscription
from benchsite.projects.models import Membership, User
from benchsite.web.forms.edits import InlineEditForm


class AddressForm(forms.Form):
    email = forms.EmailField(max_length=254, required=False)


class InvitationForm(forms.Form):
    email = forms.EmailField(max_length=254)
    role = forms.ChoiceField(choices=Membership.Role.choices)


class JoinForm(BaseUserCreationForm):  # type: ignore[type-arg]
    class Meta(BaseUserCreationForm.Meta):
        model = User


class SlugForm(forms.Form):
    slug = forms.SlugField(
        max_length=50, help_text="The old one keeps working until another project takes it."
    )


class SubscriptionForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Subscription
        fields = ["suite", "benchmark", "device"]
        widgets = {
            "device": forms.TextInput({"list": "devices", "autocomplete": "off"}),
        }
        help_texts = {
            "benchmark": "A name, or a pattern with * and ?. Empty means all.",
            "device": "Its id, model or machine, or a pattern. Empty means all.",
        }


class OwnerForm(InlineEditForm, forms.Form):
    suite = forms.CharField(max_length=200, strip=False)
    owner = forms.CharField(max_length=150, required=False)


class _RepositoryField(forms.ModelChoiceField):  # type: ignore[type-arg]
    def label_from_instance(self, channel: Channel) -> str:
        return f"{channel.repository} on {KINDS[channel.kind].title}"


class IssueForm(forms.Form):
    channel = _RepositoryField(None, label="Repository", empty_label=None)
    title = forms.CharField(max_length=TITLE_CHARACTERS)

    def __init__(self, trackers: QuerySet[Channel], *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["channel"].queryset = trackers  # type: ignore[attr-defined]
