"""Reading ledgerpress.toml, or [tool.ledgerpress] in pyproject.toml."""

from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path

from ledgerpress.errors import InputError
from ledgerpress.model.findings import FINDING_CODES
from ledgerpress.model.rule_reading import read_mapping, read_rules
from ledgerpress.model.rules import FieldMapping, Rules
from ledgerpress.model.site import PLAIN_URL
from ledgerpress.model.table import Table, suggestion
from ledgerpress.model.verdicts import verdict_word
from ledgerpress.settings.toml_file import own_table, read_bytes
from ledgerpress.settings.values import About, FindingNote, Gates, Settings

TOP_LEVEL_KEYS = (
    "ledger",
    "history",
    "allowed_secrets",
    "fields",
    "verdicts",
    "thresholds",
    "causes",
    "study",
    "gates",
    "templates",
    *(field.name for field in fields(About)),
)
# It is written three times in evidence.json, which must stay short.
_LONGEST_RAW_FILE_URL = 200

SETTINGS_FILES = ("ledgerpress.toml", "pyproject.toml")


def load_settings(folder: Path) -> Settings:
    paths = [folder / name for name in SETTINGS_FILES]
    found = [
        (table, path)
        for path in paths
        if path.is_file() and (table := own_table(path, read_bytes(path))) is not None
    ]
    if len(found) > 1:
        raise InputError(f"Settings are in both {paths[0]} and [tool.ledgerpress] of {paths[1]}. Keep one.")
    return _settings(*found[0]) if found else Settings()


def past_settings(path: Path, data: bytes) -> Settings | None:
    """What an old version of a settings file says of the ledger and its mapping, if it says so readably."""
    try:
        table = own_table(path, data)
        if table is None:
            return None
        mapping = _mapping(table.table("fields"), table.table("verdicts"))
        return Settings(path, table.texts("ledger") or Settings.ledger, rules=Rules(mapping))
    except InputError:
        return None


def with_mapping(rules: Rules, field_paths: Mapping[str, str], verdicts: Mapping[str, str]) -> Rules:
    """The rules, with the caller's mapping laid over the settings'."""
    given = _mapping(Table(dict(field_paths), "--field"), Table(dict(verdicts), "--verdict"))
    merged = FieldMapping(
        {**rules.mapping.fields, **given.fields}, {**rules.mapping.verdicts, **given.verdicts}
    )
    return replace(rules, mapping=merged)


def _settings(table: Table, source: Path) -> Settings:
    table.allow_only(TOP_LEVEL_KEYS)
    return Settings(
        source=source,
        ledger=table.texts("ledger") or Settings.ledger,
        history=table.choice("history", ("files", "git")) if "history" in table.values else Settings.history,
        allowed_secrets=table.texts("allowed_secrets") or (),
        about=About(
            title=table.text("title") or About.title,
            description=table.text("description"),
            site_url=_site_url(table),
            raw_file_url=_raw_file_url(table),
            synthetic=table.flag("synthetic"),
            finding_notes=tuple(map(_finding_note, table.tables("finding_notes"))),
            known_gaps=table.distinct_texts("known_gaps"),
        ),
        rules=replace(
            read_rules(table, causes_key="causes"),
            mapping=_mapping(table.table("fields"), table.table("verdicts")),
        ),
        gates=_gates(table.table("gates")),
        templates=table.text("templates"),
    )


def _gates(table: Table) -> Gates:
    table.allow_only([field.name for field in fields(Gates)])
    codes = table.distinct_texts("findings")
    for code in codes:
        if code not in FINDING_CODES:
            table.refuse("findings", f"cannot hold '{code}'. {suggestion(code, FINDING_CODES)}")
    fall = table.values.get("max_fall_points")
    if fall is not None and not (type(fall) in (int, float) and 0 <= fall < 100):
        table.refuse("max_fall_points", "must be a number of percentage points, from 0 to below 100.")
    gates = Gates(codes, table.flag("except_noted"), fall)
    if "min_new_rows" not in table.values:
        return gates
    if fall is None:
        table.refuse("min_new_rows", "does nothing without 'max_fall_points'. Add that, or remove it.")
    return replace(gates, min_new_rows=int(table.number("min_new_rows", whole=True, most=10**9)))


def _site_url(table: Table) -> str | None:
    url = table.text("site_url")
    if url and not PLAIN_URL.fullmatch(url):
        table.refuse("site_url", "must be a plain address, such as https://example.org/evidence/.")
    return url and url.rstrip("/") + "/"


def _raw_file_url(table: Table) -> str | None:
    url = table.text("raw_file_url")
    if not url:
        return None
    match = PLAIN_URL.fullmatch(url)
    if not (match and match[1]) or url.endswith("/") or len(url) > _LONGEST_RAW_FILE_URL:
        table.refuse(
            "raw_file_url",
            "must be the plain address of a file, such as https://files.example.org/ledger.jsonl, with no "
            f"query and at most {_LONGEST_RAW_FILE_URL} characters.",
        )
    return url


def _mapping(field_paths: Table, verdicts: Table) -> FieldMapping:
    mapping = read_mapping(field_paths, verdicts)
    return replace(mapping, verdicts={verdict_word(word): to for word, to in mapping.verdicts.items()})


def _finding_note(table: Table) -> FindingNote:
    table.allow_only([field.name for field in fields(FindingNote)])
    return FindingNote(
        table.choice("finding", FINDING_CODES), table.required_text("subject"), table.required_text("text")
    )
