"""Everything that MkDocs is given: the raw file, the data, the pages and the theme."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from ledgerpress.build.signatures import write_signatures
from ledgerpress.errors import InputError
from ledgerpress.export.descriptions import dataset_markup
from ledgerpress.export.files import write_data
from ledgerpress.history.opening import read_timeline, sound_history
from ledgerpress.ledger.reader import rows_at
from ledgerpress.model.figures import Json
from ledgerpress.model.site import RAW_FILE
from ledgerpress.model.snapshot import snapshot_file
from ledgerpress.notes.content import CONTENT, INTRODUCTION
from ledgerpress.notes.writeups import read_content, refuse_wrong_claims
from ledgerpress.project.evidence import Listener
from ledgerpress.project.opening import Project
from ledgerpress.render.charts.orders import Charts
from ledgerpress.render.pages import SiteContent, example_lines, rendered_pages
from ledgerpress.render.theme import mkdocs_config, write_theme

_GENERATED_FOLDERS = (
    "agents",
    "audit",
    "corrections",
    "data",
    "failures",
    "goals",
    "method",
    "rows",
    "runs",
    "verify",
)
_GENERATED_PAGES = ("notes/index.md", "404.md")


def _refuse_to_shadow(site_paths: Iterable[str]) -> None:
    for path in site_paths:
        folder, _, rest = path.lower().partition("/")
        if path != INTRODUCTION and (
            (rest and folder in _GENERATED_FOLDERS) or path.lower() in _GENERATED_PAGES
        ):
            raise InputError(
                f"{CONTENT}/{path} would take the address of a generated page. Rename or move it."
            )


def _created(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def stage(
    project: Project,
    pages: Path,
    docs_dir: str,
    listener: Listener,
    charts: Charts,
    *,
    strict: bool,
    edit: Callable[[str, str], str] | None = None,
) -> Json:
    """Fills `pages`, and uses the folder that it is in for scratch. Returns the figures.

    `edit` is given the path and text of each Markdown page that holds none of the maintainer's prose.
    """
    raw_file = _created(pages / RAW_FILE)
    evidence, timeline = read_timeline(project, listener, pages.parent, strict=strict, raw_file=raw_file)
    history, figures = sound_history(evidence, timeline), evidence.figures
    prose = read_content(project, history)
    _refuse_to_shadow([*prose.attachments, *(writeup.page.site_path for writeup in prose.writeups)])
    refuse_wrong_claims(writeup.checked for writeup in prose.writeups)

    listener.stage("Writing pages")
    index, downloads = write_data(evidence, history, [writeup.page for writeup in prose.writeups], pages)
    write_signatures(pages, project, [snapshot.record for snapshot in history.live], listener)
    content = SiteContent(
        figures=figures,
        examples=rows_at(raw_file, example_lines(figures), project.settings.rules.mapping),
        downloads=downloads,
        has_unfinished_line=evidence.has_unfinished_line,
        history=history,
        index=index,
        writeups=prose.writeups,
        is_signed=(pages / snapshot_file(index["latest"], "checkpoint")).is_file(),
    )
    with_prose = {writeup.page.site_path for writeup in prose.writeups}
    for path, text in rendered_pages(content, charts):
        if edit and path.endswith(".md") and path not in with_prose:
            text = edit(path, text)
        _created(pages / path).write_bytes(text.encode())
    write_theme(mkdocs_config(content, docs_dir, dataset_markup(figures, index)), pages)
    for path, source in prose.attachments.items():
        shutil.copyfile(source, _created(pages / path))
    return figures
