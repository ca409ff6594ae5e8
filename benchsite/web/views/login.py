"""Logging in with a password, and changing it."""

import math
from typing import Any

from django.conf import settings
from django.contrib.auth import views
from django.contrib.auth.forms import AuthenticationForm
from django.core.exceptions import ValidationError
from django.http import HttpResponse
from django.urls import reverse_lazy
from django.views.generic.base import ContextMixin

from benchsite.projects import attempts


class LimitedForm(AuthenticationForm):
    retry_after = 0

    def clean(self) -> dict[str, Any]:
        if self.errors:
            return self.cleaned_data
        assert self.request
        who = attempts.address_of(self.request.META), self.cleaned_data["username"]
        try:
            attempts.count_login(*who)
        except attempts.TooManyAttemptsError as error:
            self.retry_after = error.seconds
            minutes = math.ceil(error.seconds / 60)
            raise ValidationError(f"Too many failed attempts. Try again in {minutes} min.") from None
        cleaned = super().clean()
        attempts.forgive(*who)
        return cleaned


class _OffersSingleSignOn(ContextMixin):
    def get_context_data(self, **given: Any) -> dict[str, Any]:
        return super().get_context_data(single_sign_on=bool(settings.OIDC_ISSUER), **given)


class Login(_OffersSingleSignOn, views.LoginView):
    template_name = "web/login.html"
    form_class = LimitedForm

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_invalid(form)
        if isinstance(form, LimitedForm) and form.retry_after:
            response.status_code, response["Retry-After"] = 429, form.retry_after
        return response


class ChangePassword(_OffersSingleSignOn, views.PasswordChangeView):
    template_name = "web/password.html"
    success_url = reverse_lazy("projects")
