"""A command that is given as one text, as --observe's is."""

import re
import shlex
import sys

from ledgerpress.errors import InputError

_QUOTED = re.compile(r"""\\.|'[^']*+'|"(?:[^"\\]|\\.)*+\"""", re.DOTALL)
_QUOTED_ON_WINDOWS = re.compile(r"""'[^']*+'|"[^"]*+\"""")


def split_command(text: str) -> list[str]:
    on_windows = sys.platform == "win32"
    # As arguments they could turn a check into one that always passes: `echo $x | grep ok` is just an echo.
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
