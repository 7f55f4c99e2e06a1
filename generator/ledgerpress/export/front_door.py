"""The small files from which a program starts: evidence.json and the badges."""

from html import escape
from typing import Any, Final

from ledgerpress.export.briefing import by_default, in_brief
from ledgerpress.model.display import count, counted, percent, shortened
from ledgerpress.model.figures import FORMAT
from ledgerpress.model.published.figures import FiguresDocument
from ledgerpress.model.published.history import SnapshotIndex
from ledgerpress.model.published.tallies import TallyFigures
from ledgerpress.model.site import FIGURES_FILE, RAW_FILE
from ledgerpress.model.snapshot import INDEX_FILE, snapshot_file, stored_bytes
from ledgerpress.model.story import leaves_out_too_much, lenient_rules, things_to_know

# Many programs read only the first 4,000 characters of an answer, so evidence.json is kept shorter.
_TITLE_CHARACTERS = 60
_MOST_BYTES = 3_690

_TALLY: Final = ("rows", "passed", "failed", "untested", "pass_rate", "pass_rate_all")
BLUE, ORANGE, GREY = "1f68ad", "a84400", "556070"
_CHARACTER_WIDTH = 6.4


def _rates(figures: FiguresDocument, tally: TallyFigures, rest: TallyFigures) -> str:
    """Returns a rate with all that qualifies it. `rest` is the part of `tally` outside the suspect goals."""
    if not tally["tested"]:
        return "no data"
    parts = [f"{count(tally['passed'])} of {count(tally['tested'])} ({percent(tally['pass_rate'])})"]
    if tally["untested"]:
        parts.append(f"{percent(tally['pass_rate_all'])} with {count(tally['untested'])} untested")
    if rest["tested"] != tally["tested"]:
        goals = "suspect goal" if figures["without_suspects"]["suspects"] == 1 else "suspect goals"
        parts.append(f"{percent(rest['pass_rate'])} without {goals}" if rest["tested"] else f"all in {goals}")
    if "control-passed" in figures["findings"]:
        parts.append("a check passed known-bad input")
    if unreadable := figures["ledger"]["unreadable"]:
        parts.append(f"{count(unreadable)} unreadable")
    return "; ".join(parts)


def _all_time(figures: FiguresDocument) -> str:
    rates, lenient = _rates(figures, figures["totals"], figures["without_suspects"]), lenient_rules(figures)
    return f"{rates}; {by_default(lenient, 'totals', 'current')}" if lenient else rates


def _now(figures: FiguresDocument) -> str:
    now, lenient = figures["current"], lenient_rules(figures)
    rates = _rates(figures, now, now["without_suspects"])
    return f"{rates}; {by_default(lenient, 'current', 'totals')}" if lenient else rates


def headline(figures: FiguresDocument) -> str:
    """Returns the rows passed now and over all time, or only once where those are the same rows."""
    if figures["current"]["is_every_row"]:
        return f"Rows passed: {_all_time(figures)}"
    return f"Rows passed now: {_now(figures)}. All time: {_all_time(figures)}"


def raw_file_address(figures: FiguresDocument, base: str = "") -> str:
    """Returns the raw file's URL. `base` is the site's address, or empty for a relative URL."""
    return str(figures["about"]["raw_file_url"] or base + RAW_FILE)


def evidence(figures: FiguresDocument, index: SnapshotIndex) -> dict[str, Any]:
    """Returns evidence.json. Its addresses are relative where the site's own would make it too long."""
    absolute = _evidence(figures, index, figures["about"]["site_url"])
    return absolute if len(stored_bytes(absolute)) <= _MOST_BYTES else _evidence(figures, index, None)


def _regressions(figures: FiguresDocument) -> dict[str, Any]:
    """Returns a key that gives the latest range of commits in which something broke, if there is one."""
    found = figures["regressions"]
    if not found["count"]:
        return {}
    ends = (found["listed"][0]["before"], found["listed"][0]["after"])
    latest = "..".join(end[:12] if len(end) in (40, 64) else shortened(end, 20) for end in ends)
    return {"regressions": {"count": found["count"], "latest": latest, "figure": "/regressions"}}


def _evidence(figures: FiguresDocument, index: SnapshotIndex, site: str | None) -> dict[str, Any]:
    about, ledger, rest = figures["about"], figures["ledger"], figures["without_suspects"]
    hosted, base = about["raw_file_url"], site or ""
    raw_file = raw_file_address(figures, base)
    return {
        "format": FORMAT,
        "what": "A report on a ledger of check results. Every figure can be recomputed from the raw file. "
        "A relative address here is relative to this file.",
        "title": shortened(about["title"], _TITLE_CHARACTERS),
        "synthetic": about["synthetic"],
        "headline": headline(figures),
        "must_know": [
            {"says": in_brief(one, figures), "figure": one.address} for one in things_to_know(figures)
        ],
        **_regressions(figures),
        "as_of": figures["totals"]["last"],
        "raw_file": {"url": raw_file} | {key: ledger[key] for key in ("sha256", "lines", "bytes")},
        "next": {
            "request": f"GET {raw_file}",
            "command": f"python recount.py {site or '.'}" + (f" {hosted}" if hosted else ""),
            "how": f"Save {base}recount.py, and give it this site's address or folder"
            + (", then the raw file's address. Only its first lines count, if it has grown" if hosted else "")
            + ". It exits 1 on any difference.",
        },
        "current": {key: figures["current"][key] for key in _TALLY}
        | {"stale_agents": figures["stale"]["count"]},
        "totals": {key: figures["totals"][key] for key in _TALLY},
        "without_suspects": {key: rest[key] for key in _TALLY}
        | {"suspects": rest["suspects"], "points": rest["points"]},
        "findings": {code: kind["findings"] for code, kind in figures["finding_kinds"].items()},
        "amendments": len(index["amendments"]),
        "more": {
            "figures": base + FIGURES_FILE,
            "what_to_fix_first": f"{base}{FIGURES_FILE}#/failures/fix_first",
            "schema": base + "schemas/figures.schema.json",
            "newest_snapshot": base + snapshot_file(index["latest"], "snapshot.json"),
            "snapshots": base + INDEX_FILE,
            "tables": base + "datapackage.json",
            "feed": base + "feed.xml",
            "guide": base + "llms.txt",
        },
    }


def _is_doubtful(figures: FiguresDocument, tally: TallyFigures, rest: TallyFigures) -> bool:
    kinds = figures["finding_kinds"]
    has_suspects = rest["tested"] != tally["tested"] and kinds["never-fails"].get("gravity") != "note"
    return has_suspects or "control-passed" in kinds or lenient_rules(figures) is not None


def _badge(figures: FiguresDocument) -> dict[str, Any]:
    """Returns a shields.io endpoint. The colour marks a doubt about the rate, not a low rate."""
    is_doubtful = _is_doubtful(figures, figures["totals"], figures["without_suspects"])
    return {
        "schemaVersion": 1,
        "label": "passed (synthetic)" if figures["about"]["synthetic"] else "passed",
        "message": _all_time(figures),
        "color": ORANGE if is_doubtful else BLUE if figures["totals"]["tested"] else GREY,
    }


def _current_badge(figures: FiguresDocument) -> dict[str, Any]:
    """Returns the badge for the current rows. It says so where they leave out enough to flatter the rate."""
    now, is_partial = figures["current"], leaves_out_too_much(figures)
    is_doubtful = _is_doubtful(figures, now, now["without_suspects"])
    tasks = figures["left_out"]["tasks"]
    return {
        "schemaVersion": 1,
        "label": "passing now (synthetic)" if figures["about"]["synthetic"] else "passing now",
        "message": _now(figures) + (f"; {counted(tasks, 'task')} left out" if is_partial else ""),
        "color": ORANGE if is_doubtful or is_partial else BLUE if now["tested"] else GREY,
    }


def badge_svg(badge: dict[str, Any]) -> bytes:
    parts, left, title = [], 0, escape(f"{badge['label']}: {badge['message']}")
    for text, colour in ((badge["label"], GREY), (badge["message"], badge["color"])):
        width = round(len(text) * _CHARACTER_WIDTH)
        parts.append(
            f'<rect x="{left}" width="{width + 14}" height="20" fill="#{colour}"/>'
            f'<text x="{left + 7}" y="14" fill="#fff" textLength="{width}">{escape(text)}</text>'
        )
        left += width + 14
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{left}" height="20" role="img" font-size="11" '
        f'font-family="Verdana,DejaVu Sans,sans-serif"><title>{title}</title>'
        f"{''.join(parts)}</svg>\n"
    ).encode()


def front_door_files(figures: FiguresDocument, index: SnapshotIndex) -> dict[str, bytes]:
    badge, current = _badge(figures), _current_badge(figures)
    return {
        "evidence.json": stored_bytes(evidence(figures, index)),
        "badge.json": stored_bytes(badge),
        "badge.svg": badge_svg(badge),
        "badge-current.json": stored_bytes(current),
        "badge-current.svg": badge_svg(current),
    }
