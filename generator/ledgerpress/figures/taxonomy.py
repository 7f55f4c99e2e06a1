"""The three views of the failures, each summing exactly to them, and what to fix first."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice

import numpy as np

from ledgerpress.figures.trend import span_figures
from ledgerpress.model.figures import OTHER, Json
from ledgerpress.model.rules import BLAMES, Thresholds
from ledgerpress.model.tally import fraction
from ledgerpress.scan.columns import FAILED, Column, distinct_values, starts_anew
from ledgerpress.scan.messages import Kind, Messages, Signature
from ledgerpress.scan.rows import Rows, greatest_first

_LISTED = 1000
_PAGES = 100
_RANKED = 25
_GROUPS_LISTED = 25
_EXAMPLES = 3
_LEAST_RECENT_ROWS = 200


def _share(rows: int, failures: int) -> Json:
    return {"rows": rows, "share": fraction(rows, failures)}


def _first_lines(failed: Rows) -> Json:
    counts, table = failed.commonest("first_line", _LISTED), failed.names.first_line
    view = {table.id(code): {"text": table.text(code)} | _share(n, len(failed)) for code, n in counts.items()}
    if rest := _folded(failed, "first_line", counts):
        view[OTHER] = {"text": "(all other first lines)"} | rest
    return view


def _folded(failed: Rows, column: str, listed: dict[int, int]) -> Json:
    rest = len(failed) - sum(listed.values())
    return _share(rest, len(failed)) | {"count": failed.distinct(column) - len(listed)} if rest else {}


def _described(signature: Signature) -> Json:
    return {
        "text": signature.text,
        "cause": signature.cause,
        "blame": signature.blame,
        "rule": signature.rule,
    }


def _sightings(own: Rows) -> Json:
    """Where one signature occurs, for its page."""
    detail: Json = {}
    for column in ("goal", "agent", "run"):
        named = own.where(own[column] > 0)
        counts = named.commonest(column, _GROUPS_LISTED)
        detail[f"by_{column}"] = {
            own.names.namer(column)(code): _share(n, len(own)) for code, n in counts.items()
        }
        if rest := len(named) - sum(counts.values()):
            detail[f"other_{column}s"] = _share(rest, len(own)) | {
                "count": named.distinct(column) - len(counts)
            }
    # The latest in each of a few goals, and the first of all, so that the examples differ where they can.
    latest = own.latest_by("goal").last(_EXAMPLES - 1).lines()
    return detail | {"example_lines": sorted({*latest, int(own["line"][0])}, reverse=True)}


def _signatures(failed: Rows, ranked: list[int]) -> Json:
    counts = failed.commonest("signature", _LISTED)
    paged = {*islice(counts, _PAGES), *ranked}
    counts |= failed.where(failed.among("signature", set(ranked) - set(counts))).commonest("signature")
    listed = failed.where(failed.among("signature", counts))
    goals, times = listed.distinct_by("signature", "goal"), listed.spans("signature", "time")
    lines = listed.spans("signature", "line")
    view = {}
    for code, count in counts.items():
        signature, (first_line, last_line) = failed.names.signature.key(code), lines[code].tolist()
        view[signature.id] = (
            _described(signature)
            | _share(count, len(failed))
            | {"goals": int(goals[code]), "first_line": first_line, "last_line": last_line}
            | span_figures(times[code].tolist())
        )
    for code, own in failed.split("signature", paged):
        view[failed.names.signature.id(code)] |= _sightings(own)
    if rest := _folded(failed, "signature", counts):
        view[OTHER] = {"text": "(all other signatures)", "cause": "various", "blame": "unknown"} | rest
    return view


def _kinds(failed: Rows) -> Iterator[tuple[Kind, int, int]]:
    """Each kind that occurs, with its rows and its signatures."""
    table = failed.names.signature
    codes, counts = failed.verdict_counts(failed["signature"])
    places = table.kind_of(codes)
    for place in distinct_values(places).tolist():
        own = counts[places == place]
        yield table.kinds[place], int(own.sum()), len(own)


def _causes_and_blame(failed: Rows) -> Json:
    by_cause: defaultdict[str, Counter[str]] = defaultdict(Counter)
    signatures: Counter[str] = Counter()
    for kind, rows, distinct in _kinds(failed):
        by_cause[kind.cause][kind.blame] += rows
        signatures[kind.cause] += distinct
    blames = sum(by_cause.values(), Counter[str]())
    return {
        "blame": {blame: _share(blames[blame], len(failed)) for blame in BLAMES},
        "checker_or_environment": _share(blames["checker"] + blames["environment"], len(failed)),
        "causes": {
            cause: _share(split.total(), len(failed))
            | {"signatures": signatures[cause]}
            | {"blame": {blame: _share(split[blame], len(failed)) for blame in BLAMES if split[blame]}}
            for cause, split in sorted(by_cause.items(), key=lambda item: (-item[1].total(), item[0]))
        },
    }


def failures_by_rule(rows: Rows) -> Counter[str]:
    matched: Counter[str] = Counter()
    for kind, count, _ in _kinds(rows.failed()):
        matched[kind.rule] += count
    return matched


def _recent(tested: Rows, thresholds: Thresholds) -> Rows:
    size = thresholds.recent_rows
    if size is None:
        # Without times, nothing shows that the file's last lines are its newest results.
        size = max(_LEAST_RECENT_ROWS, math.ceil(len(tested) / 4)) if tested["time"].any() else len(tested)
    return tested.last(size)


def _fix_first(tested: Rows, failed: Rows, recent_failed: Rows) -> dict[int, Json]:
    """A signature blocks a goal when the latest tested row of one of its tasks fails with it."""
    blocking = tested.latest_by("task").failed()
    recent, overall, tasks = (
        rows.counts_by_code("signature")[:, FAILED].copy() for rows in (recent_failed, failed, blocking)
    )
    goals = blocking.distinct_by("signature", "goal")
    live = np.flatnonzero(recent + goals)
    order = np.lexsort((overall[live], goals[live], recent[live]))
    live = live[order]
    # Those equal in all three are on one level, and go by id.
    level = np.cumsum(np.any([starts_anew(by[live]) for by in (overall, goals, recent)], axis=0))
    ranked = live[greatest_first(level, live, failed.names.signature.id, _RANKED)].tolist()
    ranking = {}
    for rank, (code, blocked) in enumerate(blocking.split("signature", ranked), 1):
        signature = failed.names.signature.key(code)
        ranking[code] = (
            {"rank": rank, "signature": signature.id}
            | _described(signature)
            | {
                "recent_rows": int(recent[code]),
                "recent_share": fraction(int(recent[code]), len(recent_failed)),
                "goals_blocked": int(goals[code]),
                "tasks_blocked": int(tasks[code]),
                "rows": int(overall[code]),
                "most_blocked_goals": [
                    failed.names.goal.key(goal) for goal in blocked.commonest("goal", _EXAMPLES)
                ],
            }
        )
    return ranking


def listed_messages(table: Messages, view: Json) -> Column:
    """By code, whether a view of the failures lists that signature or first line."""
    is_listed = np.zeros(len(table) + 1, bool)
    is_listed[table.with_ids([name for name in view if name != OTHER])] = True
    return is_listed


def failure_figures(rows: Rows, thresholds: Thresholds) -> Json:
    tested = rows.tested()
    failed, recent = tested.failed(), _recent(tested, thresholds)
    ranking = _fix_first(tested, failed, recent.failed())
    return {
        "rows": len(failed),
        "distinct_first_lines": failed.distinct("first_line"),
        "distinct_signatures": failed.distinct("signature"),
        "recent": {
            "tested": len(recent),
            "failed": recent.tally().failed,
            "from_line": int(recent["line"][0]) if len(recent) else None,
        },
        "fix_first": list(ranking.values()),
        **_causes_and_blame(failed),
        "signatures": _signatures(failed, list(ranking)),
        "first_lines": _first_lines(failed),
    }
