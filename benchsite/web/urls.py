from django.contrib.auth import views as auth
from django.urls import include, path, reverse_lazy

from benchsite.web.views import alerts, channels, results, site

project_pages = [
    path("", results.overview, name="project"),
    path("series/<int:series_id>/", results.series, name="series"),
    path("runs/<str:key>/", results.run, name="run"),
    path("alerts/", alerts.alerts, name="alerts"),
    path("alerts/<int:alert_id>/", alerts.alert, name="alert"),
    path("channels/", channels.channels, name="channels"),
    path("channels/<int:channel_id>/test/", channels.send_test, name="channel-test"),
]

change_password = auth.PasswordChangeView.as_view(
    template_name="web/password.html", success_url=reverse_lazy("projects")
)

urlpatterns = [
    path("", site.projects, name="projects"),
    path("healthz", site.healthz),
    path("assets/plotly-<str:version>.js", site.plotly_js, name="plotly"),
    path("login/", auth.LoginView.as_view(template_name="web/login.html"), name="login"),
    path("logout/", auth.LogoutView.as_view(), name="logout"),
    path("password/", change_password, name="password"),
    path("projects/<slug:slug>/", include(project_pages)),
]
