"""The real settings, on a scratch folder and whichever database BENCHSITE_TEST_DATABASE names."""

import atexit
import os
import shutil
import tempfile

from tests.support.services import postgresql_url

ON_POSTGRESQL = os.environ.get("BENCHSITE_TEST_DATABASE") == "postgresql"
SCRATCH = tempfile.mkdtemp(prefix="benchsite-tests-")
atexit.register(shutil.rmtree, SCRATCH, ignore_errors=True)
POSTGRESQL_FOLDER = f"{SCRATCH}/postgresql"

for name in [name for name in os.environ if name.startswith("BENCHSITE_")]:
    if name != "BENCHSITE_TEST_DATABASE":
        del os.environ[name]
os.environ["BENCHSITE_DATA_DIR"] = f"{SCRATCH}/site"
if ON_POSTGRESQL:
    os.environ["BENCHSITE_DATABASE_URL"] = postgresql_url(POSTGRESQL_FOLDER)

from benchsite.config.settings import *  # noqa: E402, F403
from benchsite.config.settings import DATABASES  # noqa: E402

os.environ.pop("BENCHSITE_DATABASE_URL", None)
if not ON_POSTGRESQL:
    DATABASES["default"]["TEST"] = {"NAME": f"{SCRATCH}/test.sqlite3"}
BURST_PAUSE_SECONDS = 0
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
