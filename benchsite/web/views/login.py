"""Logging in with a password, and changing it."""

from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.contrib.auth import forms, views
from django.core.exceptions import ValidationError
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.urls import reverse_lazy
from django.views.generic import FormView

from benchsite.projects import attempts


def _limited(request: HttpRequest, username: str, check: Callable[[], object]) -> None:
    """Runs a password check under the limit on guessing. `check` raises `ValidationError` if it is wrong."""
    try:
        attempts.limited_check(attempts.address_of(request.META), username, check)
    except attempts.TooManyAttemptsError as error:
        raise ValidationError(str(error), "limited", {"seconds": error.seconds}) from None


class LoginForm(forms.AuthenticationForm):
    def clean(self) -> dict[str, Any]:
        assert self.request
        if not self.errors:
            _limited(self.request, self.cleaned_data["username"], super().clean)
        return self.cleaned_data


class ChangeForm(forms.PasswordChangeForm):
    def __init__(self, request: HttpRequest, **given: Any) -> None:
        super().__init__(**given)
        self.request = request

    def clean_old_password(self) -> str:
        _limited(self.request, self.user.get_username(), super().clean_old_password)
        return str(self.cleaned_data["old_password"])


class _PasswordPage(FormView):  # type: ignore[type-arg]
    def get_form_kwargs(self) -> dict[str, Any]:
        return super().get_form_kwargs() | {"request": self.request}

    def get_context_data(self, **given: Any) -> dict[str, Any]:
        return super().get_context_data(single_sign_on=bool(settings.OIDC_ISSUER), **given)

    def form_invalid(self, form: BaseForm) -> HttpResponse:
        response = super().form_invalid(form)
        for error in (one for listed in form.errors.as_data().values() for one in listed):
            if error.code == "limited" and error.params:
                response.status_code, response["Retry-After"] = 429, error.params["seconds"]
        return response


class Login(views.LoginView, _PasswordPage):
    template_name = "web/login.html"
    form_class = LoginForm


class ChangePassword(views.PasswordChangeView, _PasswordPage):
    template_name = "web/password.html"
    form_class = ChangeForm
    success_url = reverse_lazy("projects")
