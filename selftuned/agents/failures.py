"""The ways in which an agent or a model fails, each with its own next step."""

from selftuned.base.errors import SelftuneError
from selftuned.base.secrets import mask_secrets
from selftuned.base.text import shorten


class ModelError(SelftuneError):
    """A call gave no answer. Unless it is `retryable`, the next call would fail too."""

    resets_at: float | None = None


def usage_limit(title: str, resets_at: float | None = None) -> ModelError:
    error = ModelError("USAGE_LIMIT", f"{title} has reached its usage limit.", "Try again when the limit resets.")
    error.resets_at = resets_at
    return error


def not_logged_in(title: str, remedy: str) -> ModelError:
    return ModelError("NOT_LOGGED_IN", f"{title} is not logged in, or its key was refused.", remedy)


def not_installed(title: str, command: str) -> ModelError:
    remedy = "Install it and run `selftune init`, or choose another backend: `selftune config set models.backend`."
    return ModelError("AGENT_NOT_FOUND", f"The `{command}` program of {title} was not found.", remedy)


def timed_out(title: str, seconds: float) -> ModelError:
    remedy = "Try again, or allow longer: `selftune config set models.timeout_seconds SECONDS`."
    return ModelError("TIMEOUT", f"{title} gave no answer within {seconds:g} s.", remedy, retryable=True)


def bad_output(title: str, said: str) -> ModelError:
    message = f"{title} gave an answer that could not be used: {_quote(said)}"
    remedy = "Try again, or choose a stronger model: `selftune config set models.model NAME`."
    return ModelError("BAD_OUTPUT", message, remedy, retryable=True)


def call_failed(title: str, said: str) -> ModelError:
    remedy = f"Check that {title} works on its own, then try again."
    return ModelError("BACKEND_FAILED", f"{title} failed: {_quote(said)}", remedy, retryable=True)


def unknown_format(detail: str) -> SelftuneError:
    message = f"Its format is not one that this version understands: {detail}."
    return SelftuneError("UNKNOWN_FORMAT", message, "Upgrade selftune; the file is read again at the next sync.")


def _quote(said: str) -> str:
    return shorten(mask_secrets(said[:4000]), 200) or "(nothing)"
