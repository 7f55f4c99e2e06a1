"""Making rendered pages fit a sub-folder of someone's own MkDocs site.

They can rely on none of our settings or theme there, and must change none of the site's own pages. So each
page's body becomes one block of HTML that brings its own styles, scripts and row of sections.
"""

import html
import posixpath
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import yaml
from markdown import Markdown

from ledgerpress.errors import InputError
from ledgerpress.model.figures import Json
from ledgerpress.model.site import CONFIG_FILE
from ledgerpress.render.theme import THEME_FOLDER, embedded_page, forwarding_page

_FRONT_MATTER = re.compile(r"---\n(.*?\n)---\n", re.DOTALL)
_ADDRESS = re.compile(r"""(<[a-zA-Z][^<>]*?\s(?:href|src|poster|data-site)=)(["'])(.*?)\2""")
_NOT_RELATIVE = re.compile(r"[/#?]|[a-zA-Z][a-zA-Z0-9+.-]*:")
# The rules for Material's header and frame, which are the site's own there.
_FRAME_RULE = re.compile(r"^[ \t]*(?:(?:\.no-js )?\.md-(?!typeset)|body\[)[^{}]*\{[^{}]*\}\n", re.MULTILINE)
_FENCE = re.compile(r"^([ >]*)([`~])(?=\2\2)", re.MULTILINE)
_CHART_HREF = re.compile(r"(<use\s(?:[^<>]*?\s)?)href=")
_MOST_INHERITED = 10


class Host(NamedTuple):
    config: Path
    folder: str
    """Where the pages go, within its docs_dir."""
    has_nav: bool


def _settings_in(config: Path) -> dict[str, Any]:
    """Reads a mkdocs.yml and the files that it inherits. BaseLoader passes over their Python tags."""
    settings: dict[str, Any] = {"INHERIT": config.name}
    for _ in range(_MOST_INHERITED):
        if not isinstance(parent := settings.pop("INHERIT", None), str):
            break
        config = config.parent / parent
        try:
            found = yaml.load(config.read_bytes(), yaml.BaseLoader)
        except (OSError, yaml.YAMLError):
            break
        settings = (found if isinstance(found, dict) else {}) | settings
    return settings


def host_of(out: Path) -> Host | None:
    """Finds the MkDocs site whose pages `out` is a sub-folder of, if there is one."""
    out = out.resolve()
    for config in (folder / name for folder in out.parents for name in ("mkdocs.yml", "mkdocs.yaml")):
        settings = _settings_in(config)
        docs = (config.parent / str(settings.get("docs_dir", "docs"))).resolve()
        if settings and docs in out.parents:
            return Host(config, out.relative_to(docs).as_posix(), "nav" in settings)
    return None


def _converter(config: Json) -> Markdown:
    options = {"tables": dict[str, Any]()}
    for extension in config["markdown_extensions"]:
        options |= extension if isinstance(extension, dict) else {extension: {}}
    return Markdown(extensions=list(options), extension_configs=options)


def _relinked(body: str, page: str, new_paths: Mapping[str, str]) -> str:
    """Rewrites the relative links in a page's body for the folders that the pages are moving to."""
    old, new = posixpath.dirname(page), posixpath.dirname(new_paths[page])

    def relink(match: re.Match[str]) -> str:
        address = html.unescape(match[3])
        if not address or _NOT_RELATIVE.match(address):
            return match[0]
        path = re.split("[#?]", address)[0]
        target = posixpath.normpath(posixpath.join(old, unquote(path)))
        if home := new_paths.get(re.sub(r"\.html$", ".md", target)):
            moved = quote(posixpath.relpath(f"/{home.removesuffix('.md')}.html", f"/{new}"))
        else:
            moved = ("../" if old != new else "") + path
        return f"{match[1]}{match[2]}{html.escape(moved + address[len(path) :])}{match[2]}"

    return _ADDRESS.sub(relink, body)


def _new_paths(pages: Path) -> dict[str, str]:
    """Maps each page to FOLDER/index.md, the one form whose address `use_directory_urls` leaves alone."""
    new_paths = {}
    for path in sorted(pages.rglob("*.md")):
        page = path.relative_to(pages).as_posix()
        new_paths[page] = page if path.name == "index.md" else f"{page.removesuffix('.md')}/index.md"
        if new_paths[page] != page and (pages / new_paths[page]).exists():
            raise InputError(
                f"In another site, {page} would take the address of {new_paths[page]}. Rename it."
            )
    return new_paths


def fit_into_host(pages: Path) -> None:
    config = yaml.safe_load((pages / CONFIG_FILE).read_bytes())
    (pages / CONFIG_FILE).unlink()
    shutil.rmtree(pages / THEME_FOLDER)
    for name in config["extra_css"]:
        (pages / name).write_bytes(_FRAME_RULE.sub("", (pages / name).read_text("utf-8")).encode())
    converter, new_paths = _converter(config), _new_paths(pages)
    for page, home in new_paths.items():
        text = (pages / page).read_bytes().decode()
        front = _FRONT_MATTER.match(text)
        body = _relinked(converter.reset().convert(text[front.end() if front else 0 :]), page, new_paths)
        # A site's own extensions look for fences even within HTML.
        body = _FENCE.sub(lambda match: f"{match[1]}&#{ord(match[2])};", body)
        # Material's instant loading assigns to every `href`, which throws for those in a chart.
        body = _CHART_HREF.sub(r"\1xlink:href=", body)
        (pages / home).parent.mkdir(exist_ok=True)
        meta = yaml.safe_load(front[1]) if front else {}
        (pages / home).write_bytes(embedded_page(config, home, meta, body).encode())
        if home != page:
            (pages / page).unlink()
            (pages / page).with_suffix(".html").write_bytes(forwarding_page(page).encode())
