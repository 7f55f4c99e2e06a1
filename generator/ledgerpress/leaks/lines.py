"""Secrets in a ledger's lines as they are stored, so that a removal changes no other byte."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence

from ledgerpress.leaks.patterns import HINTS
from ledgerpress.leaks.text import (
    Secret,
    context_after,
    context_of_member,
    find_secrets,
    fingerprint,
    home_path_edits,
)
from ledgerpress.leaks.views import Edit, edited, unescaped

# What is left of a private key that was written into the ledger with its line breaks unescaped.
_KEY_LINE = r"(?=[^\n]*[a-z])(?=[^\n]*[A-Z])(?:[A-Za-z0-9+/]{64}|[A-Za-z0-9+/]{70})(?![^\r\n])"
_SEARCHES = [(hint[0].encode(), re.compile(hint.encode()).search) for hint in HINTS if hint[0] != "/"]
_SEARCHES += [(b"@", re.compile(hint.encode()).search) for hint in HINTS if hint[0] == "/"]
_BARE_BASE64 = re.compile(rb"[A-Za-z0-9+/]{64}")
_ESCAPED_COLOUR = re.compile(rb"\\u001[bB]\[[0-9;]{0,40}+[mK]")
_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,40}+[mK]")
_ESCAPED_ASCII = re.compile(rb"\\u00(?:1[bB]|[2-7])")
_STRING = re.compile(r'"((?:[^"\\]++|\\.)*+)"([ \t\r]*+:)?', re.DOTALL)


def _has_hint(data: bytes) -> bool:
    return any(needed in data and search(data) for needed, search in _SEARCHES)


def may_hold_secret(data: bytes) -> bool:
    """A quick test of JSON text, which is False only if none of its strings holds a secret."""
    if _has_hint(data):
        return True
    if b"\x1b" not in data and not _ESCAPED_ASCII.search(data):
        return False
    plain = _ESCAPED_COLOUR.sub(b"", data)
    if _ESCAPED_ASCII.search(plain):
        plain = unescaped(plain.decode("latin-1")).text.encode("ascii", "replace")
    return _has_hint(_COLOUR.sub(b"", plain) if b"\x1b" in plain else plain)


def suspects(lines: Sequence[bytes]) -> list[int]:
    """Returns the indexes of the lines that may hold a secret. Give it a few hundred lines at a time."""
    if may_hold_secret(b"\n".join(lines)):
        return [i for i, line in enumerate(lines) if may_hold_secret(line) or _BARE_BASE64.match(line)]
    # "{" sorts after all of base64, so one comparison a line clears a block of objects.
    if not lines or min(lines) >= b"{":
        return []
    return [i for i, line in enumerate(lines) if _BARE_BASE64.match(line)]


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
    context, position = "", 0
    for string in _STRING.finditer(line):
        is_key, start = string[2] is not None, string.start(1)
        if is_key or "}" in line[position : string.start()]:
            context = ""
        view = unescaped(string[1])
        yield view.text, context, lambda at: start + view.stored_at(at)  # noqa: B023
        context = context_of_member(view.text) if is_key else context_after(view.text, context)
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
