"""Command lines for Windows' shell, which runs every .cmd and .bat file, such as npm's shim.

The shell has rules of its own for quotes, so with Python's quoting the argument `a&ver` would run `ver`.
"""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import PureWindowsPath

from ledgerpress.errors import InputError

_SHELL_VARIABLES = {"CD", "DATE", "TIME", "RANDOM", "ERRORLEVEL", "CMDCMDLINE", "CMDEXTVERSION", "PROMPT"}
_WHOLE_SHELL_COMMAND = r"(?is)\s*(cmd(?:\.exe)?(?:\s+/[abd-z][\w:]*)*\s+/c)\s+(.*\S)\s*"


def split_shell_command(text: str) -> list[str] | None:
    """Splits `cmd /c "..."` into words, the last of them the shell's text as it was written."""
    if not (match := re.fullmatch(_WHOLE_SHELL_COMMAND, text)):
        return None
    script = match[2]
    is_quoted = len(script) > 1 and script[0] == script[-1] and script[0] in "\"'"
    return [*match[1].split(), script[1:-1] if is_quoted else script]


def command_line(command: Sequence[str]) -> str:
    """Returns the line that gives a program each of these arguments as it is."""
    # It loads three compression libraries, which `record` needs nowhere else.
    import shutil

    # Windows itself would find npm.exe, and not npm.cmd.
    program, arguments = shutil.which(command[0]) or command[0], command[1:]
    path = PureWindowsPath(program.lower().rstrip(". "))
    if path.suffix in (".cmd", ".bat"):
        _refuse_what_quotes_cannot_protect(command)
        shell = subprocess.list2cmdline([os.environ.get("COMSPEC", "cmd.exe")])
        return f'{shell} /d /v:off /s /c "{" ".join(map(_quoted, [program, *arguments]))}"'
    if path.stem == "cmd" and [each.lower() for each in arguments[-2:-1]] == ["/c"]:
        # The shell strips the outer quotes, and would not understand an escape of the inner ones.
        return f'{subprocess.list2cmdline([program, *arguments[:-1]])} "{arguments[-1]}"'
    return subprocess.list2cmdline([program, *arguments])


def _refuse_what_quotes_cannot_protect(command: Sequence[str]) -> None:
    text = " ".join(command[1:])
    names = re.findall(r"%([^%:]+)(?=(?::[^%]*)?%)", text)
    variables = [name for name in names if name.upper() in _SHELL_VARIABLES or name in os.environ]
    if variables or "\n" in text or "\r" in text:
        what = f"%{variables[0]}%" if variables else "a line break"
        raise InputError(
            f"{command[0]} is a batch file, and Windows cannot give one an argument that holds {what}. "
            "Pass that text in a file, or run the program that the batch file starts."
        )


def _quoted(argument: str) -> str:
    if re.fullmatch(r"[\w#$*+./:?@\\-]+", argument):
        return argument
    # A quote is doubled, since the shell would take \" for the end of the quotes. The program that the batch
    # file starts halves the backslashes before a quote.
    text = re.sub(r'(\\+)(?="|\Z)', r"\1\1", argument).replace('"', '""')
    return f'"{text}"'
