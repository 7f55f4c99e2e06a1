"""/runs and /study in figures.json."""

from collections.abc import Collection
from itertools import pairwise

from ledgerpress.figures.groups import run_figures
from ledgerpress.figures.study.cells import GROUPS_LISTED
from ledgerpress.figures.study.common import common_figures
from ledgerpress.figures.study.comparison import CELLS_LISTED, comparison_figures
from ledgerpress.figures.study.repeats import repeat_figures
from ledgerpress.figures.study.run_detail import (
    GRID_AGENTS,
    GRID_TASKS,
    UNTESTED_LISTED,
    bar_figures,
    run_detail,
    self_report_figures,
)
from ledgerpress.model.figures import Json, tally_figures
from ledgerpress.model.rules import Rules
from ledgerpress.model.site import slug
from ledgerpress.model.tally import total
from ledgerpress.scan.columns import Column
from ledgerpress.scan.rows import Rows
from ledgerpress.scan.splits import Columns

_LATEST_RUNS = 30


def _comparisons(pairs: list[tuple[str, str]], own_rows: dict[str, Rows], columns: Columns) -> Json:
    comparisons: Json = {}
    for before, after in dict.fromkeys(pairs):
        figures = comparison_figures(own_rows[before], own_rows[after], columns)
        figures["page"] = f"runs/{slug(before)}/to/{slug(after)}"
        comparisons.setdefault(before, {})[after] = figures
    return comparisons


def study_figures(rows: Rows, rules: Rules, published: Column, suspects: Collection[int]) -> Json:
    columns, names, in_runs = Columns(rows.names, rules.study), rows.names, rows.where(rows["run"] > 0)
    # Codes go by first line, so any prefix of a ledger has just the first so many runs.
    count = int(in_runs["run"].max(initial=0))
    named = [pair for pair in rules.study.pairs if all(0 < names.run.get(name, 0) <= count for name in pair)]
    named_codes = {names.run[name] for pair in named for name in pair}
    figures = run_figures(in_runs, named_codes)
    runs = figures["runs"]
    latest = list(runs)[-_LATEST_RUNS:]
    codes = sorted({names.run[name] for name in latest} | named_codes)
    own_rows = {names.run.key(code): own for code, own in in_runs.split("run", codes)}
    for name, own in own_rows.items():
        runs[name] |= {"page": f"runs/{slug(name)}"} | run_detail(own, columns, published, suspects)
    earlier = in_runs.tally() - total(own.tally() for own in own_rows.values())
    # A run that tested nothing would otherwise cut the chain, and hide the change across it.
    chain = [name for name in latest if runs[name]["tested"]]
    study = {
        "runs": count,
        "earlier_runs": tally_figures(earlier) | {"count": count - len(own_rows)} if earlier.rows else None,
        "without_run": tally_figures(rows.tally() - in_runs.tally()),
        "bars": bar_figures(rows, columns),
        "never_tested": columns.never_tested(rows),
        "repeats": repeat_figures(rows, suspects),
        "self_report": self_report_figures(in_runs),
        **common_figures(in_runs, own_rows),
        "comparisons": _comparisons([*pairwise(chain), *named], own_rows, columns),
        "pairs_not_run": [list(pair) for pair in rules.study.pairs if pair not in named],
        "limits": {
            "runs": _LATEST_RUNS,
            "groups": GROUPS_LISTED,
            "cells": CELLS_LISTED,
            "grid_tasks": GRID_TASKS,
            "grid_agents": GRID_AGENTS,
            "untested_rows": UNTESTED_LISTED,
        },
    }
    return figures | {"study": study}
