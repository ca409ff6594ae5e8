"""The error for input that is refused. The API answers it with a 400, and pages show it beside the field."""


class InputError(ValueError):
    """Input that is refused. `field` names the part at fault, such as `results[3].unit`, or is empty."""

    def __init__(self, cause: str, field: str = "") -> None:
        super().__init__(f"{field}: {cause}" if field else cause)
        self.cause = cause
        self.field = field
