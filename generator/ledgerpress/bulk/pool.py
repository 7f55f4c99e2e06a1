"""Worker processes, started afresh on every platform, so that no caller's main module is imported again."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO, TYPE_CHECKING, Any, NoReturn

from ledgerpress.errors import InputError

if TYPE_CHECKING:
    from ledgerpress.bulk.worker import Answer, Job, Range

WORKERS_VARIABLE = "LEDGERPRESS_WORKERS"
_LARGE_BYTES = 12_000_000
_MOST_WORKERS = 8
_RANGES_AHEAD = 3
_START = "import os; from ledgerpress.bulk.worker import work; work(); os._exit(0)"


def worker_count(ledger_bytes: int) -> int:
    """0 for the ordinary reader."""
    if chosen := os.environ.get(WORKERS_VARIABLE):
        if not (chosen.isdecimal() and int(chosen) <= 64):
            raise InputError(
                f"{WORKERS_VARIABLE} must be a whole number from 0 to 64. Change it, or unset it."
            )
        return int(chosen)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_WORKERS) if ledger_bytes >= _LARGE_BYTES else 0


class _Process:
    def __init__(self, stack: ExitStack) -> None:
        self._log = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            # Idle BLAS threads would only take memory and start-up time.
            env=os.environ
            | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "OPENBLAS_NUM_THREADS": "1"},
        )
        stack.callback(self._stop)
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._requests: IO[bytes] = self._process.stdin
        self._answers: IO[bytes] = self._process.stdout

    def _stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._answers.close()
        self.end_input()

    def _died(self) -> NoReturn:
        code = self._process.wait()
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(
            f"A worker process stopped ({last_words or f'exit {code}'}), so nothing was written. It may have "
            f"run out of memory. Run the command again, or set {WORKERS_VARIABLE}=0 to read in one process."
        )

    def send(self, message: object) -> None:
        try:
            pickle.dump(message, self._requests)
            self._requests.flush()
        except OSError:
            self._died()

    def await_range(self) -> None:
        if not self._answers.read(1):
            self._died()

    def end_input(self) -> None:
        with suppress(OSError):
            self._requests.close()

    def answer(self) -> Any:
        try:
            return pickle.load(self._answers)
        except (EOFError, pickle.UnpicklingError):
            self._died()


class Pool:
    def __init__(self, processes: list[_Process]) -> None:
        self._processes = deque(processes)
        self._working: deque[_Process] = deque()

    def submit(self, span: "Range") -> None:
        """Waits while the workers are well behind, so that progress is theirs and not the disk's."""
        if len(self._working) >= _RANGES_AHEAD * len(self._processes):
            self._working.popleft().await_range()
        self._processes[0].send(span)
        self._working.append(self._processes[0])
        self._processes.rotate()

    def answers(self) -> list["Answer"]:
        for process in self._processes:
            process.end_input()
        for process in self._working:
            process.await_range()
        return [process.answer() for process in self._processes]


@contextmanager
def started(workers: int, job: "Job") -> Iterator[Pool]:
    with ExitStack() as stack:
        processes = [_Process(stack) for _ in range(workers)]
        for process in processes:
            process.send(job)
        yield Pool(processes)
