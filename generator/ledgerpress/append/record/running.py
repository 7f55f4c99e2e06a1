"""Running one command or function to an outcome, whatever it does."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import IO, NamedTuple

from ledgerpress.append.record import process_tree
from ledgerpress.append.record.interruption import Interruption, Stopped
from ledgerpress.append.record.transcript import Transcript, note

Check = Sequence[str] | Callable[[], object]
Echo = Callable[[bytes], None]

# As shells and timeout(1) report them.
_TIMED_OUT, _CANNOT_RUN, _NOT_FOUND = 124, 126, 127
_WINDOWS_CRASHES = 0xC0000000
_TICK_SECONDS = 0.02
_LARGEST_PIPE_BYTES = 1 << 20


class Outcome(NamedTuple):
    exit_code: int | None
    """None when the check gave no verdict."""
    output: Transcript
    remark: str = ""
    """Why it did not run to its own end, if it did not."""
    raised: bool = False

    @property
    def passed(self) -> bool | None:
        return None if self.exit_code is None else self.exit_code == 0

    @property
    def judged(self) -> bool:
        """Whether the check itself gave the verdict, as opposed to breaking before it could."""
        return not (self.remark or self.raised) and self.exit_code not in (_CANNOT_RUN, _NOT_FOUND)


class _Reader(threading.Thread):
    """A thread, because Windows cannot wait on a pipe and a clock at once."""

    def __init__(self, pipe: IO[bytes], echo: Echo | None) -> None:
        super().__init__(daemon=True)
        self.output = Transcript()
        self._pipe, self._echo = pipe, echo
        self._is_echoing = self._is_done = False
        self._adding = threading.Lock()

    def run(self) -> None:
        with self._pipe:
            while chunk := self._pipe.read(1 << 16):
                with self._adding:
                    if self._is_done:
                        continue
                    self.output.add(chunk)
                self._show(chunk)

    def _show(self, chunk: bytes) -> None:
        self._is_echoing = True
        try:
            if self._echo:
                self._echo(chunk)
        except (OSError, ValueError):
            # Whoever was watching has gone, as after `| head`. The row is still wanted.
            self._echo = None
        self._is_echoing = False

    def finish(self) -> Transcript:
        """Waits for the rest of the output, but not for a server that the check has left running."""
        patience, most = 1 / _TICK_SECONDS, self.output.size + _LARGEST_PIPE_BYTES
        while self.is_alive() and patience > 0:
            self.join(_TICK_SECONDS)
            patience -= not self._is_echoing or self.output.size > most
        with self._adding:
            self._is_done = True
        return self.output


def run(check: Check, timeout: float | None, echo: Echo | None, interruption: Interruption) -> Outcome:
    if interruption.cause:
        return _interrupted(Transcript(), interruption)
    return _call(check, interruption) if callable(check) else _execute(check, timeout, echo, interruption)


def _interrupted(output: Transcript, interruption: Interruption) -> Outcome:
    return Outcome(None, output, note(f"interrupted by {interruption.cause}"))


def _execute(
    command: Sequence[str], timeout: float | None, echo: Echo | None, interruption: Interruption
) -> Outcome:
    # A group of its own would cost the check its terminal, and with that any password prompt.
    own_group = sys.platform != "win32" and (timeout is not None or not os.isatty(0))
    try:
        process = process_tree.start(command, own_group=own_group)
    except FileNotFoundError:
        return Outcome(_NOT_FOUND, Transcript(), f"ledgerpress: {command[0]}: command not found")
    except OSError as error:
        return Outcome(_CANNOT_RUN, Transcript(), f"ledgerpress: {command[0]}: {error.strerror or error}")
    assert process.stdout
    reader = _Reader(process.stdout, echo)
    reader.start()
    code = _wait(process, timeout, interruption)
    if code == -signal.SIGINT and not own_group and not interruption.cause:
        # Ctrl-C reached the check, and this is not the thread that hears of it.
        return Outcome(None, reader.finish(), note("interrupted by SIGINT"))
    was_interrupted = interruption.cause is not None
    if code is None or was_interrupted:
        has_heard = interruption.signal == signal.SIGINT and not own_group
        process_tree.end(
            process, 0 if has_heard else interruption.signal or signal.SIGTERM, own_group=own_group
        )
    output = reader.finish()
    if was_interrupted:
        return _interrupted(output, interruption)
    if code is None:
        return Outcome(_TIMED_OUT, output, note(f"timed out after {timeout:g} s"))
    return Outcome(code, output, _crash(code))


def _wait(
    process: "subprocess.Popen[bytes]", timeout: float | None, interruption: Interruption
) -> int | None:
    deadline = time.monotonic() + (timeout or float("inf"))
    try:
        while not interruption.cause and time.monotonic() < deadline:
            with suppress(subprocess.TimeoutExpired):
                return process.wait(_TICK_SECONDS)
    except BaseException as error:
        # From one of the calling program's own signal handlers.
        interruption.error = error
    return process.poll()


def _crash(code: int) -> str:
    if code >= _WINDOWS_CRASHES:
        return note(f"crashed with status 0x{code:08X}")
    if code >= 0:
        return ""
    name = next((each.name for each in signal.Signals if each == -code), str(-code))
    return note(f"killed by signal {name} ({signal.strsignal(-code)})")


def _call(function: Callable[[], object], interruption: Interruption) -> Outcome:
    output = Transcript()
    try:
        try:
            interruption.stops_python = True
            result = function()
        finally:
            interruption.stops_python = False
    except Stopped:
        return _interrupted(output, interruption)
    except (Exception, SystemExit) as error:
        import traceback

        frames = error.__traceback__ and error.__traceback__.tb_next
        text = "".join(traceback.format_exception(type(error), error, frames))
        output.add(text.encode(errors="backslashreplace"))
        return Outcome(1, output, raised=not isinstance(error, AssertionError))
    except BaseException as error:
        interruption.error = error
        return _interrupted(output, interruption)
    verdict, said = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
    output.add(str(said).encode(errors="backslashreplace"))
    # Nothing else is a verdict: a forgotten `return` or a truthy "failed" must never count as a pass.
    if isinstance(verdict, bool):
        return Outcome(int(not verdict), output)
    return Outcome(None, output, note(f"the function returned {type(verdict).__name__}, not True or False"))
