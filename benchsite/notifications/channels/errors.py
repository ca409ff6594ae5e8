class SendError(Exception):
    """Admins are shown the text, so it must not hold the channel's address or secret."""

    def __init__(self, reason: str, *, final: bool = False, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.final = final
        self.retry_after = retry_after
