"""The pages that a site's figures call for, and what each must be about."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ledgerpress.model.figures import Json
from ledgerpress.model.pointer import child_pointer
from ledgerpress.model.site import slug
from ledgerpress.model.snapshot import INDEX_FILE, amendment_file, diff_file, snapshot_file
from ledgerpress.verify.history import PublishedHistory

_TOTALS = ("/totals", "/without_suspects", "/ledger")
_TALLY = ("rows", "passed", "pass_rate")


class Required(NamedTuple):
    """An address is a pointer into figures.json, or else FILE#POINTER."""

    shows: Sequence[str] = ()
    headline: Sequence[str] = ()
    """The groups from which its lead and cards may take figures, its own tally first."""
    peers: tuple[str, ...] = ()
    subject: tuple[str, ...] = ()
    """Of the addresses that start as `peers` do, it may show only those that start so."""


def required_pages(ours: Json, history: PublishedHistory, *, with_signatures: bool) -> dict[str, Required]:
    totals = ours["totals"]
    shows = ["/ledger/lines", "/ledger/sha256", "/totals/passed", "/totals/failed", "/totals/untested"]
    shows += ["/totals/pass_rate", "/without_suspects/pass_rate"] if totals["tested"] else []
    required = {"index.html": Required(shows, _TOTALS)}
    sections = {"verify": True, "method": True, "data": True, "snapshots": True}
    sections |= {"failures": totals["failed"], "runs": ours["runs"]}
    required |= {f"{section}/index.html": Required() for section, has_data in sections.items() if has_data}
    required["audit/index.html"] = Required(
        [f"/finding_kinds/{code}/findings" for code in ours["finding_kinds"]]
    )
    for section in ("goals", "agents"):
        required |= _named_pages(section, ours[section])
    required |= {f"{run['page']}/index.html": Required() for run in ours["runs"].values() if run.get("page")}
    for key, signature in ours["failures"]["signatures"].items() if with_signatures else ():
        if "example_lines" in signature:
            own = f"/failures/signatures/{key}/"
            required[f"failures/{key}/index.html"] = Required(
                [f"{own}rows"], (), ("/failures/signatures/",), (own,)
            )
    return required | dict(_history_pages(history))


def _named_pages(section: str, groups: Json) -> Iterator[tuple[str, Required]]:
    addresses = {name: child_pointer(f"/{section}", name) for name in groups}
    if groups:
        yield (
            f"{section}/index.html",
            Required([f"{own}/{key}" for own in addresses.values() for key in _TALLY]),
        )
    for name, own in addresses.items():
        if "example_lines" in groups[name]:
            shows = [f"{own}/passed", f"{own}/pass_rate"] if groups[name]["tested"] else []
            peers = ("/goals/", "/agents/", "/runs/", "/trend/", "snapshots/")
            yield (
                f"{section}/{slug(name)}/index.html",
                Required(shows, (own, f"{own}/without_suspects"), peers, (f"{own}/",)),
            )


def _history_pages(history: PublishedHistory) -> Iterator[tuple[str, Required]]:
    headlines = {name: [f"{snapshot_file(name)}#{group}" for group in _TOTALS] for name in history.snapshots}
    for pair in history.diffs:
        added = f"{diff_file(*pair)}#/added"
        headlines.get(pair[1], []).extend([added, f"{added}/without_suspects"])
    for name, headline in headlines.items():
        entry = f"{INDEX_FILE}#/snapshots/{name}"
        headline += [entry, *(f"{entry}/{group}" for group in ("totals", "without_suspects", "added"))]
        headline.append(f"{entry}/added/without_suspects")
        peers = ("snapshots/", "/goals/", "/agents/", "/without_suspects/", "/totals/pass")
        yield (
            snapshot_file(name, "index.html"),
            Required((), headline, peers, (f"snapshots/{name}/", f"{entry}/")),
        )
    if history.amendments:
        changes = [f"{amendment_file(a.number)}#/change" for a in history.amendments]
        yield (
            "corrections/index.html",
            Required([f"{own}/{key}" for own in changes for key in ("rows", "failed")]),
        )
