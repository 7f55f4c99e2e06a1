"""Chooses a new project's ledger. It is read before anything is written, as settings are written once."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from ledgerpress.convert.detect import LINES_SUFFIXES, kind_of
from ledgerpress.convert.inference import effective_mapping
from ledgerpress.convert.reading import Kind
from ledgerpress.errors import InputError
from ledgerpress.ledger.reader import LedgerReader
from ledgerpress.ledger.segments import find_segments, matches
from ledgerpress.model.table import Table
from ledgerpress.scaffold.surroundings import Surroundings
from ledgerpress.settings.load import load_settings, with_mapping
from ledgerpress.settings.values import Settings, branch_name


def _as_setting(place: Surroundings, given: str) -> str:
    """Returns a path as the settings name it. `given` is from the project's folder, or else from here."""
    is_from_here = not matches(given, place.folder) and matches(given)
    path = (Path(given) if is_from_here else place.folder / given).resolve()
    if not path.is_relative_to(place.top):
        raise InputError(
            f"{given} is outside {place.top}, so a workflow could not read it. Move it in, or leave out "
            "--ledger and bring its rows in with 'ledgerpress import'."
        )
    return Path(os.path.relpath(path, place.folder)).as_posix()


def _refuse_unreadable(place: Surroundings, settings: Settings) -> None:
    [name], mapping = settings.ledger, settings.rules.mapping
    # The project's folder may not exist yet, and then no path through it does.
    pattern = os.path.normpath(Path(place.from_top(), name))
    if not matches(pattern, place.top):
        if name.endswith(LINES_SUFFIXES) and "*" not in name:
            return
        raise InputError(f"No ledger matches {name}. Check the name. A new ledger's ends in .jsonl.")
    segments = find_segments([pattern], place.top)
    for path in segments:
        if (kind := kind_of(path, mapping, is_ledger=True)) is not Kind.JSON_LINES:
            raise InputError(
                f"{name} is {kind.value}, and a project's ledger is JSON Lines. Leave out --ledger, then "
                f"run 'ledgerpress import {name}'."
            )
    reader = LedgerReader(segments, effective_mapping(segments, mapping))
    for _ in reader:
        pass
    if doubt := reader.problems.exit_code_doubt():
        raise InputError(doubt)


def chosen_settings(
    place: Surroundings,
    ledger: str | None,
    branch: str | None,
    fields: Mapping[str, str],
    verdicts: Mapping[str, str],
) -> Settings:
    """Returns the project's own settings, which have a `source`, or else the settings to write."""
    settings = load_settings(place.folder)
    wanted = replace(
        settings,
        ledger=(_as_setting(place, ledger),) if ledger else settings.ledger,
        branch=branch_name(Table({"branch": branch}, "--branch"), "branch")
        if branch is not None
        else settings.branch,
        rules=with_mapping(settings.rules, fields, verdicts),
    )
    if not settings.source:
        _refuse_unreadable(place, wanted)
    elif wanted != settings:
        raise InputError(
            f"{settings.source} already holds settings, which init does not change. Set 'ledger', 'branch', "
            "[fields] and [verdicts] there, and run init without --ledger, --branch, --field and --verdict."
        )
    return wanted


def is_to_be_created(place: Surroundings, settings: Settings) -> bool:
    name = settings.ledger[0]
    return len(settings.ledger) == 1 and "*" not in name and not matches(name, place.folder)
