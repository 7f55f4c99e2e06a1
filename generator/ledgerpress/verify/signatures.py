"""Checking a site's signed checkpoints."""

from collections.abc import Iterator

from ledgerpress.errors import InputError
from ledgerpress.model.snapshot import Record
from ledgerpress.tlog.checkpoints import KEY_FILE, Statement, bound_paths, checkpoint_path, origin_of
from ledgerpress.tlog.keys import VerifierKey
from ledgerpress.tlog.notes import NoteError, open_note
from ledgerpress.verify.documents import Documents
from ledgerpress.verify.history import PublishedHistory
from ledgerpress.verify.report import Report, counted


def _faults(
    note: bytes, key: VerifierKey, name: str | None, record: Record, documents: Documents
) -> Iterator[str]:
    try:
        statement = Statement.parse(open_note(note, key))
    except NoteError as error:
        yield str(error)
        return
    if statement.origin != origin_of(key.name, record.epoch):
        yield f"is signed for the log {statement.origin}, not {origin_of(key.name, record.epoch)}"
    if (statement.lines, statement.root) != (record.lines, record.root):
        yield f"is signed for other lines than those of snapshot {record.id}"
    for path in bound_paths(name):
        if path not in statement.files or statement.files[path] != documents.hashes.get(path):
            yield f"{path} is not the file that was signed"


def check_signatures(
    given: VerifierKey | None,
    history: PublishedHistory,
    documents: Documents,
    report: Report,
    *,
    has_key: bool,
) -> None:
    """With no key given, a site that `has_key` is at least held to its own."""
    if not given and not has_key:
        report.limits.append("Who published it: the site is not signed.")
        return
    part = report.part("Signatures")
    try:
        key = given or VerifierKey.parse(
            (documents.source.read(KEY_FILE) or b"").decode(errors="replace"), "it"
        )
    except InputError:
        part.summary = "not read"
        part.differs(KEY_FILE, "missing, or not a verifier key")
        return
    live = [snapshot.record for snapshot in history.live]
    signed: list[tuple[str | None, Record]] = [(None, record) for record in live[-1:]]
    signed += [(record.id, record) for record in live]
    paths = [checkpoint_path(name) for name, _ in signed]
    for (name, record), path, note in zip(signed, paths, documents.source.read_each(paths), strict=True):
        for fault in ["missing"] if note is None else _faults(note, key, name, record, documents):
            part.differs(path, fault)
    if not live:
        part.differs(checkpoint_path(None), "there is no snapshot for it to sign")
    whose = "your key" if given else "the site's own key"
    part.summary = f"{counted(len(signed), 'checkpoint')}, against {whose} {key.name}+{key.id.hex()}"
    if not given:
        report.limits.append("Who holds the signing key. Give --key one that you have from elsewhere.")
