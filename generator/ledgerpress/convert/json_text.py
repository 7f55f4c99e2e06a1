"""JSON that is read whole, with a remedy for each usual way of writing it wrong."""

import json
import re
from pathlib import Path
from typing import Any

from ledgerpress.convert.text import refuse_merge_conflict
from ledgerpress.errors import InputError
from ledgerpress.ledger.decode import SyntaxFault, json_integer, syntax_fault

# NaN and Infinity are null, as they are when streamed, so that a file's size changes none of its rows.
_DECODER = json.JSONDecoder(parse_int=json_integer, parse_constant=lambda name: None)
_REMEDIES = {
    SyntaxFault.BACKSLASH: "Double each backslash in a string.",
    SyntaxFault.CONTROL: "Write a line break or tab in a string as \\n or \\t.",
}
_SPACE = re.compile(r"[\s\ufeff]*")


def parsed(text: str, path: Path | str) -> Any:
    """One JSON value, or a list of them where several follow one another, as jq writes them."""
    values: list[Any] = []
    end = _skip_space(text, 0)
    try:
        while end < len(text) or not values:
            value, end = _DECODER.raw_decode(text, end)
            values.append(value)
            end = _skip_space(text, end)
    except RecursionError:
        raise InputError(f"{path} is nested too deeply to be read. Flatten its records.") from None
    except json.JSONDecodeError as error:
        if isinstance(path, Path):
            refuse_merge_conflict(path)
        if error.pos >= len(text.rstrip()) or syntax_fault(error) is SyntaxFault.CUT_OFF:
            raise cut_off(path) from None
        raise InputError(
            f"{path}:{error.lineno}: not valid JSON at column {error.colno}. {_remedy(text, error)}"
        ) from None
    if len(values) == 1:
        return values[0]
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def _skip_space(text: str, start: int) -> int:
    match = _SPACE.match(text, start)
    return match.end() if match else start


def _remedy(text: str, error: json.JSONDecodeError) -> str:
    here = text[error.pos : error.pos + 40]
    if re.match(r",?\s*[\]}]", here):
        return "Remove the comma before the closing bracket."
    if here.startswith("```"):
        return "Remove the Markdown fence around it."
    if here.startswith(("//", "/*", "#")):
        return "Remove the comment: JSON has none."
    if here.startswith(("'", "True", "False", "None")):
        return "This looks like printed Python. Write it with json.dump."
    return _REMEDIES.get(syntax_fault(error), "Check the quotes and commas there.")


def cut_off(path: Path | str) -> InputError:
    return InputError(f"{path} is cut off before its JSON ends. Wait for its writer, or get a whole copy.")
