"""A failure, as the daemon reports one."""


class Failure(Exception):
    def __init__(self, code: str, message: str, suggestion: str, retryable: bool = False) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.suggestion = suggestion
        self.retryable = retryable
