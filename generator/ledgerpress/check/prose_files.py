"""Reads the prose whose claims `check` tests, and rewrites stale claims for --fix."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ledgerpress.check.leaderboard_block import check_leaderboards
from ledgerpress.errors import InputError
from ledgerpress.history.documents import History
from ledgerpress.model.display import counted, one_line
from ledgerpress.notes.checking import Checked, Checker
from ledgerpress.notes.content import TextFile
from ledgerpress.notes.markdown_source import spliced
from ledgerpress.notes.writeups import read_content
from ledgerpress.project.opening import Project
from ledgerpress.system.held_files import patiently


class ProseFile(NamedTuple):
    file: TextFile
    body_start: int
    checked: Checked
    is_published: bool
    leaderboards: int = 0
    """How many marked blocks hold the ledger's leaderboard."""


def prose_files(project: Project, history: History, outside: Sequence[Path]) -> list[ProseFile]:
    writeups = read_content(project, history).writeups
    found = {
        w.page.file.path.resolve(): ProseFile(w.page.file, w.page.body_start, w.checked, True)
        for w in writeups
    }
    for path in outside:
        if path.resolve() not in found:
            file = TextFile.read(path)
            checked = Checker(history, path, file.text).check()
            leaderboards = check_leaderboards(path, file.text, history.today, checked)
            found[path.resolve()] = ProseFile(file, 0, checked, False, leaderboards)
    return list(found.values())


def fix_claims(prose: ProseFile) -> Iterator[str]:
    file, offset = prose.file, prose.body_start
    edits = []
    for fault in prose.checked.faults:
        if fault.fix:
            start, end, text = fault.fix.start + offset, fault.fix.end + offset, fault.fix.text
            edits.append((start, end, text))
            change = f"changed '{file.text[start:end]}' to '{text}'"
            yield one_line(f"{file.path}:{fault.remark.line}: {fault.fix_summary or change}.")
    if edits:
        _replace(file.path.resolve(), file.encoded(spliced(file.text, edits)))


def _replace(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{path.name}.partial")
    try:
        partial.write_bytes(data)
        shutil.copymode(path, partial)
        patiently(partial.replace, path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise InputError(f"Cannot rewrite {path}: {error.strerror}. It is unchanged.") from None


def tally_of_claims(prose: ProseFile) -> Iterator[str]:
    file, _, checked, is_published, leaderboards = prose
    if leaderboards:
        yield one_line(f"{file.path}: the leaderboard is the ledger's.")
    held = sum(claim.document is not None for claim in checked.claims)
    if held or not (is_published or checked.faults or leaderboards):
        yield one_line(f"{file.path}: {counted(held, 'claim holds', 'claims hold')}.")
    if lost := len(checked.claims) - held:
        yield one_line(f"{file.path}: {lost:,} cannot be checked, as an amendment superseded the snapshot.")
    if is_published:
        yield from (one_line(str(remark)) for remark in checked.untied)
