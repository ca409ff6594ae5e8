"""How a command ends. docs/collector.md lists the exit codes for users."""

from enum import IntEnum


class Exit(IntEnum):
    """Where several apply, the highest is given."""

    OK = 0
    CANNOT_MEASURE = 1
    BAD_SETTINGS = 2
    SOME_FAILED = 3
    STILL_QUEUED = 4
    SITE_REFUSED = 5
    REGRESSION = 6


class CollectorError(Exception):
    """Ends the command with a message for a person, and no traceback."""

    exit_code = Exit.CANNOT_MEASURE


class SettingsError(CollectorError):
    exit_code = Exit.BAD_SETTINGS
