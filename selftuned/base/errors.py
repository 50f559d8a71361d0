"""The errors that are meant for the user."""


class SelftuneError(Exception):
    """A failure with a stable code, its cause in plain words, and the next step."""

    def __init__(self, code: str, message: str, suggestion: str, retryable: bool = False) -> None:
        message = message.encode(errors="backslashreplace").decode()  # it may quote input that UTF-8 cannot hold
        super().__init__(code, message, suggestion, retryable)  # so that it survives the trip from a worker
        self.code = code
        self.message = message
        self.suggestion = suggestion
        self.retryable = retryable

    def __str__(self) -> str:
        return self.message


class Cancelled(Exception):
    """The job was cancelled, or the daemon is stopping."""
