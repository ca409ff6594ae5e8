"""The error for input that is refused. The API answers it with a 400, and pages show it beside the field."""


class InputError(ValueError):
    """`field` names the input at fault, such as `url` or `results[3].unit`. It may be empty."""

    def __init__(self, cause: str, field: str = "") -> None:
        super().__init__(f"{field}: {cause}" if field else cause)
        self.cause = cause
        self.field = field
