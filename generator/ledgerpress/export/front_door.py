"""The small files from which a program starts: evidence.json and the badges."""

from typing import Any, Final

from ledgerpress.export.badges import site_badges
from ledgerpress.export.briefing import headline, in_brief
from ledgerpress.model.display import shortened
from ledgerpress.model.figures import FORMAT
from ledgerpress.model.published.figures import FiguresDocument
from ledgerpress.model.published.history import SnapshotIndex
from ledgerpress.model.site import FIGURES_FILE, RAW_FILE
from ledgerpress.model.snapshot import INDEX_FILE, snapshot_file, stored_bytes
from ledgerpress.model.story import things_to_know

# Many programs read only the first 4,000 characters of an answer, so evidence.json is kept shorter.
_TITLE_CHARACTERS = 60
_MOST_BYTES = 3_690

_TALLY: Final = ("rows", "passed", "failed", "untested", "pass_rate", "pass_rate_all")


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


def front_door_files(figures: FiguresDocument, index: SnapshotIndex) -> dict[str, bytes]:
    return {"evidence.json": stored_bytes(evidence(figures, index)), **site_badges(figures)}
