"""A uvicorn server that sleeps until it is told to exit. The usual one wakes ten times a second to check."""

import asyncio
import contextlib
import functools
from collections.abc import Callable
from types import FrameType

import uvicorn


class SleepingServer(uvicorn.Server):
    """It has no clock, so it cannot keep a `date` header current or count requests towards a limit."""

    _wake: Callable[[], object] | None = None

    async def main_loop(self) -> None:
        told = asyncio.Event()
        self._wake = functools.partial(asyncio.get_running_loop().call_soon_threadsafe, told.set)
        if not await self.on_tick(0):
            await told.wait()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        super().handle_exit(sig, frame)
        self.exit_soon()

    def exit_soon(self) -> None:
        """From any thread."""
        self.should_exit = True
        with contextlib.suppress(RuntimeError):  # its loop has already ended
            if self._wake:
                self._wake()
