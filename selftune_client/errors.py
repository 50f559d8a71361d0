"""A failure, as the daemon reports one."""


class Failure(Exception):
    def __init__(self, code: str, message: str, suggestion: str, retryable: bool = False) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.suggestion = suggestion
        self.fields = {"code": code, "message": message, "suggestion": suggestion, "retryable": retryable}
