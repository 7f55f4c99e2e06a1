"""The pages of snapshots and corrections."""

from collections.abc import Iterator

from ledgerpress.history.documents import NEWEST_IN_FULL, History
from ledgerpress.model.snapshot import amendment_file, diff_file, snapshot_file
from ledgerpress.render.figure import Figure, published_figure
from ledgerpress.render.page_spec import PageSpec, folder_page

_NEWEST_IN_THEME = 50


def history_pages(history: History, index: Figure) -> Iterator[PageSpec]:
    yield folder_page("snapshots", "snapshots", {"newest_in_full": NEWEST_IN_FULL})
    if amendments := history.timeline.amendments:
        documents = [published_figure(a.to_json(), amendment_file(a.number)) for a in reversed(amendments)]
        yield folder_page("corrections", "corrections", {"amendments": documents})
    for age, (name, snapshot) in enumerate(reversed(history.snapshots.items())):
        entry = index["snapshots"][name]
        if snapshot.is_full:
            pair = (entry.value["previous"], name)
            context = {
                "entry": entry,
                "frozen": published_figure(history.figures(snapshot), snapshot_file(name)),
                "diff": pair[0] and published_figure(history.diffs[pair], diff_file(*pair)),
                "reclassified": history.reclassified(snapshot),
            }
            yield folder_page(f"snapshots/{name}", "snapshot", context)
        elif age < _NEWEST_IN_THEME:
            yield folder_page(f"snapshots/{name}", "snapshot_brief", {"entry": entry})
        else:
            # Plain HTML that MkDocs only copies, since there may be thousands.
            yield PageSpec(snapshot_file(name, "index.html"), "pages/snapshot_plain.html", {"entry": entry})
