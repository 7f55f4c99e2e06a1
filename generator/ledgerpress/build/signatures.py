"""Signing a site's snapshots, when the environment holds a key."""

import os
from collections.abc import Sequence
from pathlib import Path

from ledgerpress.model.snapshot import Record, stored_hash
from ledgerpress.project.evidence import Listener
from ledgerpress.project.opening import Project
from ledgerpress.tlog.checkpoints import KEY_FILE, Statement, bound_paths, checkpoint_path, origin_of
from ledgerpress.tlog.keys import KEY_VARIABLE, SigningKey
from ledgerpress.tlog.notes import sign_note


def write_signatures(pages: Path, project: Project, records: Sequence[Record], listener: Listener) -> None:
    """`records` are the live snapshots. figures.json and every snapshot's files must be in `pages`."""
    # CI gives an empty value for a secret that is not set, and to a pull request from a fork.
    if not (text := os.environ.get(KEY_VARIABLE, "").strip()):
        return
    if not project.is_own_ledger:
        listener.warn(
            f"{KEY_VARIABLE} is set, but nothing is signed: a key speaks for one history, and with LEDGER "
            "no history is checked. Set 'ledger' in ledgerpress.toml, and build without LEDGER."
        )
        return
    key = SigningKey.parse(text, KEY_VARIABLE)
    latest = max(records, key=lambda record: (record.lines, record.epoch))
    for snapshot_id, record in [(None, latest), *((record.id, record) for record in records)]:
        files = {path: stored_hash((pages / path).read_bytes()) for path in bound_paths(snapshot_id)}
        statement = Statement(origin_of(key.name, record.epoch), record.lines, record.root, files)
        (pages / checkpoint_path(snapshot_id)).write_bytes(sign_note(statement.text(), key))
    (pages / KEY_FILE).write_bytes(f"{key.verifier.text()}\n".encode())
