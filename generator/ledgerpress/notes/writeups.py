"""All of a project's prose, checked."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from ledgerpress.errors import EvidenceError, InputError
from ledgerpress.history.documents import History
from ledgerpress.model.display import one_line
from ledgerpress.notes.addresses import Address, Document, document_at
from ledgerpress.notes.checking import Checked, Checker, Fault, Remark
from ledgerpress.notes.content import Page, content_files, published_texts, read_page
from ledgerpress.project.guarded_text import refuse_secrets_in_files, secrets_in_files
from ledgerpress.project.opening import Project


@dataclass(frozen=True)
class Writeup:
    page: Page
    checked: Checked
    document: Document
    """The figures that it is about: its snapshot's, or today's."""


@dataclass(frozen=True)
class Content:
    writeups: list[Writeup]
    attachments: dict[str, Path]


class ProseError(EvidenceError):
    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = list(faults)
        lines = [f"Claims that do not hold: {len(self.faults):,}."]
        lines += [one_line(str(fault.remark)) for fault in self.faults]
        if any(fault.fix for fault in self.faults):
            lines.append("'ledgerpress check --fix' brings claims on today's figures up to date.")
        super().__init__("\n".join(lines))


def _writeup(page: Page, history: History) -> Writeup:
    path = page.file.path
    try:
        document = document_at(history, Address(page.snapshot, None, ""), must_be_frozen=True)
    except InputError as error:
        line = 1 + page.file.text.count("\n", 0, max(0, page.file.text.find("snapshot:")))
        today = document_at(history, Address(None, None, ""), must_be_frozen=False)
        return Writeup(page, Checked(faults=[Fault(Remark(path, line, str(error)))]), today)
    checker = Checker(history, path, page.body, first_line=page.first_line, snapshot=page.snapshot)
    return Writeup(page, checker.check(), document)


def read_content(project: Project, history: History) -> Content:
    files = content_files(project.folder) if project.is_own_ledger else {}
    texts = published_texts(project.folder, project.settings, files.values())
    refuse_secrets_in_files(secrets_in_files(texts, project.settings))
    pages = {name: path for name, path in files.items() if name.endswith(".md")}
    return Content(
        [_writeup(read_page(path, name), history) for name, path in pages.items()],
        {name: path for name, path in files.items() if name not in pages},
    )


def refuse_wrong_claims(results: Iterable[Checked]) -> None:
    if faults := [fault for checked in results for fault in checked.faults]:
        raise ProseError(faults)
