"""From a project to its Markdown, and on to its site."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ledgerpress.build.mkdocs_run import inherited_docs_dir, run_mkdocs
from ledgerpress.build.output import Workspace, check_replaceable
from ledgerpress.build.staging import stage
from ledgerpress.errors import InputError
from ledgerpress.evidence.gather import Listener
from ledgerpress.evidence.project import Project
from ledgerpress.model.figures import Json
from ledgerpress.render.theme import CONFIG_FILE


@contextmanager
def _replacing(out: Path, front_page: str, project: Project) -> Iterator[Workspace]:
    inputs = [project.folder, *project.segments]
    try:
        check_replaceable(out, front_page, inputs)
        workspace = Workspace(out)
        with workspace.held():
            yield workspace
    except OSError as error:
        raise InputError(
            f"Cannot write {out}: {error.strerror or error}. What was there is unchanged. The folder above "
            "it must be writable and have space, and on Windows no program may hold a file in it open."
        ) from None


def build_site(project: Project, out: Path, listener: Listener, *, strict: bool = False) -> Json:
    with _replacing(out, "index.html", project) as workspace:
        pages, site = workspace.folder / "pages", workspace.folder / "site"
        figures = stage(project, pages, pages.as_posix(), listener, strict=strict)
        listener.stage("Publishing with MkDocs")
        run_mkdocs(project.folder, pages, site, figures)
        workspace.put_in_place(site)
    return figures


def render_markdown(project: Project, out: Path, listener: Listener, *, strict: bool = False) -> Json:
    """Also gives a project without a mkdocs.yml one that builds these pages."""
    docs_dir = _seen_from(project.folder, out)
    with _replacing(out, "index.md", project) as workspace:
        pages = workspace.folder / "pages"
        figures = stage(project, pages, docs_dir, listener, strict=strict)
        workspace.put_in_place(pages)
        own_config, inherit = project.folder / "mkdocs.yml", f'INHERIT: "{docs_dir}/{CONFIG_FILE}"'
        if not own_config.exists():
            own_config.write_bytes(f"{inherit}\n".encode())
            listener.warn(f"There was no {own_config}, so one is written that builds these pages.")
        elif inherited_docs_dir(project.folder) != docs_dir:
            listener.warn(
                f"{own_config} is left alone. A MkDocs file that builds these pages starts: {inherit}"
            )
    return figures


def _seen_from(folder: Path, path: Path) -> str:
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    except ValueError:
        # On another Windows drive.
        return path.resolve().as_posix()
