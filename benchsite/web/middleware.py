from collections.abc import Callable

from django.http import HttpRequest, HttpResponse, JsonResponse

Handler = Callable[[HttpRequest], HttpResponse]

# Plotly sets styles inline, and draws its PNG download from a blob.
_POLICY = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data: blob:; base-uri 'none'"


def content_security_policy(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        response.headers.setdefault("Content-Security-Policy", _POLICY)
        return response

    return middleware


def refuse_nul(get_response: Handler) -> Handler:
    """No stored text holds NUL, and PostgreSQL raises an error on being asked for it."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "%00" in request.get_full_path():
            return JsonResponse(
                {"error": "the address may not hold a NUL character", "field": None}, status=400
            )
        return get_response(request)

    return middleware
