"""All of a project's prose, checked."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ledgerpress.errors import EvidenceError, InputError
from ledgerpress.history.documents import History
from ledgerpress.model.display import one_line
from ledgerpress.model.site import Contents, sections_of
from ledgerpress.notes.addresses import Address, Document, document_at
from ledgerpress.notes.checking import Checked, Checker, Fault, Remark
from ledgerpress.notes.content import Page, content_files, published_texts, read_page
from ledgerpress.project.guarded_text import refuse_secrets_in_files, secrets_in_files
from ledgerpress.project.opening import Project
from ledgerpress.system.text import line_at

_NEWER_FOLDERS = ("changes", "measures", "slices", "tasks")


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
    moved: dict[str, str]
    """The pages that gave way to a generated one, with their paths in the site."""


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
        line = line_at(page.file.text, max(0, page.file.text.find("snapshot:")))
        today = document_at(history, Address(None, None, ""), must_be_frozen=False)
        return Writeup(page, Checked(faults=[Fault(Remark(path, line, str(error)))]), today)
    checker = Checker(history, path, page.body, first_line=page.first_line, snapshot=page.snapshot)
    return Writeup(page, checker.check(), document)


def _out_of_the_way(pages: Collection[str], history: History) -> dict[str, str]:
    """Returns a new path for each page that would take the place of one that 0.1.0 did not generate.

    Such a page cannot be refused, since a project that 0.1.0 built must still build.
    """
    generated = {section.folder for section in sections_of(Contents(history.today, False, False))}
    taken, moved = {name.lower() for name in pages}, {}
    for name in pages:
        folder, _, file = name.lower().partition("/")
        if file == "index.md" and folder in _NEWER_FOLDERS and folder in generated:
            free = (f"{name.partition('/')[0]}/{'_' * n}page.md" for n in count())
            moved[name] = next(path for path in free if path.lower() not in taken)
    return moved


def read_content(project: Project, history: History) -> Content:
    files = content_files(project.folder) if project.is_own_ledger else {}
    texts = published_texts(project.folder, project.settings, files.values())
    refuse_secrets_in_files(secrets_in_files(texts, project.settings))
    pages = {name: path for name, path in files.items() if name.endswith(".md")}
    moved = _out_of_the_way(pages, history)
    placed = sorted((moved.get(name, name), path) for name, path in pages.items())
    return Content(
        [_writeup(read_page(path, name), history) for name, path in placed],
        {name: path for name, path in files.items() if name not in pages},
        moved,
    )


def refuse_wrong_claims(results: Iterable[Checked]) -> None:
    if faults := [fault for checked in results for fault in checked.faults]:
        raise ProseError(faults)
