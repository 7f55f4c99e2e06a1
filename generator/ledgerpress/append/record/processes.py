"""Splitting a command into words, starting it, and ending it with every process that it started."""

import os
import re
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from ledgerpress.append.record import cmd_exe
from ledgerpress.errors import InputError

_GRACE_SECONDS = 2.0
_QUOTED = re.compile(r"""\\.|'[^']*+'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)
_QUOTED_ON_WINDOWS = re.compile(r"""'[^']*+'|"[^"]*+\"""")


def split_command(text: str) -> list[str]:
    """Splits the text of --observe into a program and its arguments, and refuses a shell's operators."""
    on_windows = sys.platform == "win32"
    if on_windows and (shell_command := cmd_exe.split_shell_command(text)):
        return shell_command
    # Passed on as arguments, they could make a check always pass: `echo $x | grep ok` is only an echo.
    if operator := re.search(
        r"[|&;<>`$\n]", (_QUOTED_ON_WINDOWS if on_windows else _QUOTED).sub("", text.strip())
    ):
        shell = 'cmd /c "..."' if on_windows else "sh -c '...'"
        raise InputError(
            f"--observe runs without a shell, so {operator[0]!r} would be passed on as plain text. "
            f"Put it in quotes if that is meant, or else write: {shell}"
        )
    words = shlex.shlex(text, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if on_windows:
        words.escape = ""
    try:
        return list(words)
    except ValueError as error:
        raise InputError(f"--observe cannot be split into words: {str(error).lower()}.") from None


def start(command: Sequence[str], *, own_group: bool) -> "subprocess.Popen[bytes]":
    # Both streams share one pipe, because two pipes would lose the order of their lines.
    return subprocess.Popen(
        cmd_exe.command_line(command) if sys.platform == "win32" else command,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        start_new_session=own_group,
    )


if sys.platform == "win32":

    def end(process: "subprocess.Popen[bytes]", first_signal: int, *, own_group: bool) -> None:
        with suppress(OSError):
            subprocess.run(["taskkill", "/T", "/F", "/PID", str(process.pid)], capture_output=True)
        process.kill()
        process.wait()

else:

    def end(process: "subprocess.Popen[bytes]", first_signal: int, *, own_group: bool) -> None:
        """Sends `first_signal` unless it is 0, allows a moment to clean up, and kills what is left."""
        leader = [-process.pid] if own_group else [process.pid] if process.poll() is None else []
        family = _descendants(process.pid) if process.poll() is None else []
        outside_group = [pid for pid in family if not own_group or _group(pid) != process.pid]
        _send([*leader, *outside_group], first_signal)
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
        """Returns the process's state, parent and more, or nothing if it is gone or there is no /proc."""
        with suppress(OSError):
            return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()
        return []

    def _is_running(pid: int) -> bool:
        return _status(pid)[:1] not in ([], [b"Z"])

    def _descendants(root: int) -> list[int]:
        """Returns every descendant, since a signal to the group misses one that made its own group."""
        children: dict[int, list[int]] = {}
        for folder in Path("/proc").glob("[0-9]*"):
            if status := _status(folder.name):
                children.setdefault(int(status[1]), []).append(int(folder.name))
        found = [root]
        for pid in found:
            found += children.pop(pid, [])
        return found[1:]
