"""What `selftune doctor` says of uploads."""

from selftuned.runtime.context import Runtime
from selftuned.setup.checks.check import Check, passed, warning
from selftuned.team.membership import membership


def check_uploads(runtime: Runtime) -> list[Check]:
    team = membership(runtime)
    if team.problem:
        return [warning("team", f"The latest upload failed. {team.problem.message}", team.problem.suggestion)]
    return [passed("team", f"Uploads go to {team.hub} as {team.member}.")] if team.hub else []
