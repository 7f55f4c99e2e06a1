"""Finding and removing secrets and user names in decoded text and in JSON values."""

import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from ledgerpress.errors import InputError
from ledgerpress.leaks.patterns import HINTS, KEY_OPENS, NAMES_CREDENTIAL, RULES, shapes
from ledgerpress.leaks.views import Edit, edited, unescaped, without_colours

USER = "USER"

_ANY_HINT = re.compile("|".join(HINTS), re.ASCII)
_ALLOWANCE = rf"(?:{'|'.join(RULES)})(?::[0-9a-f]{{12}})?"
_NAME = r"[\w$@+-]++(?:\.[\w$@+-]++)*+"
HOME_PATH = (
    # Windows, where a name may hold spaces if the path goes on.
    rf"(?:[A-Za-z]:|/mnt/[a-z])[\\/]{{1,8}}+(?i:users)[\\/]{{1,8}}+"
    rf"((?:{_NAME}[ '~]){{1,3}}{_NAME}(?=\\)|{_NAME}(?:~[0-9])?)"
    # After a letter, /home belongs to a longer path or a URL, unless that letter ends an escape or a flag.
    rf"|(?:(?<![\w.~)\]}}-])|(?<=\\[nrt])|(?<=[0-9\[]m)|(?<=\s-[IL]))"
    rf"(?:/(?:var|usr|export|[a-z]))?/(?:home|Users)\\?/({_NAME})"
)


class Secret(NamedTuple):
    start: int
    end: int
    rule: str
    fingerprint: str
    """Stands for the secret in messages and in the setting `allowed_secrets`."""

    def removal(self) -> Edit:
        return Edit(self.start, self.end, f"[REDACTED:{self.rule}]")


def checked_allowances(entries: Collection[str], source: object) -> frozenset[str]:
    for number, entry in enumerate(entries, 1):
        if not re.fullmatch(_ALLOWANCE, entry):
            # The entry is not quoted, since the likeliest mistake is to paste the secret itself.
            raise InputError(
                f"{source}: entry {number} of 'allowed_secrets' is neither a fingerprint nor a rule's name. "
                "Never put the value there. 'ledgerpress redact --check' prints fingerprints, such as "
                '"jwt:0123456789ab".'
            )
    return frozenset(entries)


def fingerprint(rule: str, text: str) -> str:
    # Imported here because it is slow to load, and few runs meet a secret.
    from hashlib import sha256

    return f"{rule}:{sha256(text.encode(errors='surrogatepass')).hexdigest()[:12]}"


def _matches(text: str, allowed: Collection[str]) -> Iterator[Secret]:
    if not _ANY_HINT.search(text):
        return
    excused = set()
    for rule, pattern in shapes():
        for match in pattern.finditer(text):
            span = match.span("secret" if "secret" in pattern.groupindex else 0)
            mark = fingerprint(rule, match[0])
            if rule in allowed or mark in allowed:
                # An allowed token stays allowed where it follows "Authorization:".
                excused.add(span)
            elif span not in excused:
                yield Secret(*span, rule, mark)


def find_secrets(text: str, allowed: Collection[str] = (), context: str = "") -> list[Secret]:
    """Returns the secrets in order, with overlaps joined. `context` is read as if it came before the text."""
    whole = context + text
    if "\x1b" not in whole and not _ANY_HINT.search(whole):
        return []
    if "\x1b" in whole:
        # Pages drop colour codes, which would rejoin a secret that `grep --color` has split.
        view = without_colours(whole)
        found = [
            secret._replace(start=view.stored_at(secret.start), end=view.stored_at(secret.end - 1) + 1)
            for secret in _matches(view.text, allowed)
        ]
        # A colour code may also be all that separates a secret from the word before it.
        ends = {secret.end for secret in found}
        found += [secret for secret in _matches(whole, allowed) if secret.end not in ends]
    else:
        found = list(_matches(whole, allowed))
    merged: list[Secret] = []
    for secret in sorted(found, key=lambda secret: secret.start):
        start, end = max(secret.start - len(context), 0), secret.end - len(context)
        if merged and start < merged[-1].end:
            merged[-1] = merged[-1]._replace(end=max(end, merged[-1].end))
        elif end > 0:
            merged.append(secret._replace(start=start, end=end))
    return merged


def context_of_member(key: str) -> str:
    """Returns the context of the value under a JSON key, so {"Authorization": "..."} reads as a header."""
    return f"{key[-20:]}: " if NAMES_CREDENTIAL.search(key[-20:]) else ""


def context_after(text: str, context: str) -> str:
    """Returns the context of the next text in a list, which may hold a private key line by line."""
    if "-----END " in text:
        return ""
    if text.rstrip().endswith(("PRIVATE KEY-----", "PRIVATE KEY BLOCK-----")):
        return KEY_OPENS
    return context if context != KEY_OPENS or " " not in text.strip() or ": " in text else ""


def home_path_edits(text: str) -> list[Edit]:
    if "/home" not in text and "sers" not in text and "SERS" not in text:
        return []
    spans = (match.span(match.lastindex or 0) for match in re.finditer(HOME_PATH, text))
    return [Edit(start, end, USER) for start, end in spans if text[start:end] != USER]


def redact_text(text: str, allowed: Collection[str], context: str = "") -> str:
    # Removing one secret can uncover the start of another that it touched.
    while secrets := find_secrets(text, allowed, context):
        text = edited(text, (secret.removal() for secret in secrets))
    return text


def holds_secret(text: str, allowed: Collection[str] = ()) -> bool:
    """Returns whether a known shape is in the text, as it stands or with its JSON escapes read."""
    return bool(find_secrets(text, allowed) or ("\\" in text and find_secrets(unescaped(text).text, allowed)))


def redact_value(value: Any, *, keep_home_paths: bool = False, allowed: Collection[str] = ()) -> Any:
    """Returns a copy with `[REDACTED:rule]` for each secret and `USER` for the name in each home path.

    Keys are cleaned too. `allowed` is the setting `allowed_secrets`.
    """

    def clean_text(text: str, context: str) -> str:
        text = redact_text(text, allowed, context)
        edits = [] if keep_home_paths else home_path_edits(text)
        return redact_text(edited(text, edits), allowed, context) if edits else text

    def clean(item: Any, context: str) -> Any:
        if isinstance(item, str):
            return clean_text(item, context)
        if isinstance(item, list | tuple):
            elements = []
            for element in item:
                elements.append(clean(element, context))
                if isinstance(element, str):
                    context = context_after(element, context)
            return elements
        if isinstance(item, dict):
            members: dict[Any, Any] = {}
            repeats: dict[str, int] = {}
            for key, member in item.items():
                name = stem = clean(key, "")
                # Two keys can be redacted alike, and neither value may be lost.
                while name != key and (name in members or name in item):
                    repeats[stem] = repeats.get(stem, 1) + 1
                    name = f"{stem} ({repeats[stem]})"
                members[name] = clean(member, context_of_member(key) if isinstance(key, str) else "")
            return members
        return item

    return clean(value, "")
