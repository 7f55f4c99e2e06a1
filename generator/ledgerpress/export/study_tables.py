"""The data behind the Runs pages, other bars and repeated trials."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ledgerpress.export.csv_text import Cell, Table
from ledgerpress.figures.study.cells import cell_keys, cell_name
from ledgerpress.figures.study.common import latest_stretch, on_cells
from ledgerpress.figures.study.paired import Paired
from ledgerpress.figures.study.run_detail import UntestedRow, untested_rows
from ledgerpress.model.figures import MOST_NAMED, TALLY_KEYS, Json, tally_figures
from ledgerpress.scan.columns import UNTESTED
from ledgerpress.scan.rows import Rows
from ledgerpress.scan.scanning import Scan
from ledgerpress.scan.splits import Columns

Records = Iterator[Sequence[Cell]]

_CELL = ("goal", "task", "agent")
_VERDICTS = ("passed", "failed", "untested")
_SIDES = tuple(f"{verdict}_{side}" for side in ("before", "after") for verdict in _VERDICTS)
_TEST = ("cells", "gained", "lost", "unchanged", "left_out", "points", "p_value", "verdict")
_REPEATS = ("cells", "pass_rate_by_cell", "pass_rate_every", "pass_rate_any", "suspect_cells")
_STAGE = ("reached", "share_reached", "stopped", "finished")


def _picked(figures: Json, keys: Sequence[str]) -> list[Cell]:
    return [figures[key] for key in keys]


def _test(paired: Json) -> list[Cell]:
    return [
        *_picked(paired, _TEST),
        *_picked(paired["before"], _VERDICTS),
        *_picked(paired["after"], _VERDICTS),
    ]


def _bars(wholes: Json) -> Records:
    for run, whole in wholes.items():
        for name, bar in whole["bars"].items():
            yield run, name, *_picked(bar, TALLY_KEYS)


def _repeats(wholes: Json) -> Records:
    for run, whole in wholes.items():
        if repeats := whole["repeats"]:
            for agent, group in [("", repeats), *repeats["by_agent"].items()]:
                yield from ((run, agent, int(k), *_picked(one, _REPEATS)) for k, one in group["by_k"].items())


def _stages(runs: Json) -> Records:
    for name, run in runs.items():
        for stage, figures in run["funnel"]["stages"].items() if run["funnel"] else ():
            yield name, stage, *_picked(figures, _STAGE)


def _compared_groups(comparisons: list[Json]) -> Records:
    for one in comparisons:
        splits = [("agent", one["by_agent"]), *one["by_field"].items(), ("(bar)", one["bars"])]
        for field, groups in splits:
            for value, group in groups.items():
                yield one["before_run"], one["after_run"], field, value, *_test(group)


def _cells(own_rows: dict[str, Rows]) -> Records:
    for run, rows in own_rows.items():
        keys, counts = rows.verdict_counts(cell_keys(rows))
        for key, count in zip(keys.tolist(), counts.tolist(), strict=True):
            yield run, *cell_name(rows.names, key), *count


def _groups(own_rows: dict[str, Rows], columns: Columns) -> Records:
    for run, rows in own_rows.items():
        for field, split in {"agent": columns.agent, **columns.by}.items():
            for code, tally in rows.tallies_by(split.codes(rows)).items():
                yield run, field, split.name(code), *_picked(tally_figures(tally), TALLY_KEYS)


def _changes(own_rows: dict[str, Rows], pairs: list[tuple[str, str]]) -> Records:
    for before, after in pairs:
        paired = Paired(own_rows[before], own_rows[after])
        for change, cells in (("gained", paired.gained), ("lost", paired.lost), ("left out", ~paired.shared)):
            counts = np.hstack([paired.before[cells], paired.after[cells]]).tolist()
            for key, count in zip(paired.keys[cells].tolist(), counts, strict=True):
                yield before, after, change, *cell_name(own_rows[before].names, key), *count


def _unfolded_tables(scan: Scan, runs: Json, compared: list[tuple[str, str]]) -> Iterator[Table]:
    in_runs = scan.rows.where(scan.rows["run"] > 0)
    names = in_runs.names.run
    every = {names.key(code): own for code, own in in_runs.split("run", [names[name] for name in runs])}
    shown = {name: own for name, own in every.items() if "page" in runs[name]}
    description = "Every cell of each run that has a page"
    yield Table("run_cells", description, ("run", *_CELL, *_VERDICTS), _cells(shown))
    groups = _groups(shown, Columns(in_runs.names, scan.rules.study))
    description = "Each run that has a page, by agent and by the study's fields"
    yield Table("run_groups", description, ("run", "field", "value", *TALLY_KEYS), groups)
    if in_runs.tally().untested:
        untested = in_runs.having("verdict", UNTESTED)
        untested = untested.where(np.argsort(untested["run"], kind="stable"))
        reasons = zip(map(names.key, untested["run"].tolist()), untested_rows(untested), strict=True)
        description = "Every untested row of every run, with its reason"
        yield Table(
            "run_untested", description, ("run", *UntestedRow._fields), ((run, *row) for run, row in reasons)
        )
    if not compared:
        return
    latest = list(runs)[-MOST_NAMED:]
    pairs = dict.fromkeys([*pairwise(name for name in latest if runs[name]["tested"]), *compared])
    tests = ((a, b, *_test(Paired(every[a], every[b]).figures())) for a, b in pairs)
    description = "Each listed run against the one before it, and the named pairs"
    yield Table("run_comparisons", description, ("before", "after", *_TEST, *_SIDES), tests)
    description = "Every cell gained, lost or left out in each comparison that has a page"
    heading = ("before", "after", "change", *_CELL, *_SIDES)
    yield Table("run_changes", description, heading, _changes(shown, compared))
    stretch, keys = latest_stretch(in_runs), (*TALLY_KEYS, "pass_rate_by_cell")
    common = (
        (run, *_picked(on_cells(every[run], stretch.cells), keys))
        for run in map(names.key, stretch.runs)
        if run in every
    )
    yield Table("run_common", "Each run listed, on the cells that they all tested", ("run", *keys), common)


def study_tables(figures: Json, scan: Scan) -> Iterator[Table]:
    study = figures["study"]
    paged = {name: run for name, run in figures["runs"].items() if "page" in run}
    comparisons = [one for later in study["comparisons"].values() for one in later.values()]
    wholes = {"": study} | paged
    if study["bars"]:
        description = "The other bars for success. An empty run is the whole ledger"
        yield Table("other_bars", description, ("run", "bar", *TALLY_KEYS), _bars(wholes))
    if study["repeats"]:
        description = "pass^k and pass@k. An empty run or agent is all of them"
        yield Table("repeats", description, ("run", "agent", "k", *_REPEATS), _repeats(wholes))
    if any(run["funnel"] for run in paged.values()):
        yield Table("run_stages", "Where each run stopped", ("run", "stage", *_STAGE), _stages(paged))
    if comparisons:
        heading = ("before", "after", "field", "value", *_TEST, *_SIDES)
        description = "Each comparison by agent, field and bar"
        yield Table("run_comparison_groups", description, heading, _compared_groups(comparisons))
    if paged:
        yield from _unfolded_tables(
            scan, figures["runs"], [(one["before_run"], one["after_run"]) for one in comparisons]
        )
