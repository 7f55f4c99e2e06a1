"""Proving that one line is in a signed ledger, and checking such a proof."""

import tempfile
from pathlib import Path

from ledgerpress.errors import EvidenceError, InputError
from ledgerpress.model.site import FIGURES_FILE, RAW_FILE
from ledgerpress.tlog.checkpoints import CHECKPOINT_FILE, PROOF_HEADER, Proof, Statement, is_origin_of
from ledgerpress.tlog.keys import KEY_VARIABLE, VerifierKey
from ledgerpress.tlog.notes import NoteError, open_note, split_note
from ledgerpress.tlog.tree import check_inclusion, prove_inclusion
from ledgerpress.verify.documents import Documents
from ledgerpress.verify.opening import fetch_raw_file, hosted_at, open_source
from ledgerpress.verify.raw_file import RawFile
from ledgerpress.verify.report import Report

_NO_LIMIT = 1 << 62


def _holds(proof: Proof, statement: Statement) -> bool:
    root = bytes.fromhex(statement.root)
    return check_inclusion(proof.line, proof.hashes, index=proof.index, size=statement.lines, root=root)


def prove_line(site: str, number: int, raw_file: str | None) -> bytes:
    """Needs no key, since the site's checkpoint is already signed."""
    source = open_source(site)
    note = source.read(CHECKPOINT_FILE)
    if note is None:
        raise InputError(
            f"{source.name} is not signed, so no line can be proved. Its publisher can make a key with "
            f"'ledgerpress keygen', and build with {KEY_VARIABLE} set."
        )
    try:
        statement = Statement.parse(split_note(note)[0])
    except NoteError as error:
        raise EvidenceError(
            f"The checkpoint of {source.name} {error}. Run 'ledgerpress verify' on it."
        ) from None
    if number > statement.lines:
        raise InputError(f"The signed ledger has {statement.lines:,} lines, so there is no line {number:,}.")
    with tempfile.TemporaryDirectory(prefix="ledgerpress-", ignore_cleanup_errors=True) as scratch:
        raw = RawFile(Path(scratch, "ledger"), statement.lines)
        documents = Documents(source)
        documents.fetch([FIGURES_FILE])
        fetch_raw_file(source, raw_file, hosted_at(documents.parsed.get(FIGURES_FILE)), raw.path, _NO_LIMIT)
        line, hashes = prove_inclusion(raw.lines(), index=number - 1, size=statement.lines)
    proof = Proof(line, number - 1, hashes, note)
    if not _holds(proof, statement):
        place = raw_file or f"{RAW_FILE} in {source.name}"
        raise EvidenceError(f"{place} is not the ledger that was signed, so nothing is proved.")
    return proof.to_bytes()


def is_proof(path: str) -> bool:
    try:
        with Path(path).open("rb") as file:
            start = file.read(100)
    except (OSError, ValueError):
        return False
    # Without the NULs, so that one that Windows PowerShell saved as UTF-16 gets a message about proofs.
    return PROOF_HEADER.encode() in start.replace(b"\0", b"")


def check_proof(path: Path, key: VerifierKey | None) -> Report:
    if key is None:
        raise InputError(
            f"{path} is a proof, which means nothing without its publisher's key. Add --key VKEY."
        )
    report = Report(
        limits=["That the line is true, or that the ledger's other lines give the site's figures."]
    )
    part = report.part("Proof")
    part.summary = f"against your key {key.name}+{key.id.hex()}"
    try:
        proof = Proof.parse(path.read_bytes())
        statement = Statement.parse(open_note(proof.signed_checkpoint, key))
    except NoteError as error:
        part.differs(str(path), str(error))
        return report
    if not is_origin_of(statement.origin, key.name):
        part.differs(str(path), f"is signed for another log, {statement.origin}")
    elif not _holds(proof, statement):
        part.differs(str(path), f"its line is not line {proof.index + 1:,} of the signed ledger")
    else:
        part.summary = (
            f"line {proof.index + 1:,} of {statement.lines:,} in {statement.origin}, {part.summary}"
        )
        part.notes.append(f"The line: {proof.line.decode(errors='replace')}")
    return report
