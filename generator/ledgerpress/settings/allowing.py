"""Adds fingerprints to the setting `allowed_secrets`, and leaves the rest of the file as it was written."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.settings.load import own_table
from ledgerpress.system.text import decoded

_LIST_OPENS = re.compile(r"^[ \t]*allowed_secrets[ \t]*=[ \t]*\[", re.MULTILINE)
_OUR_TABLE = re.compile(r"^[ \t]*\[tool\.ledgerpress\].*\n", re.MULTILINE)


def add_allowed_secrets(path: Path, fingerprints: Sequence[str]) -> None:
    text = decoded(path.read_bytes()).text if path.exists() else ""
    newline = "\r\n" if "\r\n" in text else "\n"
    entries = "".join(f"{newline}  {json.dumps(each)}," for each in fingerprints)
    setting = f"allowed_secrets = [{entries}{newline}]{newline}"
    if opening := _LIST_OPENS.search(text):
        text = text[: opening.end()] + entries + newline + text[opening.end() :]
    elif path.name != "pyproject.toml":
        text = setting + text
    elif heading := _OUR_TABLE.search(text):
        text = text[: heading.end()] + setting + text[heading.end() :]
    else:
        text += f"{newline}[tool.ledgerpress]{newline}{setting}"
    try:
        # TOML has other ways to write a table, so the result is read back before it is saved.
        table = own_table(path, text.encode())
        if table and set(fingerprints) <= set(table.texts("allowed_secrets") or ()):
            path.write_bytes(text.encode())
            return
    except (InputError, OSError):
        pass
    raise InputError(f"Cannot change {path}. Add this to the settings in it by hand:\n{setting.rstrip()}")
