"""The pages that a site's figures call for, and what each must be about."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ledgerpress.model.figures import Json
from ledgerpress.model.pointer import child_pointer, resolve
from ledgerpress.model.published.figures import FiguresDocument
from ledgerpress.model.published.groups import Agent, Goal
from ledgerpress.model.site import Contents, sections_of, slug
from ledgerpress.model.snapshot import INDEX_FILE, amendment_file, diff_file, snapshot_file
from ledgerpress.verify.history import PublishedHistory
from ledgerpress.verify.trust import Allowance

_BY_DEFAULT = "/findings/lenient-rules/settings/by_default"
_TOTALS = (
    *("/totals", "/without_suspects", "/ledger"),
    *(f"{_BY_DEFAULT}/{tally}" for tally in ("totals", "without_suspects", "current")),
)
_CURRENT = ("/current", "/current/without_suspects")
_TALLY = ("rows", "passed", "pass_rate")


class Required(NamedTuple):
    """What a page must show. An address is a pointer into figures.json, or else FILE#POINTER."""

    shows: Sequence[str] = ()
    headline: Sequence[str] = ()
    """The groups from which its lead and cards may take figures, its own tally first."""
    peers: tuple[str, ...] = ()
    subject: tuple[str, ...] = ()
    """A figure whose address starts with one of `peers` must also start with one of these."""


def required_pages(
    ours: FiguresDocument, published: Json, history: PublishedHistory, allowance: Allowance
) -> dict[str, Required]:
    def is_shared(pointer: str) -> bool:
        """Whether the site has this figure too. If it should and does not, that is reported elsewhere."""
        try:
            return bool(resolve(published, pointer))
        except KeyError:
            return False

    sections = sections_of(Contents(ours, has_notes=False, has_amendments=bool(history.amendments)))
    required = {f"{section.folder}/index.html".lstrip("/"): Required() for section in sections}
    shows = ["/ledger/lines", "/ledger/sha256", "/totals/passed", "/totals/failed", "/totals/untested"]
    shows += ["/totals/pass_rate"] if ours["totals"]["tested"] else []
    shows += ["/without_suspects/pass_rate"] if ours["without_suspects"]["tested"] else []
    shows += (
        ["/current/pass_rate"] if is_shared("/current/tested") and not ours["current"]["is_every_row"] else []
    )
    required["index.html"] = Required(shows, _TOTALS)
    kinds = (f"/finding_kinds/{code}/findings" for code in ours["finding_kinds"])
    required["audit/index.html"] = Required(list(filter(is_shared, kinds)))
    required |= _named_pages("goals", ours["goals"])
    # Past the limit on pages, flagged goals come first, and an earlier release may have flagged others.
    if len(ours["goals"]) > (ours["rules"]["thresholds"]["pages"] or 0):
        for name in ours["goals"]:
            own = child_pointer("/goals", name)
            if allowance.excuse("", f"{own}/flags") and not is_shared(f"{own}/example_lines"):
                required.pop(f"goals/{slug(name)}/index.html", None)
    required |= _named_pages("agents", ours["agents"])
    for name, run in ours["runs"].items():
        if "page" in run and is_shared(f"{child_pointer('/runs', name)}/page"):
            required[f"{run['page']}/index.html"] = Required()
    if "changes/index.html" in required:
        changes = filter(is_shared, (f"/changes/{number}" for number in range(len(ours["changes"]))))
        required["changes/index.html"] = Required([f"{change}/rate_after" for change in changes])
    for key, signature in ours["failures"]["signatures"].items():
        own = f"/failures/signatures/{key}/"
        if "example_lines" in signature and is_shared(f"{own}example_lines"):
            required[f"failures/{key}/index.html"] = Required(
                [f"{own}rows"], (), ("/failures/signatures/",), (own,)
            )
    required |= _history_pages(history)
    return {path: page for path, page in required.items() if not allowance.was_added_later(path)}


def _named_pages(
    section: str, groups: Mapping[str, Goal] | Mapping[str, Agent]
) -> Iterator[tuple[str, Required]]:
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
    headlines = {
        name: [f"{snapshot_file(name)}#{group}" for group in (*_TOTALS, *_CURRENT)]
        for name in history.snapshots
    }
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
