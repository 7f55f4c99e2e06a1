"""Writing the records, figures, diffs and amendments of a site's history."""

from pathlib import Path

from ledgerpress.history.documents import History
from ledgerpress.model.figures import Json
from ledgerpress.model.snapshot import INDEX_FILE, amendment_file, diff_file, snapshot_file, stored_bytes


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def write_history(history: History, folder: Path) -> Json:
    """Returns the index. Call it after any claim has asked for its diff."""
    for earlier, later in zip(history.live, history.live[1:], strict=False):
        if later.is_full:
            history.diff(earlier, later)
    for name, snapshot in history.snapshots.items():
        _write(folder / snapshot_file(name, "snapshot.json"), stored_bytes(snapshot.record.to_json()))
        _write(folder / snapshot_file(name), history.published_figures(snapshot))
    for pair, diff in history.diffs.items():
        _write(folder / diff_file(*pair), stored_bytes(diff))
    for amendment in history.timeline.amendments:
        _write(
            folder / amendment_file(amendment.number),
            history.timeline.store.amendment_bytes(amendment.number),
        )
    index = history.index()
    _write(folder / INDEX_FILE, stored_bytes(index))
    return index
