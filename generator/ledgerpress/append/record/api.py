"""`record_check`, which is the `record` command for a Python program."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ledgerpress.append.record.recorder import Recorded, Recorder
from ledgerpress.append.record.request import RecordRequest
from ledgerpress.append.record.running import Check
from ledgerpress.errors import InputError

PathName = str | os.PathLike[str]
Step = Sequence[PathName] | Callable[[], object]


def record_check(
    check: Step | None,
    *,
    goal: str,
    task: str,
    agent: str | None = None,
    run: str | None = None,
    stage: str | None = None,
    commit: str | None = None,
    url: str | None = None,
    measures: Mapping[str, float] | None = None,
    extra: Mapping[str, Any] | None = None,
    observe: Step | None = None,
    control: bool = False,
    key: str | None = None,
    settle: bool = False,
    timeout: float | None = None,
    keep_home_paths: bool = False,
    show_output: bool = False,
    ledger: PathName | None = None,
    project: PathName = ".",
) -> Recorded:
    """Run a check and append its row, as `ledgerpress record` does. The row is on disk when this returns.

    `check` and `observe` are each a command as a list, or a function that returns True or False, alone or
    with its output as `(verdict, text)`. A function that raises has failed; any other result is untested.

    `measures` gives numbers such as {"cost": 0.14, "tokens": 5200}. The time taken is always recorded.

    A key with an intent and no receipt is an EvidenceError; a bad argument, or a ledger that cannot be
    written, an InputError. An interruption is recorded as untested, and then takes its course.
    """
    request = RecordRequest(
        check=_as_check(check),
        names={
            "goal": goal,
            "task": task,
            "agent": agent,
            "run": run,
            "stage": stage,
            "commit": commit,
            "url": url,
        },
        extra=extra or {},
        measures=dict(measures or {}),
        observer=_as_check(observe),
        control=bool(control),
        key=key,
        settle=settle,
        timeout=timeout,
        keep_home_paths=keep_home_paths,
        ledger=None if ledger is None else Path(ledger),
        folder=Path(project),
    )
    recorder = Recorder(request, show_on_stdout if show_output else None)
    recorded = recorder.record()
    recorder.interruption.resume()
    return recorded


def _as_check(step: object) -> Check | None:
    if step is None or callable(step):
        return step
    if isinstance(step, list | tuple) and all(isinstance(word, str | os.PathLike) for word in step):
        return [os.fsdecode(word) for word in step]
    raise InputError("A check is a function, or a command as a list of texts, such as ['pytest', '-q'].")


def show_on_stdout(chunk: bytes) -> None:
    stream = sys.stdout
    if stream is None:
        return
    if hasattr(stream, "buffer"):
        stream.flush()
        stream.buffer.write(chunk)
    else:
        stream.write(chunk.decode(errors="replace"))
    stream.flush()
