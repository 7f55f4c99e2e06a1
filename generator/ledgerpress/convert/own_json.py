"""Reads JSON of no known tool: an array of records, records under a key, or one record a file."""

import os
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from ledgerpress.convert.document import Document
from ledgerpress.convert.inference import other_paths, verdict_candidates
from ledgerpress.convert.reading import Contents, NoResults, Reading
from ledgerpress.convert.records import AROUND, Record, Records, dig, objects_in
from ledgerpress.convert.totals import stated_totals, without_totals
from ledgerpress.errors import InputError
from ledgerpress.ledger.fields import RowMapper
from ledgerpress.ledger.usual_names import USUAL_NAMES, spoken
from ledgerpress.model.display import one_line
from ledgerpress.model.rules import FieldMapping
from ledgerpress.model.verdicts import verdict_table, verdict_word

WHOLE_FILE = "."
_DEEPEST_KEY = 3
_GROUPS_SEARCHED = 50
_SIDES = dict.fromkeys(
    ("passed", "passes", "passing", "successes", "resolved", "solved"), True
) | dict.fromkeys(("failed", "failures", "failing", "fails", "errors", "unresolved", "mistakes"), False)
_ROW_KEYS = (
    *("results", "rows", "records", "tests", "cases", "test cases", "testcases", "items", "data", "runs"),
    *("samples", "outcomes", "entries", "trials", "tasks", "evals"),
)
_PASSES = {"passed", "pass", "passes", "successes", "succeeded"}
_OTHER_COUNTS = {"failed", "fail", "failures", "total", "outcomes", "rows", "tests"}

Keys = tuple[str, ...]


class OnlyTotals(NoResults):
    """The file is a summary. In a folder, the results beside it are reconciled with it."""

    totals: Record


def contents(reading: Reading) -> Contents:
    document = reading.document
    outline = document.outline
    if isinstance(outline, list):
        if outline and not objects_in(outline):
            raise NoResults(f"{reading.path} is a JSON array of something other than objects, one a result.")
    elif not isinstance(outline, dict):
        raise NoResults(f"{reading.path} holds no JSON object. Each result must be one.")
    places = _chosen_places(outline, reading) if reading.row_keys else _only_place(outline, reading)
    summaries = [] if None in places else _objects_above(outline, places)
    if places == [()] and isinstance(outline, list):
        return Contents("JSON", lambda: without_totals(document.records(), summaries), summaries=summaries)
    return Contents("JSON", lambda: _records(document, places, reading), summaries=summaries)


def _objects_above(outline: Any, places: list[Keys | None]) -> list[Record]:
    """Returns the objects that hold all of these places, the nearest first."""
    shared = os.path.commonprefix([(keys or ())[:-1] for keys in places])  # noqa: RUF071
    objects = (dig(outline, *shared[:depth]) for depth in range(len(shared), -1, -1))
    return [each for each in objects if isinstance(each, dict) and any(places)]


def _chosen_places(outline: Any, reading: Reading) -> list[Keys | None]:
    places: list[Keys | None] = []
    for path in dict.fromkeys(reading.row_keys):
        keys = (path,) if _leads_to_records(outline, (path,)) else tuple(path.split("."))
        if path == WHOLE_FILE:
            places.append(() if isinstance(outline, list) else None)
        elif _leads_to_records(outline, keys):
            places.append(keys)
        else:
            known = outline if isinstance(outline, dict) else reading.document.first()
            raise NoResults(
                f"{reading.path} has no records under '{one_line(path)}'. Check --rows against its keys: "
                f"{one_line(', '.join(list(known)[:20]))}."
            )
    return places


def _leads_to_records(value: Any, keys: Keys) -> bool:
    if not keys:
        return value is None or isinstance(value, list | dict)
    if isinstance(value, list):
        return any(_leads_to_records(item, keys) for item in objects_in(value))
    return isinstance(value, dict) and keys[0] in value and _leads_to_records(value[keys[0]], keys[1:])


def _only_place(outline: Any, reading: Reading) -> list[Keys | None]:
    """Returns the keys above the records, or None where the whole file is one record."""
    mapping = reading.mapping
    if isinstance(outline, list):
        has_verdicts = any(_has_verdict(record, mapping) for record in objects_in(outline))
        inner: list[Keys | None] = [*_lists_within(outline, (), mapping)]
        return _one_of([()] if has_verdicts or not inner else inner, inner, outline, reading)
    found = list(_collections(outline, (), mapping))
    lists = [keys for keys in found if isinstance(dig(outline, *keys), list)]
    inner = [
        keys
        for above in lists or [(key,) for key in outline]
        for keys in _lists_within(dig(outline, *above), above, mapping)
    ]
    is_by_name = any(keys and spoken(keys[-1]) in _ROW_KEYS for keys in found)
    if not (lists or inner or is_by_name) and holds_only_totals(outline):
        # Records whose verdict has an unusual name get the advice that names it.
        if unread := [key for key in outline if spoken(key) in _ROW_KEYS and objects_in(outline[key])]:
            return [(unread[0],)]
        raise totals_error(reading, outline)
    places: list[Keys | None] = [*(lists or found or inner)]
    if _has_verdict(outline, mapping, top_only=True) and _names_a_task(outline, mapping):
        # A result often lists its own steps, and a report often has a name and a status of its own.
        places = [None, *(keys for keys in places if keys and spoken(keys[-1]) in _ROW_KEYS)]
    empty = [(key,) for key, value in outline.items() if value == [] and spoken(key) in _ROW_KEYS]
    return _one_of(places or [*empty[:1]] or [None], inner, outline, reading)


def _lists_within(groups: Any, keys: Keys, mapping: FieldMapping) -> list[Keys]:
    """Returns the keys of the lists of results that the items of a list hold, as suites hold tests."""
    return list(
        dict.fromkeys(
            (*keys, key)
            for group in objects_in(groups)[:_GROUPS_SEARCHED]
            for key, member in group.items()
            if spoken(key).rpartition(" ")[2] in _ROW_KEYS
            and any(_has_verdict(record, mapping) for record in objects_in(member))
        )
    )


def _one_of(
    places: list[Keys | None], inner: list[Keys | None], outline: Any, reading: Reading
) -> list[Keys | None]:
    """Chooses among the places that hold results by the file's own totals, and refuses to guess."""
    deeper = [keys for keys in inner if keys not in places and None not in places]
    if deeper and len(places) == 1 and _is_counts(reading.document.first(*places[0] or ())):
        # The outer records only count the inner ones.
        places, deeper = deeper, []
    if len(places) + len(deeper) > 1 and None not in places:
        sizes = {totals.tests for totals in stated_totals(_objects_above(outline, places))}
        choices = [[keys] for keys in places + deeper] + [places] * (len(places) > 1)
        fitting = [
            choice
            for choice in (choices if sizes - {None} else ())
            if sum(1 for _ in _records(reading.document, choice, reading)) in sizes
        ]
        if len(fitting) == 1:
            return fitting[0]
    sides = [_SIDES.get(spoken(keys[-1]).partition(" ")[0]) if keys else None for keys in places]
    if len(places) > 1:
        if {True, False} <= set(sides):
            raise InputError(
                f"{reading.path} keeps its passes and its failures apart. Give {_options(places, ' ')}."
            )
        remark = (
            f"'{WHOLE_FILE}' is the whole file as one row." if None in places else "Repeat it for several."
        )
        raise InputError(
            f"{reading.path} has results in more than one place. Give {_options(places, ' or ')}. {remark}"
        )
    if sides[0] is not None and not stated_totals(_objects_above(outline, places)):
        raise InputError(
            f"{reading.path} lists only {'passes' if sides[0] else 'failures'}, so its rows would give a "
            "wrong rate. Have its writer list every result."
        )
    if deeper:
        reading.warnings.append(
            f"its results hold results of their own, which are not counted. To count those instead, give "
            f"{_options(deeper, ' or ')}."
        )
    return places


def _options(places: list[Keys | None], joint: str) -> str:
    paths = [".".join(keys) if keys else WHOLE_FILE for keys in places[:10]]
    return joint.join(f"--rows {one_line(shlex.quote(path))}" for path in paths)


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


def totals_error(reading: Reading, totals: Record) -> OnlyTotals:
    error = OnlyTotals(
        f"{reading.path} holds totals and no rows, so no figure can be recomputed from it. "
        f"'ledgerpress snapshot --adopt {reading.path}' records it. For a site, name the file with a row for "
        "each result."
    )
    error.totals = totals
    return error


def _records(document: Document, places: list[Keys | None], reading: Reading) -> Records:
    for keys in places:
        if keys is None:
            yield "", document.whole()
            continue
        # The first list on the way can be streamed, and whatever its items hold is read from memory.
        depth = next(
            (n for n in range(len(keys)) if isinstance(dig(document.outline, *keys[:n]), list)), len(keys)
        )
        outer, inner = keys[:depth], keys[depth:]
        if isinstance(dig(document.outline, *outer), list):
            records = document.records(*outer)
        else:
            records = _members(dig(document.whole(), *outer), "", reading)
        yield from _below(records, _Above().down(document.outline, outer), inner, reading)


@dataclass(frozen=True)
class _Above:
    """The objects above some records, nearest first, and the fields that the records inherit from them."""

    objects: tuple[Record, ...] = ()
    shared: Mapping[str, tuple[str, Any]] = field(default_factory=dict)
    """The model, suite, run and time that are written once for all the records, each with its key."""

    def down(self, value: Any, keys: Keys) -> "_Above":
        objects, shared = self.objects, dict(self.shared)
        for step in keys:
            others = {key: member for key, member in value.items() if key != step}
            paths = other_paths(others, {"task": ""})
            for name in ("ts", "goal", "agent", "run"):
                key = paths.get(name, name)
                found = others.get(key, dig(others, *key.split(".")))
                if isinstance(found, str | int | float):
                    shared[name] = (key if spoken(key) in USUAL_NAMES[name] else name, found)
            objects, value = (value, *objects), value.get(step)
        return _Above(objects, shared)


def _below(records: Records, above: _Above, keys: Keys, reading: Reading) -> Records:
    """Yields these records, or with `keys` the records that each holds under them."""
    for place, record in records:
        if keys:
            members = _held_by(record, place, keys, reading)
            yield from _below(members, above.down(record, keys[:1]), keys[1:], reading)
            continue
        if above.shared:
            own = {*record, *other_paths(record, {})}
            record = record | {key: value for name, (key, value) in above.shared.items() if name not in own}
        yield place, record | {AROUND: above.objects}


def _held_by(group: Record, place: str, keys: Keys, reading: Reading) -> Records:
    """Yields what a group holds under the first key. Its name keeps them apart from other groups' tests."""
    held = group.get(keys[0])
    if isinstance(held, list):
        members: Records = ((f"{place}, '{keys[0]}' {n}", each) for n, each in enumerate(objects_in(held), 1))
    elif keys[1:]:
        members = ((place, each) for each in objects_in([held]))
    else:
        members = _members(held, place, reading)
    title = group.get(other_paths(group, {}).get("goal", "goal"))
    return ((place, {"suite": title} | each if title else each) for place, each in members)


def _members(value: Any, place: str, reading: Reading) -> Records:
    """Yields an object as one record, or else the records that it holds under their names."""
    value = value if isinstance(value, dict) else {}
    if reading.row_keys and (not value or not all(isinstance(member, dict) for member in value.values())):
        is_named = any(isinstance(member, bool | dict) for member in value.values()) or (
            bool(value) and not _names_a_task(value, FieldMapping()) and "why" not in other_paths(value, {})
        )
        if (
            not is_named
            or "passed" in reading.mapping.fields
            or _has_verdict(value, reading.mapping, top_only=True)
        ):
            yield place, value
            return
    yield from _by_name(value, reading)


def _by_name(members: Record, reading: Reading) -> Records:
    for name, member in members.items():
        record = member if isinstance(member, dict) else {"passed": member}
        key = "key" if _names_a_task(record, reading.mapping) else "task"
        yield f", '{one_line(name)}'", {key: name} | record
