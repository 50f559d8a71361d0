"""A job's progress on stderr: a bar on a terminal, and elsewhere only its notices."""

import sys
from typing import TYPE_CHECKING, Any, Self

from selftune_client.render import harmless

if TYPE_CHECKING:
    from rich.progress import Progress


class ProgressLine:
    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._step = ""
        self._notices_shown = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar:
            self._bar.stop()

    def show(self, job: dict[str, Any]) -> None:
        for notice in job["notices"][self._notices_shown :]:
            print(harmless(notice), file=sys.stderr)
            self._notices_shown += 1
        if job["state"] == "running" and sys.stderr.isatty():
            self._draw(**job["progress"] or {"message": "Working", "done": None, "total": None})

    def _draw(self, message: str, done: int | None, total: int | None) -> None:
        from rich import progress
        from rich.console import Console

        if self._bar is None:
            label = progress.TextColumn("{task.description}", markup=False)
            columns = (progress.SpinnerColumn(), label, progress.BarColumn(), progress.TaskProgressColumn())
            self._bar = progress.Progress(
                *columns, progress.TimeElapsedColumn(), console=Console(stderr=True), transient=True
            )
            self._bar.start()
        if message != self._step:
            for task in self._bar.task_ids:
                self._bar.remove_task(task)
            self._bar.add_task(harmless(message), total=total)
            self._step = message
        self._bar.update(self._bar.task_ids[0], completed=done or 0, total=total)
