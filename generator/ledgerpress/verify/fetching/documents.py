"""A site's JSON files, each fetched once and kept, since the numbers on its pages point into them."""

import json
from collections.abc import Sequence
from typing import Any, NoReturn

from ledgerpress.errors import InputError
from ledgerpress.model.figures import FORMAT, Json
from ledgerpress.model.snapshot import stored_hash
from ledgerpress.verify.fetching.sources import Source
from ledgerpress.verify.report import Part


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"it holds {constant}")


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    # Readers differ on which of two values they take, so one could be checked and the other shown.
    members = dict(pairs)
    if len(members) != len(pairs):
        raise ValueError("an object has one key twice")
    return members


def parse_object(data: bytes) -> Json:
    """Raises ValueError unless this is one JSON object that every reader would read alike."""
    try:
        document = json.loads(data, parse_constant=_refuse, object_pairs_hook=_without_repeats)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(document, dict):
        raise ValueError("it is not an object")
    return document


def refuse_newer_format(document: Json, place: str) -> None:
    if type(found := document.get("format")) is int and found > FORMAT:
        raise InputError(f"{place} has format {found}, which needs a newer Ledgerpress. Upgrade it.")


class Documents:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.parsed: dict[str, Json] = {}
        self.hashes: dict[str, str] = {}
        self.faults: dict[str, str] = {}

    def fetch(self, paths: Sequence[str]) -> None:
        new = [path for path in paths if path not in self.parsed and path not in self.faults]
        for path, data in zip(new, self.source.read_each(new), strict=True):
            if data is None:
                self.faults[path] = "missing"
                continue
            self.hashes[path] = stored_hash(data)
            try:
                self.parsed[path] = parse_object(data)
            except ValueError as error:
                self.faults[path] = f"not valid JSON: {error}"

    def required(self, path: str, part: Part) -> Json | None:
        """Returns the document. If it is missing or malformed, reports that and returns None."""
        self.fetch([path])
        if path in self.faults:
            part.differs(path, self.faults[path])
        return self.parsed.get(path)
