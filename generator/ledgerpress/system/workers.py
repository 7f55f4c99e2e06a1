"""Worker processes, started afresh on every platform, which take and answer requests as pickles on pipes.

Two libraries were tried in its place. ProcessPoolExecutor imports the caller's main module again, so a script
that calls `read_figures` without a `__main__` guard runs twice and fails. The workers of loky avoid that, but
stay alive after their parent is killed.
"""

import gc
import importlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any, NoReturn

from ledgerpress.errors import InputError
from ledgerpress.system.memory import OUT_OF_MEMORY, ending_if_memory_runs_out

_VARIABLE = "LEDGERPRESS_WORKERS"
_MOST_WORKERS = 8
_LARGE_BYTES = 12_000_000
_START = "import sys; from ledgerpress.system.workers import serve; serve(sys.argv[1])"
# Idle BLAS threads would only take memory and start-up time, and glibc would reserve 64 MB for each of ours.
_FRUGAL = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "1"}
_READY = b"\0ready\n"


def chosen_workers() -> int | None:
    """The number of workers that the environment asks for, if it does."""
    chosen = os.environ.get(_VARIABLE)
    if chosen and not (chosen.isdecimal() and len(chosen) < 9 and int(chosen) <= 64):
        raise InputError(f"{_VARIABLE} must be a whole number from 0 to 64. Change it, or unset it.")
    return int(chosen) if chosen else None


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_WORKERS)


def has_spare_core() -> bool:
    """Whether to give a side job, such as drawing charts, to a worker."""
    chosen = chosen_workers()
    return usable_cores() > 1 if chosen is None else chosen > 0


def readers_for(ledger_bytes: int) -> int:
    """The number of workers that should read a ledger of this size, which is 0 for a small one."""
    if (chosen := chosen_workers()) is not None:
        return chosen
    return usable_cores() if ledger_bytes >= _LARGE_BYTES else 0


def _private_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Takes the pipes away from the standard streams, where no library can then get at them.

    On Windows, importing NumPy would otherwise wait for ever on the thread that reads standard input.
    """
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    with Path(os.devnull).open("rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return pipes


class WorkerStoppedError(InputError):
    """It says nothing about the input."""


@ending_if_memory_runs_out(OUT_OF_MEMORY)
def serve(module: str) -> None:
    """Runs a worker, which answers each request with the module's `work` until its parent goes."""
    # The parent answers for Ctrl+C.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, answers = SimpleQueue[bytes](), SimpleQueue[bytes]()
    request_pipe, answer_pipe = _private_pipes()

    # With a thread at each pipe, neither process ever waits for the other to be ready to read.
    def receive() -> None:
        try:
            while True:
                requests.put(pickle.load(request_pipe))
        finally:
            os._exit(0)

    def send() -> None:
        try:
            while True:
                answer_pipe.write(answers.get())
                answer_pipe.flush()
        finally:
            os._exit(0)

    answers.put(_READY)
    for task in (receive, send):
        threading.Thread(target=task, daemon=True).start()
    # A worker makes many small objects, in few cycles, so frequent collections would find next to nothing.
    gc.set_threshold(400_000)
    work = importlib.import_module(module).work
    while True:
        answers.put(pickle.dumps(work(*pickle.loads(requests.get()))))


class _Process:
    def __init__(self, stack: ExitStack, module: str) -> None:
        self._log = stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _START, module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | _FRUGAL | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        stack.callback(self._stop)
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._requests: IO[bytes] = self._process.stdin
        self._answers: IO[bytes] = self._process.stdout
        self._is_ready = False

    def _stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._answers.close()
        with suppress(OSError):
            self._requests.close()

    def _died(self) -> NoReturn:
        code = self._process.wait()
        if code == OUT_OF_MEMORY:
            raise MemoryError
        self._log.seek(0)
        last_words = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        raise WorkerStoppedError(
            f"A worker process stopped ({last_words or f'exit {code}'}), so nothing was written. It may have "
            f"run out of memory. Run the command again, or set {_VARIABLE}=0 to work in one process."
        )

    def send(self, request: object) -> None:
        try:
            # Pickled twice, so that the worker's receiving thread has nothing to import.
            pickle.dump(pickle.dumps(request), self._requests)
            self._requests.flush()
        except OSError:
            self._died()

    def answer(self) -> Any:
        # Python's start-up may have printed something first, as a sitecustomize module can.
        while not self._is_ready:
            self._is_ready = (self._answers.readline() or self._died()).endswith(_READY)
        try:
            return pickle.load(self._answers)
        except (EOFError, pickle.UnpicklingError):
            self._died()


class Pool:
    """Gives requests to its workers in turn. Answers come in the order of their requests."""

    def __init__(self, processes: list[_Process]) -> None:
        self._processes = deque(processes)
        self._working: deque[_Process] = deque()

    def submit(self, *arguments: object) -> None:
        self._processes[0].send(arguments)
        self._working.append(self._processes[0])
        self._processes.rotate()

    def answers(self, *, leaving: int = 0) -> Iterator[Any]:
        """Yields the oldest answers, until only `leaving` requests are outstanding."""
        while len(self._working) > leaving:
            yield self._working.popleft().answer()


@contextmanager
def started(workers: int, module: str) -> Iterator[Pool]:
    """Starts workers that each import `module`, and call its `work` with the arguments of every request."""
    with ExitStack() as stack:
        yield Pool([_Process(stack, module) for _ in range(workers)])
