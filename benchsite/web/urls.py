from importlib.metadata import version
from importlib.resources import files

from django.contrib.auth import views as auth
from django.urls import URLPattern, URLResolver, include, path
from django.views import static
from django.views.decorators.cache import cache_control
from django.views.decorators.gzip import gzip_page
from django.views.generic import TemplateView

from benchsite.web.views import (
    account,
    alerts,
    benchmarks,
    code,
    compare,
    dashboards,
    deletion,
    issues,
    lab,
    login,
    overview,
    releases,
    runs,
    series,
    single_sign_on,
    site,
    subscriptions,
    suites,
    users,
)
from benchsite.web.views.settings import access, channels, general, notices, owners, slug, thresholds

settings_pages = [
    path("", general.general, name="settings"),
    path("delete/", deletion.whole_project, name="project-delete"),
    path("thresholds/", thresholds.thresholds, name="thresholds"),
    path("thresholds/<int:rule_id>/delete/", thresholds.delete_rule, name="rule-delete"),
    path("slug/", slug.change_slug, name="slug"),
    path("owners/", owners.suite_owners, name="owners"),
    path("notices/delete/", notices.dismiss, name="notices-delete"),
    path("members/", access.members, name="members"),
    path("members/<int:membership_id>/", access.change, name="member"),
    path("tokens/", access.token_list, name="tokens"),
    path("tokens/<int:token_id>/revoke/", access.revoke, name="token-revoke"),
    path("channels/", channels.channels, name="channels"),
    path("channels/new/<str:kind>/", channels.new, name="channel-new"),
    path("channels/<int:channel_id>/", channels.edit, name="channel"),
    path("channels/<int:channel_id>/test/", channels.send_test, name="channel-test"),
    path("channels/<int:channel_id>/resend/", channels.resend, name="channel-resend"),
    path("channels/<int:channel_id>/delete/", channels.delete, name="channel-delete"),
]

project_pages: list[URLPattern | URLResolver] = [
    path("", overview.overview, name="project"),
    path("alerts/", alerts.alerts, name="alerts"),
    path("alerts/<int:alert_id>/", alerts.alert, name="alert"),
    path("benchmarks/", benchmarks.benchmarks, name="benchmarks"),
    path("benchmarks/suites/", suites.patterns, name="suite-patterns"),
    path("benchmarks/suites/<int:pattern_id>/delete/", suites.delete_pattern, name="suite-pattern-delete"),
    path("series/<int:series_id>/", series.series, name="series"),
    path("dashboards/", dashboards.dashboards, name="dashboards"),
    path("dashboards/<int:dashboard_id>/", dashboards.dashboard, name="dashboard"),
    path("dashboards/<int:dashboard_id>/delete/", dashboards.delete_dashboard, name="dashboard-delete"),
    path("pins/", dashboards.add_pin, name="pin-add"),
    path("pins/<int:pin_id>/move/", dashboards.move_pin, name="pin-move"),
    path("pins/<int:pin_id>/delete/", dashboards.delete_pin, name="pin-delete"),
    path("badge.svg", dashboards.badge, name="badge"),
    path("compare/", compare.compare, name="compare"),
    path("releases/", releases.releases, name="releases"),
    path("drivers/", compare.drivers, name="drivers"),
    path("drivers/compare/", lab.compare_drivers, name="compare-drivers"),
    path("runs/", runs.runs, name="runs"),
    path("runs/<str:key>/", runs.run, name="run"),
    path("runs/<str:key>/code/<int:series_id>/", code.generated_code, name="code"),
    path("runs/<str:key>/notes/", runs.add_note, name="note-add"),
    path("runs/<str:key>/delete/", deletion.run, name="run-delete"),
    path("notes/<int:note_id>/delete/", runs.delete_note, name="note-delete"),
    path("machines/<int:machine_id>/", overview.machine, name="machine"),
    path("machines/<int:machine_id>/retire/", lab.retire, name="retire"),
    path("machines/<int:machine_id>/delete/", deletion.machine, name="machine-delete"),
    path("lab/", lab.lab, name="lab"),
    path("jobs/<int:job_id>/", lab.job, name="job"),
    path("alerts/<int:alert_id>/investigate/", lab.investigate, name="investigate"),
    path("alerts/<int:alert_id>/issue/", issues.file_issue, name="alert-issue"),
    path("subscriptions/", subscriptions.own, name="subscriptions"),
    path("investigations/<int:investigation_id>/cancel/", lab.cancel, name="investigation-cancel"),
    path("settings/", include(settings_pages)),
]

urlpatterns = [
    path("", site.projects, name="projects"),
    path("new-project/", site.new_project, name="new-project"),
    path("healthz", site.healthz, name="healthz"),
    path("readyz", site.readyz, name="readyz"),
    path("metrics", site.metrics, name="metrics"),
    path(
        f"assets/plotly-{version('plotly')}.js",
        cache_control(public=True, max_age=365 * 24 * 3600, immutable=True)(gzip_page(static.serve)),
        # From the installed wheel, because labs are often offline.
        {"document_root": files("plotly") / "package_data", "path": "plotly.min.js"},
        name="plotly",
    ),
    path("api-reference/", TemplateView.as_view(template_name="web/reference.html"), name="reference"),
    path("login/", login.Login.as_view(), name="login"),
    path("login/sso/", single_sign_on.start, name="sso"),
    path("login/sso/callback/", single_sign_on.callback, name="sso-callback"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("password/", login.ChangePassword.as_view(), name="password"),
    path("password/reset/", login.ResetPassword.as_view(), name="password-reset"),
    path(
        "password/reset/<str:uidb64>/<str:token>/",
        login.ChoosePassword.as_view(),
        name="password-reset-confirm",
    ),
    path("email/", account.change_address, name="email"),
    path("email/<str:token>/", account.confirm_address, name="email-confirm"),
    path("invitation/<str:token>/", account.invitation, name="invitation"),
    path("unsubscribe/<str:token>/", subscriptions.unsubscribe, name="unsubscribe"),
    path("users/", users.users, name="users"),
    path("projects/<slug:slug>/", include(project_pages)),
]
