"""Redacting a JSON value before it is written."""

from collections.abc import Collection
from typing import Any

from ledgerpress.leaks.text import context_after, context_of_member, home_path_edits, redact_text
from ledgerpress.leaks.views import edited


def redact_value(value: Any, *, keep_home_paths: bool = False, allowed: Collection[str] = ()) -> Any:
    """A copy with `[REDACTED:rule]` for each secret, and `USER` for the name in each home path, keys too.

    `allowed` is the setting `allowed_secrets`.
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
