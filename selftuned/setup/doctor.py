"""`selftune doctor`: runs every check. Each finding comes with its fix."""

from collections.abc import Callable, Iterable
from datetime import datetime

from selftuned.base.errors import SelftuneError
from selftuned.base.views import View
from selftuned.catalogue.catalogue import Catalogue
from selftuned.runtime.context import Runtime
from selftuned.setup.checks.activation import check_activation_rules
from selftuned.setup.checks.capture import check_hooks, check_privacy, check_relay, check_sources
from selftuned.setup.checks.check import Check, failed
from selftuned.setup.checks.daemon import check_backends, check_daemon, check_database, check_matcher
from selftuned.setup.checks.service import check_service
from selftuned.setup.checks.skill_files import check_skill_files

CHECKS: list[Callable[[Runtime], Iterable[Check]]] = [
    check_daemon,
    check_service,
    check_database,
    check_matcher,
    check_relay,
    check_hooks,
    check_activation_rules,
    check_sources,
    check_privacy,
    check_backends,
    check_skill_files,
]


class Diagnosis(View):
    command: str = "doctor"
    timestamp: datetime
    checks: list[Check]
    summary: dict[str, int]
    healthy: bool


def doctor(runtime: Runtime, cwd: str = "", *more: Callable[[Runtime], Iterable[Check]]) -> Diagnosis:
    """`more` are the checks of the layers above."""

    def find_skills(runtime: Runtime) -> list[Check]:
        runtime.part(Catalogue).refresh(cwd, thorough=True)
        return []

    checks: list[Check] = []
    for check in [find_skills, *CHECKS, *more]:
        try:
            checks += check(runtime)
        except SelftuneError as error:  # invalid settings or a damaged database stop most checks the same way
            finding = failed(error.code.lower().replace("_", " "), error.message, error.suggestion)
            checks += [] if finding in checks else [finding]
    summary = {status: sum(check.status == status for check in checks) for status in ("pass", "fail", "warn")}
    summary["total"] = len(checks)
    return Diagnosis(timestamp=runtime.now(), checks=checks, summary=summary, healthy=not summary["fail"])
