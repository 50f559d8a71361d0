"""Lets a lower layer tell a higher one that something happened."""

from collections.abc import Callable


class Signal:
    """Listeners run on the sender's thread, so they only wake other work."""

    def __init__(self) -> None:
        self.listeners: list[Callable[[], object]] = []

    def send(self) -> None:
        for listener in tuple(self.listeners):
            listener()
