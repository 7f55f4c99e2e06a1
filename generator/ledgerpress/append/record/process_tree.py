"""Starting a command so that it can be ended with everything that it started."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_GRACE_SECONDS = 2.0


def start(command: Sequence[str], *, own_group: bool) -> "subprocess.Popen[bytes]":
    program = command[0]
    if sys.platform == "win32":
        # Windows itself would find npm.exe, and not npm.cmd.
        program = shutil.which(program) or program
    # One pipe for both streams, since two would lose the order of their lines.
    return subprocess.Popen(
        [program, *command[1:]],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        start_new_session=own_group,
    )


if sys.platform == "win32":

    def end(process: "subprocess.Popen[bytes]", first: int, *, own_group: bool) -> None:
        with suppress(OSError):
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
        process.kill()
        process.wait()

else:

    def end(process: "subprocess.Popen[bytes]", first: int, *, own_group: bool) -> None:
        """Sends `first` (0 sends nothing), leaves a moment to clean up, and kills what is left."""
        leader = [-process.pid] if own_group else [process.pid] if process.poll() is None else []
        family = _descendants(process.pid) if process.poll() is None else []
        _send([*leader, *(pid for pid in family if not own_group or _group(pid) != process.pid)], first)
        deadline = time.monotonic() + _GRACE_SECONDS
        while time.monotonic() < deadline and (process.poll() is None or any(map(_is_running, family))):
            time.sleep(0.01)
        _send([*(leader if own_group else []), *filter(_is_running, family)], signal.SIGKILL)
        process.kill()
        process.wait()

    def _send(targets: list[int], number: int) -> None:
        for target in targets:
            with suppress(OSError):
                os.kill(target, number)

    def _group(pid: int) -> int | None:
        with suppress(OSError):
            return os.getpgid(pid)
        return None

    def _status(pid: int | str) -> list[bytes]:
        """State, parent and more. Empty if the process is gone, or the system has no /proc."""
        with suppress(OSError):
            return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        return []

    def _is_running(pid: int) -> bool:
        return _status(pid)[:1] not in ([], [b"Z"])

    def _descendants(root: int) -> list[int]:
        """A signal to the group misses a child that has made a group of its own."""
        children: dict[int, list[int]] = {}
        for folder in Path("/proc").glob("[0-9]*"):
            if status := _status(folder.name):
                children.setdefault(int(status[1]), []).append(int(folder.name))
        found = [root]
        for pid in found:
            found += children.pop(pid, [])
        return found[1:]
