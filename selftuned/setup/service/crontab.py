"""Reads and writes the account's crontab, keeping every line that is not selftune's."""

import shlex
import shutil
from collections.abc import Mapping, Sequence

from selftuned.base.errors import SelftuneError
from selftuned.base.processes import Finished, run_program
from selftuned.base.text import shorten

_MARK = " # added by selftune"
_TIMEOUT_SECONDS = 30


def cron_line(cron: str, argv: Sequence[str]) -> str:
    # cron ends a command at a bare `%`. Outside quotes, the shell drops the backslash if cron has not.
    command = " ".join("\\%".join(map(shlex.quote, word.split("%"))) for word in argv)
    return f"{cron} {command} >/dev/null 2>&1{_MARK}\n"


def our_lines(table: str) -> str:
    return "".join(f"{line}\n" for line in table.split("\n") if line.endswith(_MARK))


def with_our_line(table: str, line: str) -> str:
    """With an empty line, ours is removed."""
    if our_lines(table) == line:
        return table
    theirs = "\n".join(it for it in table.split("\n") if not it.endswith(_MARK))
    return theirs + ("\n" if theirs and not theirs.endswith("\n") else "") + line


def has_crontab(env: Mapping[str, str]) -> bool:
    return shutil.which("crontab", path=env.get("PATH")) is not None


def read_crontab(env: Mapping[str, str]) -> str:
    if not has_crontab(env):
        return ""
    done = run_program(["crontab", "-l"], env={**env, "LC_ALL": "C"}, timeout=_TIMEOUT_SECONDS)
    if done.code and not any(words in done.stderr for words in ("no crontab", "No such file")):
        raise _failure("read", done)
    return "" if done.code else done.stdout


def write_crontab(env: Mapping[str, str], table: str) -> None:
    if "\ufffd" in table:
        message = "Your crontab is not UTF-8, so rewriting it would damage it."
        raise SelftuneError("CRONTAB_FAILED", message, "Make the change with `crontab -e`.")
    done = run_program(["crontab", "-"], env=env, stdin=table, timeout=_TIMEOUT_SECONDS)
    if done.code:
        raise _failure("write", done)


def _failure(verb: str, done: Finished) -> SelftuneError:
    message = f"Could not {verb} your crontab: {shorten(done.stderr, 200) or 'no answer'}"
    return SelftuneError("CRONTAB_FAILED", message, "Check that `crontab -e` works.")
