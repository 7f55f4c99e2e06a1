"""Redacts records, and computes the digest by which a later import recognises one."""

import hashlib
import json
import math
from collections.abc import Collection
from typing import Any

from ledgerpress.convert.records import Record
from ledgerpress.leaks.lines import may_hold_secret, may_name_user
from ledgerpress.leaks.text import redact_value
from ledgerpress.ledger.decode import MAX_DEPTH

# Ledgers hold digests of this text, so it can never change.
_canonical = json.JSONEncoder(sort_keys=True, allow_nan=False).encode


class Cleaner:
    def __init__(self, allowed_secrets: Collection[str], *, keep_home_paths: bool) -> None:
        self._allowed, self._keep_home_paths = allowed_secrets, keep_home_paths
        self._last_plain: tuple[Record, bytes] = ({}, b"{}")

    def value(self, value: Any) -> Any:
        return redact_value(value, keep_home_paths=self._keep_home_paths, allowed=self._allowed)

    def record(self, record: Record) -> Record:
        """Returns the record redacted and as strict JSON. Raises RecursionError if it is too deep."""
        # One look at the whole text clears most records, for far less than a look at each value.
        try:
            text = _canonical(record).encode()
        except ValueError:
            text = b""
        if not text or text.count(b"{") + text.count(b"[") > MAX_DEPTH:
            record = _strict(record)
            text = _canonical(record).encode()
        if not may_hold_secret(text) and not may_name_user(text):
            self._last_plain = record, text
            return record
        cleaned: Record = self.value(record)
        return cleaned

    def digest(self, cleaned: Record) -> str:
        """Hashes the redacted record. A digest of the original would let a removed password be guessed."""
        plain, text = self._last_plain
        if cleaned is not plain:
            record = redact_value(cleaned, allowed=self._allowed) if self._keep_home_paths else cleaned
            text = _canonical(record).encode()
        return hashlib.sha256(text).hexdigest()[:16]


def _strict(value: Any, depth: int = 1) -> Any:
    """Replaces NaN and Infinity, which JSON does not have, with None."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict | list) and depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, dict):
        return {key: _strict(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_strict(item, depth + 1) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
