"""Django settings, driven by the BENCHSITE_* variables that docs/site.md lists."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured
from platformdirs import user_data_path

from benchsite.config import attachments, logs
from benchsite.config.secret import secret_key
from benchsite.runs import limits

env = environ.Env()
_LARGEST_COUNT = 100_000


def _url(name: str, *schemes: str) -> str:
    url = os.environ.get(name, "")
    if url and urlsplit(url).scheme not in schemes:
        raise ImproperlyConfigured(f"{name} must start with {' or '.join(f'{s}://' for s in schemes)}")
    return url


def _count(name: str, least: int, default: int) -> int:
    if not (text := os.environ.get(name, "")):
        return default
    if not text.isdecimal() or not least <= int(text) <= _LARGEST_COUNT:
        raise ImproperlyConfigured(f"{name} must be a whole number from {least} to {_LARGEST_COUNT}")
    return int(text)


DATA_DIR = Path(os.environ.get("BENCHSITE_DATA_DIR") or user_data_path("benchsite")).expanduser().resolve()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)

SECRET_KEY = os.environ.get("BENCHSITE_SECRET_KEY") or secret_key(DATA_DIR)
SECRET_KEY_FALLBACKS = env.list("BENCHSITE_OLD_SECRET_KEYS", default=[])
DEBUG = env.bool("BENCHSITE_DEBUG", default=False)

BASE_URL = (_url("BENCHSITE_BASE_URL", "http", "https") or "http://127.0.0.1:8000").rstrip("/")
ALLOWED_HOSTS = [urlsplit(BASE_URL).hostname, "localhost", "127.0.0.1", "[::1]"]
ALLOWED_HOSTS += env.list("BENCHSITE_ALLOWED_HOSTS", default=[])
CSRF_TRUSTED_ORIGINS = [BASE_URL]
ALLOW_PRIVATE_WEBHOOKS = env.bool("BENCHSITE_ALLOW_PRIVATE_WEBHOOKS", default=False)
METRICS_TOKEN = os.environ.get("BENCHSITE_METRICS_TOKEN", "")
if 0 < len(METRICS_TOKEN) < 20:
    raise ImproperlyConfigured("BENCHSITE_METRICS_TOKEN must be 20 or more random characters")
# No form takes a file, and Django would write any amount of one to disk before refusing it.
DATA_UPLOAD_MAX_NUMBER_FILES = 0
DATA_UPLOAD_MAX_MEMORY_SIZE = limits.SMALL_BODY_BYTES

# The site speaks no TLS itself, so an https address means that a proxy is in front of it.
BEHIND_TLS = BASE_URL.startswith("https:")
PROXIES = _count("BENCHSITE_PROXIES", least=0, default=int(BEHIND_TLS))
if BEHIND_TLS:
    SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = True
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_HOST = urlsplit(BASE_URL).netloc
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = True

OIDC_ISSUER = _url("BENCHSITE_OIDC_ISSUER", "https", "http")
OIDC_CLIENT_ID = os.environ.get("BENCHSITE_OIDC_CLIENT_ID", "")
OIDC_CLIENT_SECRET = os.environ.get("BENCHSITE_OIDC_CLIENT_SECRET", "")
OIDC_TENANTS = [one.strip().lower() for one in env.list("BENCHSITE_OIDC_TENANTS", default=[])]
if OIDC_ISSUER and not (OIDC_CLIENT_ID and OIDC_CLIENT_SECRET):
    raise ImproperlyConfigured("BENCHSITE_OIDC_ISSUER needs BENCHSITE_OIDC_CLIENT_ID and _CLIENT_SECRET")
if OIDC_ISSUER and not find_spec("authlib"):
    raise ImproperlyConfigured("BENCHSITE_OIDC_ISSUER needs benchsite installed with its `oidc` extra")

# 0 keeps them for ever.
KEEP_SAMPLES_DAYS = _count("BENCHSITE_KEEP_SAMPLES_DAYS", least=1, default=0)
KEEP_PULL_REQUEST_DAYS = _count("BENCHSITE_KEEP_PULL_REQUEST_DAYS", least=1, default=0)
KEEP_ATTACHMENTS_DAYS = _count("BENCHSITE_KEEP_ATTACHMENTS_DAYS", least=1, default=0)
KEEP_JOBS_DAYS = _count("BENCHSITE_KEEP_JOBS_DAYS", least=0, default=90)
KEEP_MESSAGES_DAYS = _count("BENCHSITE_KEEP_MESSAGES_DAYS", least=0, default=90)

# How long the work of a worker, or of an agent, waits after that has stopped renewing its lease.
LEASE_SECONDS = _count("BENCHSITE_LEASE_SECONDS", least=2, default=20)
JOB_LEASE_SECONDS = _count("BENCHSITE_JOB_LEASE_SECONDS", least=2, default=45)
RETRY_SECONDS = _count("BENCHSITE_RETRY_SECONDS", least=1, default=30)
BURST_PAUSE_SECONDS = _count("BENCHSITE_BURST_PAUSE_SECONDS", least=0, default=1)

INSTALLED_APPS = [
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "rest_framework",
    "drf_spectacular_sidecar",
    "benchsite.storage",
    "benchsite.projects",
    "benchsite.results",
    "benchsite.attachments",
    "benchsite.regressions",
    "benchsite.dashboards",
    "benchsite.notifications",
    "benchsite.lab",
    "benchsite.renames",
    "benchsite.web",
]
MIDDLEWARE = [
    "benchsite.web.middleware.observe",
    "benchsite.web.middleware.assume_tls",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "benchsite.web.middleware.content_security_policy",
    "benchsite.web.middleware.refuse_nul",
    "benchsite.web.middleware.DatabaseOutage",
    "benchsite.web.middleware.explain_wrong_method",
    "benchsite.web.submissions.ActOnce",
]
CSRF_FAILURE_VIEW = "benchsite.web.problems.stale_form"
ROOT_URLCONF = "benchsite.config.urls"
WSGI_APPLICATION = "benchsite.config.wsgi.application"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "APP_DIRS": True,
        "DIRS": [Path(__file__).parent.parent / "notifications" / "channels"],
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
TIME_ZONE = "UTC"
USE_I18N = False

STATIC_URL = "/static/"
# Served from the installed package, so that no `collectstatic` step is needed.
WHITENOISE_USE_FINDERS = True
STORAGES = {
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
    "attachments": attachments.storage(os.environ.get("BENCHSITE_ATTACHMENTS", ""), DATA_DIR),
}

_database: dict[str, Any] = {"ENGINE": "django.db.backends.sqlite3", "NAME": DATA_DIR / "benchsite.sqlite3"}
if _database_url := _url("BENCHSITE_DATABASE_URL", "postgresql", "postgres", "sqlite"):
    _database = env.db_url_config(_database_url)
if _database["ENGINE"].endswith("sqlite3"):
    _database["OPTIONS"] = {
        # A transaction that starts as a reader fails at once, without waiting, if it later needs to write.
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        # FULL: a run that was answered 201 has left the collector's spool, so it must survive a power cut.
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
else:
    _database["ENGINE"] = "benchsite.storage.postgresql"
    _database["OPTIONS"] = {"connect_timeout": 5} | _database.get("OPTIONS", {})
DATABASES = {"default": _database | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}}
# Four-byte keys keep the results table, which holds two in each row, small.
DEFAULT_AUTO_FIELD = "django.db.models.AutoField"

AUTH_USER_MODEL = "projects.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("MinimumLength", "CommonPassword")
]
PASSWORD_RESET_TIMEOUT = 24 * 3600
LOGIN_URL = "login"
LOGIN_REDIRECT_URL = LOGOUT_REDIRECT_URL = "projects"

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "benchsite.api.auth.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PARSER_CLASSES": ["benchsite.api.bodies.ObjectParser"],
    "DEFAULT_RENDERER_CLASSES": ["benchsite.api.bodies.Renderer"],
    "EXCEPTION_HANDLER": "benchsite.api.errors.as_json",
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "benchsite.api.bodies.FirstChoice",
    "DEFAULT_SCHEMA_CLASS": "benchsite.api.schema.ProjectSchema",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "benchsite",
    "VERSION": "1",
    "OAS_VERSION": "3.1.0",
    "DESCRIPTION": "Replies may gain fields, and enumerations may gain values.",
    "COMPONENT_SPLIT_REQUEST": True,
    "AUTHENTICATION_WHITELIST": ["benchsite.api.auth.BearerAuthentication"],
    "POSTPROCESSING_HOOKS": ["benchsite.api.schema.describe_types", "benchsite.api.examples.add_examples"],
}

EMAIL_CONFIGURED = bool(_email_url := _url("BENCHSITE_EMAIL_URL", "smtp", "smtp+tls", "smtp+ssl"))
if EMAIL_CONFIGURED:
    vars().update(env.email_url_config(_email_url))
    EMAIL_PORT = urlsplit(_email_url).port or {"smtp+tls": 587, "smtp+ssl": 465}.get(
        urlsplit(_email_url).scheme, 25
    )
DEFAULT_FROM_EMAIL = os.environ.get("BENCHSITE_EMAIL_FROM") or "benchsite@localhost"

REDIS_URL = _url("BENCHSITE_REDIS_URL", "redis", "rediss")
BROKER_FILE = DATA_DIR / "broker.sqlite3"

LOGGING = logs.configuration(
    os.environ.get("BENCHSITE_LOG_FORMAT") or "text", os.environ.get("BENCHSITE_LOG_LEVEL") or "INFO"
)
