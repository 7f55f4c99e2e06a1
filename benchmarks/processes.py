"""Timing whole processes."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import IO, NamedTuple

LEDGERPRESS = [sys.executable, "-m", "ledgerpress"]


class Measure(NamedTuple):
    seconds: float
    megabytes: float
    """The peak of the largest process; 0 where the system does not say."""


class Work(NamedTuple):
    command: Sequence[str | Path]
    folder: Path
    prepare: Callable[[], object] = lambda: None


def _once(work: Work, log: IO[bytes]) -> Measure:
    work.prepare()
    # Without compiled bytecode, imports take twice as long as they do for a user.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    start = time.perf_counter()
    process = subprocess.Popen(work.command, cwd=work.folder, env=env, stdout=subprocess.DEVNULL, stderr=log)
    megabytes = 0.0
    if hasattr(os, "wait4"):
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    if process.wait():
        log.seek(0)
        raise SystemExit(
            f"{log.read().decode(errors='replace')}{work.command} exited with {process.returncode}"
        )
    return Measure(time.perf_counter() - start, megabytes)


def medians(works: Sequence[Work], repeats: int) -> list[Measure]:
    """Takes turns, so that a machine whose speed drifts treats them all alike."""
    with tempfile.TemporaryFile() as log:
        rounds = [[_once(work, log) for work in works] for _ in range(repeats)]
    return [Measure(*map(statistics.median, zip(*own, strict=True))) for own in zip(*rounds, strict=True)]


def megabytes_in(folder: Path) -> float:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6
