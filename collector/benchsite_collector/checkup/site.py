"""Whether the site can be reached, and the token may upload."""

from collections.abc import Iterator
from contextlib import closing

from benchsite_collector.checkup.check import Check
from benchsite_collector.config import Config
from benchsite_collector.delivery.poster import MisdirectedError, Poster, RefusedError, UnavailableError
from benchsite_collector.delivery.site import Site
from benchsite_collector.errors import SettingsError


def checks(config: Config) -> Iterator[Check]:
    try:
        site = Site.from_config(config)
    except SettingsError as error:
        yield Check("problem" if config.url else "warning", f"No site: {error}.")
        return
    try:
        with closing(Poster(site)) as poster:
            # The site checks the token before the body, so only a good token gets as far as a refusal.
            poster.post("runs", "", b"{}", retry_for=0)
    except RefusedError:
        yield Check("ok", f"{site.url} takes this token's uploads for {site.project}.")
    except (MisdirectedError, UnavailableError) as error:
        yield Check("problem", str(error))
