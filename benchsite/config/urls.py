from django.urls import include, path

urlpatterns = [
    path("api/", include("benchsite.api.urls")),
    path("", include("benchsite.web.urls")),
]
