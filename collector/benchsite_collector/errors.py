"""How a command ends. docs/collector.md lists the exit codes for users."""

from enum import IntEnum


class Exit(IntEnum):
    """The exit codes. Where several apply, the highest is given."""

    OK = 0
    CANNOT_MEASURE = 1
    BAD_SETTINGS = 2
    SOME_FAILED = 3
    STILL_QUEUED = 4
    SITE_REFUSED = 5
    REGRESSION = 6
    NOT_RULED_OUT = 7


class CollectorError(Exception):
    """Ends the command with a message for a person, and no traceback."""

    def __init__(self, message: str, exit_code: Exit = Exit.CANNOT_MEASURE) -> None:
        super().__init__(message)
        self.exit_code = exit_code


class SettingsError(CollectorError):
    def __init__(self, message: str) -> None:
        super().__init__(message, Exit.BAD_SETTINGS)


class NoMatchError(CollectorError):
    """Everything works, but has none of the benchmarks that were asked for."""


class BuildError(CollectorError):
    def __init__(self, reason: str, log: str) -> None:
        super().__init__(f"{reason}\n{log}".strip())
        self.reason, self.log = reason, log
