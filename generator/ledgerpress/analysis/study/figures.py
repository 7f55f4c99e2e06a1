"""/runs and /study in figures.json."""

from collections.abc import Collection
from itertools import pairwise

from ledgerpress.analysis.groups import run_figures
from ledgerpress.analysis.rows import Rows
from ledgerpress.analysis.study.cells import GROUPS_LISTED
from ledgerpress.analysis.study.common import common_figures
from ledgerpress.analysis.study.comparison import CELLS_LISTED, comparison_figures
from ledgerpress.analysis.study.extras import Columns
from ledgerpress.analysis.study.repeats import repeat_figures
from ledgerpress.analysis.study.run_detail import (
    GRID_AGENTS,
    GRID_TASKS,
    UNTESTED_LISTED,
    bar_figures,
    run_detail,
    self_report_figures,
)
from ledgerpress.model.figures import Json, tally_figures, tally_of
from ledgerpress.model.rules import Rules
from ledgerpress.model.site import slug
from ledgerpress.model.tally import total

_LATEST_RUNS = 30


def _comparisons(pairs: list[tuple[str, str]], own_rows: dict[str, Rows], columns: Columns) -> Json:
    comparisons: Json = {}
    for before, after in dict.fromkeys(pairs):
        figures = comparison_figures(own_rows[before], own_rows[after], columns)
        figures["page"] = f"runs/{slug(before)}/to/{slug(after)}"
        comparisons.setdefault(before, {})[after] = figures
    return comparisons


def study_figures(rows: Rows, rules: Rules, signatures: Collection[str], suspects: Collection[int]) -> Json:
    runs, columns, names = run_figures(rows), Columns(rows.names, rules.study), rows.names
    in_runs = rows.where(rows["run"] > 0)
    latest = list(runs)[-_LATEST_RUNS:]
    named = [pair for pair in rules.study.pairs if all(name in runs for name in pair)]
    codes = sorted({names.run[name] for name in (*latest, *(name for pair in named for name in pair))})
    own_rows = {names.run.key(code): own for code, own in in_runs.split("run", codes)}
    for name, own in own_rows.items():
        runs[name] |= {"page": f"runs/{slug(name)}"} | run_detail(own, columns, signatures, suspects)
    earlier = [tally_of(run) for name, run in runs.items() if name not in own_rows]
    # A run that tested nothing would otherwise cut the chain, and hide the change across it.
    chain = [name for name in latest if runs[name]["tested"]]
    study = {
        "runs": len(runs),
        "earlier_runs": tally_figures(total(earlier)) | {"count": len(earlier)} if earlier else None,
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
    return {"runs": runs, "study": study}
