"""The comparison of two runs, on the cells that both tested."""

import numpy as np

from ledgerpress.errors import InputError
from ledgerpress.figures.study.cells import GROUPS_LISTED, by_cell_name, commonest, count_figures
from ledgerpress.figures.study.funnel import walls
from ledgerpress.figures.study.paired import Paired
from ledgerpress.model.display import one_line, shortened
from ledgerpress.model.figures import Json, tally_figures
from ledgerpress.model.table import suggestion
from ledgerpress.model.tally import fraction
from ledgerpress.scan.columns import Column
from ledgerpress.scan.rows import Rows
from ledgerpress.scan.scanning import Scan
from ledgerpress.scan.splits import Columns, Split

CELLS_LISTED = 50
_SIGNATURES_LISTED = 5


def _groups(before: Rows, after: Rows, split: Split) -> tuple[Json, Json | None]:
    """The largest groups by name, and the rest as one."""
    earlier, later = split.codes(before), split.codes(after)
    ranked = commonest(np.concatenate([earlier, later]))

    def compared(codes: list[int]) -> Json:
        return Paired(before.where(np.isin(earlier, codes)), after.where(np.isin(later, codes))).figures()

    rest = ranked[GROUPS_LISTED:]
    listed = {split.name(code): compared([code]) for code in ranked[:GROUPS_LISTED]}
    return listed, compared(rest) | {"count": len(rest)} if rest else None


def _signatures(rows: Rows) -> Json:
    failed = rows.failed()
    ranked = failed.commonest("signature", _SIGNATURES_LISTED)
    listed: Json = {}
    for code, count in ranked.items():
        signature = rows.names.signature.key(code)
        share = fraction(count, len(failed))
        listed[signature.id] = {"text": signature.text, "rows": count, "share": share}
    others = len(failed) - sum(one["rows"] for one in listed.values())
    return {"rows": len(failed), "by_signature": listed, "other_rows": others}


def comparison_figures(
    before: Rows, after: Rows, columns: Columns, listed: int | None = CELLS_LISTED
) -> Json:
    paired = Paired(before, after)
    shared_before, shared_after = (paired.rows_of(rows, paired.shared) for rows in (before, after))

    def named(cells: Column) -> Json:
        sides = {"before": paired.before, "after": paired.after}
        return by_cell_name(
            before.names,
            (
                (int(paired.keys[at]), {side: count_figures(counts[at]) for side, counts in sides.items()})
                for at in np.flatnonzero(cells)[:listed]
            ),
        )

    agents, other_agents = _groups(shared_before, shared_after, columns.agent)
    fields = {name: _groups(shared_before, shared_after, split) for name, split in columns.by.items()}
    bars = zip(columns.on_other_bars(before), columns.on_other_bars(after), strict=True)
    figures = paired.figures() | paired.left_out_figures()
    figures["before"]["walls"], figures["after"]["walls"] = walls(shared_before), walls(shared_after)
    return figures | {
        "before_run": before.names.run.key(int(before["run"][0])),
        "after_run": after.names.run.key(int(after["run"][0])),
        "bars": {name: Paired(earlier, later).figures() for (name, earlier), (_, later) in bars},
        "by_agent": agents,
        "other_agents": other_agents,
        "by_field": {name: groups for name, (groups, _) in fields.items()},
        "other_values": {name: rest for name, (_, rest) in fields.items()},
        "failures_in_lost": _signatures(paired.rows_of(after, paired.lost)),
        "failures_in_gained": _signatures(paired.rows_of(before, paired.gained)),
        "gained_cells": named(paired.gained),
        "lost_cells": named(paired.lost),
        "left_out_cells": named(~paired.shared),
    }


def compare_runs(scan: Scan, before: str, after: str, listed: int | None) -> Json:
    """Any two runs, naming up to `listed` cells of each kind."""
    rows = scan.rows
    runs = {rows.names.run.key(code): code for code in np.unique(rows["run"]).tolist() if code}
    if not runs:
        raise InputError("No row has a 'run'. If the ledger calls it something else, add --field run=PATH.")
    for name in (before, after):
        if name not in runs:
            remedy = shortened(suggestion(name, reversed(runs)), 400)
            raise InputError(one_line(f"The ledger has no run '{name}'. {remedy}"))
    if before == after:
        raise InputError(one_line(f"Both runs are '{before}'. Name two different runs."))
    own = {name: rows.having("run", runs[name]) for name in (before, after)}
    figures = comparison_figures(own[before], own[after], Columns(rows.names, scan.rules.study), listed)
    # Past the limit on names, /runs may lack either.
    return figures | {"runs": {name: tally_figures(side.tally()) for name, side in own.items()}}
