"""The pages of the Runs section."""

from collections.abc import Iterator
from typing import Any

from ledgerpress.model.figures import Json
from ledgerpress.render.figure import Figure
from ledgerpress.scan.splits import reason_in


def study_pages(f: Figure) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each page's folder, its template and what that receives besides the globals."""
    runs = [run for run in f["runs"] if "page" in run]
    order = {run.key: position for position, run in enumerate(runs)}
    comparisons = sorted(
        (comparison for later in f["study"]["comparisons"] for comparison in later),
        key=lambda one: (order[one["after_run"].value], order[one["before_run"].value]),
    )
    yield "runs", "runs", {"runs": runs, "comparisons": comparisons}
    for run in runs:
        own = [one for one in comparisons if run.key in (one["before_run"].value, one["after_run"].value)]
        yield run["page"].value, "runs/run", {"run": run, "comparisons": own, "reason_in": reason_in}
    for comparison in comparisons:
        yield comparison["page"].value, "runs/comparison", {"c": comparison}


def study_example_lines(figures: Json) -> set[int]:
    """The listed untested rows whose reason the scan did not keep."""
    untested = (row for run in figures["runs"].values() for row in run.get("untested_rows", {}).values())
    return {row["line"] for row in untested if row["reason"] is None}
