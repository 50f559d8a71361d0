"""The scheduled backup of the database."""

from selftuned.base.views import Request, View
from selftuned.runtime.work import Work
from selftuned.store.backups import back_up


class Backup(View):
    path: str


def backup(work: Work, request: Request) -> Backup:
    return Backup(path=str(back_up(work.runtime.db.path, work.runtime.now())))
