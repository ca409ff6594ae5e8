import gc
import os
from importlib import import_module

from django.conf import settings
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "benchsite.config.settings")
application = get_wsgi_application()

# A comparison makes enough objects to set off a full collection, which would walk all the loaded code too.
import_module(settings.ROOT_URLCONF)
gc.freeze()
gc.set_threshold(50_000)
