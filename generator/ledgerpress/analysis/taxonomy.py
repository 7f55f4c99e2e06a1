"""The three views of the failures, each summing exactly to them, and what to fix first."""

import math
from collections import Counter, defaultdict
from itertools import islice

from ledgerpress.analysis.rows import Rows, Signature
from ledgerpress.analysis.trend import span_figures
from ledgerpress.model.figures import OTHER, Json
from ledgerpress.model.rules import BLAMES, Thresholds
from ledgerpress.model.tally import fraction

_LISTED = 1000
_PAGES = 100
_RANKED = 25
_GROUPS_LISTED = 25
_EXAMPLES = 3
_LEAST_RECENT_ROWS = 200


def _share(rows: int, failures: int) -> Json:
    return {"rows": rows, "share": fraction(rows, failures)}


def _counts(failed: Rows, column: str, most: int | None = None) -> dict[int, int]:
    return {code: tally.rows for code, tally in failed.largest_first(column, most).items()}


def _first_lines(failed: Rows) -> Json:
    counts = _counts(failed, "first_line")
    view = {}
    for code in list(islice(counts, _LISTED)):
        first_line = failed.names.first_line.key(code)
        view[first_line.id] = {"text": first_line.text} | _share(counts.pop(code), len(failed))
    if counts:
        view[OTHER] = {"text": "(all other first lines)"} | _folded(counts, len(failed))
    return view


def _folded(counts: dict[int, int], failures: int) -> Json:
    return _share(sum(counts.values()), failures) | {"count": len(counts)}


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
        counts = _counts(named, column, _GROUPS_LISTED)
        detail[f"by_{column}"] = {
            own.names.of(column, code): _share(n, len(own)) for code, n in counts.items()
        }
        if rest := len(named) - sum(counts.values()):
            detail[f"other_{column}s"] = _share(rest, len(own)) | {
                "count": named.distinct(column) - len(counts)
            }
    # The latest in each of a few goals, and the first of all, so that the examples differ where they can.
    latest = own.latest_by(own["goal"]).lines()[1 - _EXAMPLES :]
    return detail | {"example_lines": sorted({*latest, int(own["line"][0])}, reverse=True)}


def _signatures(failed: Rows, ranked: list[int]) -> Json:
    counts = _counts(failed, "signature")
    goals, times = failed.distinct_by("signature", "goal"), failed.spans("signature", "time")
    lines = failed.spans("signature", "line")
    paged = {*islice(counts, _PAGES), *ranked}
    listed = {*islice(counts, _LISTED), *ranked}
    view = {}
    for code in [code for code in counts if code in listed]:
        signature = failed.names.signature.key(code)
        view[signature.id] = (
            _described(signature)
            | _share(counts.pop(code), len(failed))
            | {"goals": goals[code], "first_line": lines[code][0], "last_line": lines[code][1]}
            | span_figures(times.get(code))
        )
    for code, own in failed.split("signature", paged):
        view[failed.names.of("signature", code)] |= _sightings(own)
    if counts:
        view[OTHER] = {"text": "(all other signatures)", "cause": "various", "blame": "unknown"}
        view[OTHER] |= _folded(counts, len(failed))
    return view


def _causes_and_blame(failed: Rows) -> Json:
    by_cause: defaultdict[str, Counter[str]] = defaultdict(Counter)
    signatures: Counter[str] = Counter()
    for code, tally in failed.tallies("signature").items():
        signature = failed.names.signature.key(code)
        by_cause[signature.cause][signature.blame] += tally.rows
        signatures[signature.cause] += 1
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
    for code, tally in rows.failed().tallies("signature").items():
        matched[rows.names.signature.key(code).rule] += tally.rows
    return matched


def _recent(tested: Rows, thresholds: Thresholds) -> Rows:
    size = thresholds.recent_rows
    if size is None:
        # Without times, nothing shows that the file's last lines are its newest results.
        size = max(_LEAST_RECENT_ROWS, math.ceil(len(tested) / 4)) if tested["time"].any() else len(tested)
    return tested.where(slice(max(0, len(tested) - size), None))


def _fix_first(tested: Rows, failed: Rows, recent_failed: Rows) -> dict[int, Json]:
    """A signature blocks a goal when the latest tested row of one of its tasks fails with it."""
    blocking = tested.latest_by(tested["task"]).failed()
    recent, overall, tasks = (_counts(rows, "signature") for rows in (recent_failed, failed, blocking))
    goals = blocking.distinct_by("signature", "goal")
    live = [code for code in overall if code in recent or code in goals]
    ranked = sorted(live, key=lambda code: (-recent.get(code, 0), -goals.get(code, 0)))[:_RANKED]
    ranking = {}
    for rank, (code, blocked) in enumerate(blocking.split("signature", ranked), 1):
        signature = failed.names.signature.key(code)
        ranking[code] = (
            {"rank": rank, "signature": signature.id}
            | _described(signature)
            | {
                "recent_rows": recent.get(code, 0),
                "recent_share": fraction(recent.get(code, 0), len(recent_failed)),
                "goals_blocked": goals.get(code, 0),
                "tasks_blocked": tasks.get(code, 0),
                "rows": overall[code],
                "most_blocked_goals": [
                    failed.names.goal.key(goal) for goal in _counts(blocked, "goal", _EXAMPLES)
                ],
            }
        )
    return ranking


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
