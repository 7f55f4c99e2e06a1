"""What each release added or corrected, so that it can still verify the sites of earlier releases.

A place is written in one of these ways, and includes everything beneath it. Each step may use `*` for any
text and `|` between alternatives.

    /findings/flaky                      in figures.json, and in a snapshot's figures
    snapshots/*/since/*.json#/fixed      in another JSON file
    data/goals.csv#flags                 a column, or a record of a table of named values
    data/run_cells.csv#(records)         in `added`: the records whose first cell the earlier table lacks
    data/flaky.csv                       a whole table
    changes/index.html                   a page

Nothing listed here can excuse one of the COUNTS in trust.py.
"""

from typing import NamedTuple


class Release(NamedTuple):
    version: tuple[int, ...]
    added: tuple[str, ...]
    """Places that an earlier site may lack. A new key, column or table is allowed for without being listed,
    so this is for pages, for kinds of finding, and for a new key or column named like a count."""
    corrected: tuple[str, ...]
    """Places where an earlier site may have another value. `verify` names them as not recomputable."""


RELEASES = (
    Release(
        (0, 2, 0),
        added=(
            "changes|measures|slices|tasks/index.html",
            "agents/*/badge.json|badge.svg",
            "/findings|finding_kinds/stopped-passing|passed-with-error|lenient-rules",
            "data/lenient_rules.csv",
            "data/findings.csv#(records)",
            "data/run_cells.csv|run_groups.csv|run_stages.csv|other_bars.csv|repeats.csv#(records)",
        ),
        corrected=(
            # `flaky` and `dominates` have new rules, and an effect is of a finding's own rows.
            "/findings|finding_kinds/flaky|dominates",
            "/findings/verdict-contradicts-exit|misreported|unexplained-failures/*/points|pass_rate_otherwise",
            # These repeat the findings, of which some kinds are new.
            "/goals/*/flags",
            "evidence.json#/findings",
            "snapshots/*/since/*.json#/findings",
            "data/findings.csv|flaky.csv",
            "data/goals.csv#flags",
            # What counts as recent, as progress, and as broken or fixed.
            "/failures/recent",
            "/progress",
            "snapshots/*/since/*.json#/progress",
            "snapshots/*/since/*.json#/goals|tasks/broken|fixed",
        ),
    ),
)

FIRST_WITH_ROLES = (0, 2, 0)
"""From this release on, pages say in a `data-role` attribute what their figures stand for."""

FIRST_WITH_RUNS_BY_TIME = (0, 2, 0)
"""Earlier releases put runs in the order of their first lines, and their figures are recomputed that way."""

CLASSIFICATION = (
    "/failures/fix_first|blame|checker_or_environment|causes|*signatures|*first_lines|*by_agent",
    "/rules/causes",
    "/changes/*/signature",
    "/latest_run/commonest_failure",
    "/findings/stopped-passing/*/commonest_failure",
    "data/changes.csv#signature_*",
    "/goals|agents|runs/*/by_signature|other_signatures|example_lines",
    "/findings/never-passes/*/commonest_failure",
    "/study/comparisons/*/*/failures_in_lost|failures_in_gained/by_signature|other_rows",
    "/study/comparisons/*/*/lost_cells/*/*/*/failure",
    "snapshots/*/since/*.json#/signatures",
    "data/fix_first.csv|blame.csv|causes.csv|cause_rules.csv|first_lines.csv|*signatures.csv",
    "data/snapshot_changes.csv|agent_blame.csv|signature_tasks.csv|signature_slices.csv",
)
"""Places that depend on the built-in failure rules, which any release may tune."""

# Never edit these: a site that could drop "false" could have its failures counted as unreadable lines.
FIRST_VERDICT_WORDS = {
    "pass": "true,1,pass,passed,success,succeeded,successful,ok,yes,y,correct,resolved",
    "fail": "false,0,fail,failed,failure,error,errored,crash,crashed,timeout,no,n,incorrect,unresolved,"
    "timed out,timed_out",
    "untested": "skip,skipped,untested,pending,disabled,cancelled,canceled,null,not run,not_run,n/a",
}
