"""Background work that runs shortly after it is asked for, once however often it was asked."""

import logging
import threading
from collections.abc import Callable

from selftuned.base.errors import Cancelled, SelftuneError
from selftuned.runtime.context import Runtime

log = logging.getLogger(__name__)


class Chore:
    def __init__(self, runtime: Runtime, action: Callable[[], object], delay: float) -> None:
        self._action = action
        self._delay = delay
        self._wanted = threading.Event()
        self.stopping = threading.Event()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        runtime.on_close.callback(self._stop)

    def request(self) -> None:
        if not self._wanted.is_set():
            self._wanted.set()

    def _serve(self) -> None:
        while self._wanted.wait() and not self.stopping.wait(self._delay):
            self._wanted.clear()
            if self.stopping.is_set():
                return
            try:
                self._action()
            except Cancelled:
                pass
            except SelftuneError as error:
                log.warning("%s %s", error.message, error.suggestion)
            except Exception:
                log.exception("A background chore failed")

    def _stop(self) -> None:
        self.stopping.set()
        self._wanted.set()
        self._thread.join()
