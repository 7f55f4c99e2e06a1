"""Secrets in a ledger's lines as they are stored, so that a removal changes no other byte."""

import json
import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import accumulate

from ledgerpress.leaks.patterns import HINTS, LOWER_CASE_HINTS
from ledgerpress.leaks.text import (
    Context,
    Secret,
    find_secrets,
    fingerprint,
    home_path_edits,
)
from ledgerpress.leaks.views import FILLER, Edit, edited, unescaped

# What is left of a private key that was written into the ledger with its line breaks unescaped.
_KEY_LINE = r"(?=[^\n]*[a-z])(?=[^\n]*[A-Z])(?:[A-Za-z0-9+/]{64}|[A-Za-z0-9+/]{70})(?![^\r\n])"
_SEARCHES = [(hint[0].encode(), re.compile(hint.encode()).search) for hint in HINTS if hint[0] != "/"]
_SEARCHES += [(b"@", re.compile(hint.encode()).search) for hint in HINTS if hint[0] == "/"]
_LOWER_CASE_SEARCHES = [re.compile(hint.encode()).search for hint in LOWER_CASE_HINTS]
_BARE_BASE64 = re.compile(rb"[A-Za-z0-9+/]{64}")
_ESCAPED_FILLER = re.compile(rb"\\u00(?:1[bB]\[[0-9;]{0,40}+[mK]|00)")
_FILLER = re.compile(FILLER.encode())
_ESCAPED_ASCII = re.compile(rb"\\u00(?:00|1[bB]|[2-7])")
_DISGUISES = [(b"\\", _ESCAPED_ASCII.search)]
_DISGUISES += [(filler[:1], re.compile(filler).search) for filler in (b"\x1b", b"\0", b"x00")]
_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"([ \t\r]*+:)?', re.DOTALL)

_Search = Callable[[bytes, int], re.Match[bytes] | None]


def _has_hint(data: bytes) -> bool:
    if any(needed in data and search(data) for needed, search in _SEARCHES):
        return True
    lower = data.lower()
    return any(search(lower) for search in _LOWER_CASE_SEARCHES)


def _has_filler(data: bytes) -> bool:
    return b"\x1b" in data or b"\0" in data or b"x00" in data


def may_hold_secret(data: bytes) -> bool:
    """A quick test of JSON text, which is False only if none of its strings holds a secret."""
    if _has_hint(data):
        return True
    if not _has_filler(data) and not _ESCAPED_ASCII.search(data):
        return False
    plain = _ESCAPED_FILLER.sub(b"", data)
    if _ESCAPED_ASCII.search(plain):
        plain = unescaped(plain.decode("latin-1")).text.encode("ascii", "replace")
    return _has_hint(_FILLER.sub(b"", plain) if _has_filler(plain) else plain)


def _lines_with(search: _Search, text: bytes, starts: list[int]) -> Iterator[int]:
    """Yields the index of each line in which a match begins. `starts` ends with the place after the text."""
    position = 0
    while match := search(text, position):
        following = bisect_right(starts, match.start())
        yield following - 1
        position = starts[following]


def suspects(lines: Sequence[bytes]) -> list[int]:
    """Returns the indexes of the lines that may hold a secret. Give it a few hundred lines at a time."""
    # One search of them all for each hint takes a small part of the time of a search in each.
    text, starts = b"\n".join(lines), list(accumulate([len(line) + 1 for line in lines], initial=0))
    lower = text.lower()
    searches = [(search, text) for needed, search in _SEARCHES if needed in text]
    searches += [(search, lower) for search in _LOWER_CASE_SEARCHES]
    found = {index for search in searches for index in _lines_with(*search, starts)}
    searches = [(search, text) for needed, search in _DISGUISES if needed in text]
    disguised = {index for search in searches for index in _lines_with(*search, starts)} - found
    if may_hold_secret(b"\n".join([lines[index] for index in sorted(disguised)])):
        found.update(index for index in disguised if may_hold_secret(lines[index]))
    # "{" sorts after all of base64, so one comparison a line clears a block of objects.
    if lines and min(lines) < b"{":
        found.update(index for index, line in enumerate(lines) if _BARE_BASE64.match(line))
    return sorted(found)


def _is_json(line: str) -> bool:
    try:
        json.loads(line.removeprefix("\ufeff"), parse_int=len)
    except (ValueError, RecursionError):
        return False
    return True


def _texts(line: str) -> Iterator[tuple[str, str, Callable[[int], int]]]:
    """Yields each string's text, its context, and a function from its positions to the line's.

    The line is searched and not parsed, because a parser would drop the first value of a repeated key.
    """
    if not _is_json(line):
        view = unescaped(line)
        yield view.text, "", view.stored_at
        return
    context, position = Context(), 0
    for string in _STRING.finditer(line):
        is_key, start = string[2] is not None, string.start(1)
        if "}" in line[position : string.start()]:
            context.clear()
        view = unescaped(string[1])
        yield view.text, "" if is_key else context.text, lambda at: start + view.stored_at(at)  # noqa: B023
        (context.after_key if is_key else context.after_string)(view.text)
        position = string.end()


def _secrets(line: str, allowed: Collection[str]) -> list[Secret]:
    if key_line := re.match(_KEY_LINE, line):
        secret = Secret(*key_line.span(), "private-key", fingerprint("private-key", key_line[0]))
        return [] if secret.rule in allowed or secret.fingerprint in allowed else [secret]
    return [
        secret._replace(start=stored_at(secret.start), end=stored_at(secret.end))
        for text, context, stored_at in _texts(line)
        for secret in find_secrets(text, allowed, context)
    ]


def secrets_in_line(raw: bytes, allowed: Collection[str]) -> list[Secret]:
    return _secrets(raw.decode(errors="surrogateescape"), allowed)


def without_secrets(raw: bytes, allowed: Collection[str]) -> bytes:
    line = raw.decode(errors="surrogateescape")
    while secrets := _secrets(line, allowed):
        line = edited(line, (secret.removal() for secret in secrets))
    return line.encode(errors="surrogateescape")


def may_name_user(data: bytes) -> bool:
    return b"home" in data or b"users" in data.lower()


def without_user_names(raw: bytes) -> bytes:
    if not may_name_user(raw):
        return raw
    line = raw.decode(errors="surrogateescape")
    edits = [
        Edit(stored_at(edit.start), stored_at(edit.end), edit.text)
        for text, _, stored_at in _texts(line)
        for edit in home_path_edits(text)
    ]
    return edited(line, edits).encode(errors="surrogateescape")
