"""The ways in which a case ends without a number."""


class UnsupportedError(Exception):
    """The device cannot run this case. It is reported as skipped."""


class BenchmarkError(Exception):
    """The case is reported as failed, with this message and log."""

    def __init__(self, message: str, log: str = "") -> None:
        super().__init__(message)
        self.log = log
