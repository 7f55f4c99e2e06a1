"""Finding and removing secrets and user names in decoded text and in JSON values."""

import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from ledgerpress.errors import InputError
from ledgerpress.leaks.patterns import (
    HINTS,
    KEY_OPENS,
    LOWER_CASE_HINTS,
    NEEDS_RANDOM_VALUE,
    RULES,
    credential_name,
    shapes,
)
from ledgerpress.leaks.randomness import is_placeholder, is_words, looks_random
from ledgerpress.leaks.views import Edit, edited, has_filler, unescaped, without_filler

USER = "USER"

_ANY_HINT = re.compile("|".join(HINTS), re.ASCII)
_ANY_LOWER_CASE_HINT = "|".join(LOWER_CASE_HINTS)
_NAME_ENDINGS = ("key", "token", "secret", "password", "passwd", "authorization", "_pass", "_pwd", "cookie")
_SIGNATURE_NAMES = ("sig=", "signature=")
_LONGEST_NAME = 80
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


def _has_hint(text: str) -> bool:
    if _ANY_HINT.search(text):
        return True
    lower = text.lower()
    # Most texts hold no such name, and `record` then need not compile the pattern.
    return any(name in lower for name in _NAME_ENDINGS + _SIGNATURE_NAMES) and bool(
        re.search(_ANY_LOWER_CASE_HINT, lower, re.ASCII)
    )


def _is_false_alarm(rule: str, value: str) -> bool:
    if rule == "cookie":
        # One header has many cookies, of which most may be preferences.
        values = (pair.partition("=")[2] for pair in value.split(";"))
        runs = (run for each in values for run in re.findall(r"[\w.~+/%=-]{16,}", each))
        return not any(looks_random(run) and not is_placeholder(run) for run in runs)
    if rule in NEEDS_RANDOM_VALUE and not looks_random(value):
        return True
    return (rule != "private-key" and is_placeholder(value)) or (rule == "authorization" and is_words(value))


def _matches(text: str, allowed: Collection[str]) -> Iterator[Secret]:
    if not _has_hint(text):
        return
    excused_starts = set()
    for rule, pattern in shapes():
        for match in pattern.finditer(text):
            start, end = match.span("secret" if "secret" in pattern.groupindex else 0)
            mark = fingerprint(rule, match[0])
            if rule in allowed or mark in allowed:
                # An allowed token stays allowed where it follows "Authorization:" or "TOKEN=".
                excused_starts.add(start)
            elif start not in excused_starts and not _is_false_alarm(rule, text[start:end]):
                yield Secret(start, end, rule, mark)


def find_secrets(text: str, allowed: Collection[str] = (), context: str = "") -> list[Secret]:
    """Returns the secrets in order, with overlaps joined. `context` is read as if it came before the text."""
    whole = context + text
    if has_filler(whole):
        # Pages drop colour codes, which would rejoin a secret that `grep --color` has split.
        view = without_filler(whole)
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


class Context:
    """What to read before each string of a JSON value, given the keys and strings that came before it.

    It makes {"Authorization": X}, ["Authorization", X] and {"name": "Authorization", "value": X} all read as
    a header, and lets a list hold a private key line by line.
    """

    def __init__(self) -> None:
        self.text = ""
        self._is_for_one_string = False

    def after_key(self, key: str) -> None:
        if not (self._is_for_one_string and key.lower() == "value"):
            self.text, self._is_for_one_string = _as_credential_name(key), False

    def after_string(self, text: str) -> None:
        is_in_key = self.text == KEY_OPENS
        if text.rstrip().endswith(("PRIVATE KEY-----", "PRIVATE KEY BLOCK-----")) and "-----END " not in text:
            self.text, self._is_for_one_string = KEY_OPENS, False
        elif not is_in_key and " " not in text and (name := _as_credential_name(text)):
            self.text, self._is_for_one_string = name, True
        elif self._is_for_one_string or "-----END " in text or (is_in_key and _is_prose(text)):
            self.clear()

    def clear(self) -> None:
        self.text, self._is_for_one_string = "", False


def _as_credential_name(text: str) -> str:
    name = text[-_LONGEST_NAME:]
    return f"{name}: " if name.lower().endswith(_NAME_ENDINGS) and credential_name().search(name) else ""


def _is_prose(text: str) -> bool:
    return " " in text.strip() and ": " not in text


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

    context = Context()

    def clean_text(text: str, before: str) -> str:
        text = redact_text(text, allowed, before)
        edits = [] if keep_home_paths else home_path_edits(text)
        return redact_text(edited(text, edits), allowed, before) if edits else text

    def clean(item: Any) -> Any:
        if isinstance(item, str):
            cleaned = clean_text(item, context.text)
            context.after_string(item)
            return cleaned
        if isinstance(item, list | tuple):
            return [clean(element) for element in item]
        if isinstance(item, dict):
            members: dict[Any, Any] = {}
            repeats: dict[str, int] = {}
            for key, member in item.items():
                name = stem = clean_text(key, "") if isinstance(key, str) else key
                # Two keys can be redacted alike, and neither value may be lost.
                while name != key and (name in members or name in item):
                    repeats[stem] = repeats.get(stem, 1) + 1
                    name = f"{stem} ({repeats[stem]})"
                context.after_key(str(key))
                members[name] = clean(member)
            context.clear()
            return members
        return item

    return clean(value)
