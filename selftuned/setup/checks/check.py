"""One finding of `selftune doctor`."""

from typing import Literal

from selftuned.base.views import View


class Check(View):
    name: str
    status: Literal["pass", "warn", "fail"]
    message: str
    fix: str = ""
    path: str = ""


def passed(name: str, message: str, path: object = "") -> Check:
    return Check(name=name, status="pass", message=message, path=str(path))


def warning(name: str, message: str, fix: str, path: object = "") -> Check:
    return Check(name=name, status="warn", message=message, fix=fix, path=str(path))


def failed(name: str, message: str, fix: str, path: object = "") -> Check:
    return Check(name=name, status="fail", message=message, fix=fix, path=str(path))
