"""Reads JSON of no known tool: an array of records, records under a key, or one record a file."""

import shlex
from collections.abc import Iterator
from typing import Any

from ledgerpress.convert.document import Document
from ledgerpress.convert.inference import other_paths, verdict_candidates
from ledgerpress.convert.reading import Contents, NoResults, Reading
from ledgerpress.convert.records import Record, Records, dig, objects_in
from ledgerpress.errors import InputError
from ledgerpress.ledger.fields import RowMapper
from ledgerpress.ledger.usual_names import USUAL_NAMES, spoken
from ledgerpress.model.display import one_line
from ledgerpress.model.rules import FieldMapping
from ledgerpress.model.verdicts import verdict_table, verdict_word

WHOLE_FILE = "."
_DEEPEST_KEY = 3
_ROW_KEYS = (
    *("results", "rows", "records", "tests", "cases", "test cases", "testcases", "items", "data", "runs"),
    *("samples", "outcomes", "entries", "trials", "tasks", "evals"),
)
_PASSES = {"passed", "pass", "passes", "successes", "succeeded"}
_OTHER_COUNTS = {"failed", "fail", "failures", "total", "outcomes", "rows", "tests"}

Keys = tuple[str, ...]


def contents(reading: Reading) -> Contents:
    document = reading.document
    outline = document.outline
    if isinstance(outline, list):
        if outline and not objects_in(outline):
            raise NoResults(f"{reading.path} is a JSON array of something other than objects, one a result.")
        return Contents("JSON", document.records)
    if not isinstance(outline, dict):
        raise NoResults(f"{reading.path} holds no JSON object. Each result must be one.")
    places = _chosen_places(outline, reading) if reading.row_keys else _only_place(outline, reading)
    return Contents("JSON", lambda: _records(document, places, reading))


def _chosen_places(outline: Record, reading: Reading) -> list[Keys | None]:
    places: list[Keys | None] = []
    for path in dict.fromkeys(reading.row_keys):
        keys = (path,) if path in outline else tuple(path.split("."))
        if path != WHOLE_FILE and not isinstance(dig(outline, *keys), list | dict):
            raise NoResults(
                f"{reading.path} has no records under '{one_line(path)}'. Check --rows against its keys: "
                f"{one_line(', '.join(list(outline)[:20]))}."
            )
        places.append(None if path == WHOLE_FILE else keys)
    return places


def _only_place(outline: Record, reading: Reading) -> list[Keys | None]:
    """Returns the keys above the records, or None where the whole file is one record."""
    mapping = reading.mapping
    found = list(_collections(outline, (), mapping))
    lists = [keys for keys in found if isinstance(dig(outline, *keys), list)]
    if not lists and holds_only_totals(outline):
        raise totals_error(reading)
    places: list[Keys | None] = [*(lists or found)]
    if _has_verdict(outline, mapping, top_only=True) and _names_a_task(outline, mapping):
        # A result often lists its own steps, and a report often has a name and a status of its own.
        places = [None, *(keys for keys in places if keys and spoken(keys[-1]) in _ROW_KEYS)]
    if len(places) > 1:
        options = [WHOLE_FILE if keys is None else ".".join(keys) for keys in places]
        raise InputError(
            f"{reading.path} has results in more than one place. Give 'ledgerpress import' "
            + " or ".join(f"--rows {one_line(shlex.quote(option))}" for option in options[:10])
            + "."
            + (
                f" '{WHOLE_FILE}' is the whole file as one row."
                if None in places
                else " Repeat it for several."
            )
        )
    empty = [(key,) for key, value in outline.items() if value == [] and spoken(key) in _ROW_KEYS]
    return places or [*empty[:1]] or [None]


def _collections(value: Record, keys: Keys, mapping: FieldMapping) -> Iterator[Keys]:
    """Yields the keys of each list of records, and of each object that holds a record under every name."""
    members = list(value.values())
    is_keyed = all(isinstance(member, dict) for member in members) and (len(members) > 1 or not keys)
    verdicts = sum(_has_verdict(member, mapping, top_only=True) for member in members) if is_keyed else 0
    holds_lists = is_keyed and any(spoken(key) in _ROW_KEYS for key in value)
    if verdicts and 2 * verdicts >= len(members) and not holds_lists:
        yield keys
        return
    for key, member in value.items():
        if any(_has_verdict(record, mapping) for record in objects_in(member)):
            yield (*keys, key)
        elif isinstance(member, dict) and member and len(keys) + 1 < _DEEPEST_KEY:
            if spoken(key) in _ROW_KEYS and _is_verdicts_by_name(member, mapping):
                yield (*keys, key)
            else:
                yield from _collections(member, (*keys, key), mapping)


def _is_verdicts_by_name(value: Record, mapping: FieldMapping) -> bool:
    words = verdict_table(mapping.verdicts)
    return not verdict_candidates(value, mapping) and all(
        member is None
        or (isinstance(member, str | bool) and verdict_word(member) in words)
        or (isinstance(member, dict) and _has_verdict(member, mapping))
        for member in value.values()
    )


def _has_verdict(record: Record, mapping: FieldMapping, *, top_only: bool = False) -> bool:
    if "passed" in mapping.fields:
        return RowMapper(mapping).finds("passed", record)
    paths = verdict_candidates(record, mapping)
    if top_only:
        return not _is_counts(record) and any(
            not isinstance(record.get(path, {}), list | dict) for path in paths
        )
    return bool(paths)


def _names_a_task(record: Record, mapping: FieldMapping) -> bool:
    return "task" in {*record, *mapping.fields, *other_paths(record, mapping.fields)}


def _is_counts(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    counts = {spoken(key) for key, member in value.items() if type(member) is int}
    return bool(counts & _PASSES and counts & _OTHER_COUNTS)


def holds_only_totals(value: Record) -> bool:
    plain = FieldMapping()
    if _is_counts(value):
        return not _names_a_task(value, plain) or spoken(other_paths(value, {}).get("task", "")) == "name"
    return any(map(_is_counts, value.values())) and not (
        _has_verdict(value, plain, top_only=True) and _names_a_task(value, plain)
    )


def totals_error(reading: Reading) -> NoResults:
    return NoResults(
        f"{reading.path} holds totals and no rows, so no figure can be recomputed from it. "
        f"'ledgerpress snapshot --adopt {reading.path}' records it. For a site, name the file with a row for "
        "each result."
    )


def _records(document: Document, places: list[Keys | None], reading: Reading) -> Records:
    for keys in places:
        if keys is None:
            yield "", document.whole()
            continue
        shared = _shared_fields(document.outline, keys)
        is_list = isinstance(dig(document.outline, *keys), list)
        records = document.records(*keys) if is_list else _by_name(dig(document.whole(), *keys), reading)
        for place, record in records:
            if shared:
                own = {*record, *other_paths(record, {})}
                record = record | {key: value for name, (key, value) in shared.items() if name not in own}
            yield place, record


def _shared_fields(outline: Record, keys: Keys) -> dict[str, tuple[str, Any]]:
    """Returns the model, suite, run and time that are written once above the records and apply to all."""
    shared: dict[str, tuple[str, Any]] = {}
    for depth in range(len(keys)):
        above = {key: value for key, value in dig(outline, *keys[:depth]).items() if key != keys[depth]}
        paths = other_paths(above, {"task": ""})
        for name in ("ts", "goal", "agent", "run"):
            key = paths.get(name, name)
            value = above.get(key, dig(above, *key.split(".")))
            if isinstance(value, str | int | float):
                shared[name] = (key if spoken(key) in USUAL_NAMES[name] else name, value)
    return shared


def _by_name(members: Record, reading: Reading) -> Records:
    for name, member in members.items():
        record = member if isinstance(member, dict) else {"passed": member}
        key = "key" if _names_a_task(record, reading.mapping) else "task"
        yield f", '{one_line(name)}'", {key: name} | record
