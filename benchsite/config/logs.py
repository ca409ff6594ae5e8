"""One log on stderr for Django, Celery and gunicorn alike."""

import logging
from typing import Any

from django.core.exceptions import ImproperlyConfigured

_FORMATTERS: dict[str, dict[str, Any]] = {
    "text": {"format": "%(asctime)s %(levelname)s %(name)s: %(message)s"},
    "json": {
        "()": "pythonjsonlogger.json.JsonFormatter",
        "fmt": ["levelname", "name", "process", "message"],
        "rename_fields": {"levelname": "level", "name": "logger", "exc_info": "traceback"},
        "timestamp": "time",
        # Django and Celery attach these to errors, and they may hold what a request or a task was given.
        "reserved_attrs": [*vars(logging.makeLogRecord({})), "request", "data", "taskName"],
    },
}


def configuration(style: str, level: str) -> dict[str, Any]:
    style, level = style.lower(), level.upper()
    if style not in _FORMATTERS:
        raise ImproperlyConfigured(f"BENCHSITE_LOG_FORMAT must be {' or '.join(_FORMATTERS)}")
    if level not in logging.getLevelNamesMapping():
        raise ImproperlyConfigured("BENCHSITE_LOG_LEVEL must be DEBUG, INFO, WARNING or ERROR")
    logging.captureWarnings(True)
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {style: _FORMATTERS[style]},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": style}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "benchsite": {"level": level},
            # A line for each request would bury the rest in a terminal.
            "benchsite.requests": {"level": level if style == "json" or level == "DEBUG" else "WARNING"},
            "django": {"handlers": [], "level": "ERROR"},
            "gunicorn.error": {"handlers": [], "level": "WARNING", "propagate": True},
            # httpx logs each address it calls, and a webhook's address is its password.
            "httpx": {"level": "WARNING"},
        },
    }
