"""Holding back Ctrl-C and its kin until the row is written."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]


class Stopped(BaseException):
    """Unwinds a Python function that was running when a signal came."""


class Interruption:
    def __init__(self) -> None:
        self.signal: signal.Signals | None = None
        self.error: BaseException | None = None
        self.stops_python = False

    @property
    def cause(self) -> str | None:
        if self.signal:
            return self.signal.name
        return None if self.error is None else type(self.error).__name__

    def _receive(self, number: int, frame: FrameType | None) -> None:
        self.signal = self.signal or signal.Signals(number)
        if self.stops_python:
            self.stops_python = False
            raise Stopped

    @contextmanager
    def held(self) -> Iterator[None]:
        previous = {}
        if threading.current_thread() is threading.main_thread():
            for number in _SIGNALS:
                handler = signal.getsignal(number)
                # A signal that is ignored, as under nohup, or that the program uses itself, stops nothing.
                if handler == signal.SIG_DFL or (number == signal.SIGINT and callable(handler)):
                    previous[number] = signal.signal(number, self._receive)
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def resume(self) -> None:
        """Lets the interruption do to the program what it would have done."""
        if self.signal:
            signal.raise_signal(self.signal)
        if self.error:
            raise self.error
