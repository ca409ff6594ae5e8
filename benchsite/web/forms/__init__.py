"""The forms of the pages, and showing what is wrong with one."""

from collections.abc import Iterator
from contextlib import contextmanager

from django import forms
from django.contrib import messages
from django.http import HttpRequest
from django.utils.text import capfirst

from benchsite.contract.queries import LARGEST_ID
from benchsite.errors import InputError
from benchsite.lab.models import Investigation
from benchsite.projects.fields import patterns
from benchsite.projects.models import Membership, Project, Token
from benchsite.results.models import Note, Series
from benchsite.web.forms.edits import EditForm, InlineEditForm


@contextmanager
def refusals_on(form: forms.BaseForm) -> Iterator[None]:
    """Shows beside its field what a function that the API shares has refused."""
    try:
        yield
    except InputError as error:
        form.add_error(error.field if error.field in form.fields else None, capfirst(f"{error.cause}.") or "")


def report_errors(request: HttpRequest, form: forms.BaseForm) -> None:
    """Shows a form's errors as messages, for one that is too small to be shown again."""
    for errors in form.errors.values():
        messages.error(request, str(errors[0]))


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


class DashboardForm(InlineEditForm, forms.Form):
    # `editing.rename` checks the name, for the API too.
    name = forms.CharField(required=False)


class InvestigationForm(forms.Form):
    kind = forms.ChoiceField(choices=Investigation.Kind.choices)


class MeasureForm(forms.Form):
    revision = forms.CharField(
        max_length=200,
        label="Commit",
        help_text="Its full hash, or a tag. The lab's machines will run its code, so read it first.",
    )
    pull_request = forms.IntegerField(
        min_value=1, max_value=LARGEST_ID, required=False, help_text="Its number, if the commit is of one."
    )
    branch = forms.CharField(
        max_length=200,
        required=False,
        help_text="Its own, or a pull request's target. Empty means the default.",
    )


class DriversForm(forms.Form):
    base = forms.IntegerField(min_value=1, max_value=LARGEST_ID)
    head = forms.IntegerField(min_value=1, max_value=LARGEST_ID)


class NewProjectForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Project
        fields = ["name", "slug", "default_branch", "public"]
        help_texts = {"slug": "For addresses and the collector.", "public": "Anyone may read it."}


class ProjectForm(EditForm, forms.ModelForm):  # type: ignore[type-arg]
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


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=Membership.Role.choices)


class RoleChangeForm(InlineEditForm, RoleForm):
    pass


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
