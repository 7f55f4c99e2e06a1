"""Hides from MkDocs what it would only copy: large data files, and the parts of pages that search skips.

This halves the time that MkDocs takes. The site is the same, byte for byte, as from a plain `mkdocs build`.
"""

import re
from pathlib import Path

from ledgerpress.model.site import FIGURES_FILE
from ledgerpress.render.postponed import Postponed, as_markdown_leaves
from ledgerpress.system.held_files import patiently

# Elements that do not nest in themselves, so the first end tag is their own.
_INERT = re.compile(r"<(section|table|figure|footer|details)\b[^>]*? data-search-exclude[^>]*>")
_ID = re.compile(r' id="[^"<>]*"')
_MARK = "lp-set-aside-"
_STAND_INS = re.compile(rf"{_MARK}([0-9]+)\.(?:<a id=[^>]*></a>)*".encode())
_LARGE_BYTES = 1_000_000


class SetAside:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._parts: dict[str, list[str]] = {}
        self._files: dict[Path, Path] = {}

    def lighten(self, path: str, page: str, *, with_anchors: bool) -> str:
        """Returns the page with a short marker in place of each part that search skips.

        MkDocs checks a link in Markdown against the anchors of its page, which `with_anchors` leaves there.
        """
        if _MARK in page:
            return page
        parts = self._parts[path.removesuffix(".md") + ".html"] = []
        kept, done, position = [], 0, 0
        while opening := _INERT.search(page, position):
            position, end = opening.end(), page.find(f"</{opening[1]}>", opening.end())
            inside = page[position:end]
            if end < 0 or f"<{opening[1]}" in inside or as_markdown_leaves(inside) != inside:
                continue
            anchors = "".join(f"<a{anchor}></a>" for anchor in _ID.findall(inside)) if with_anchors else ""
            kept += [page[done:position], f"{_MARK}{len(parts)}.{anchors}"]
            parts.append(inside)
            done = position = end
        return "".join([*kept, page[done:]])

    def hold_data(self, pages: Path) -> None:
        """Moves large data files away, and leaves an empty file for each so that links to it hold."""
        for file in [*pages.glob("data/*.csv"), *pages.glob("data/*.jsonl"), *pages.rglob(FIGURES_FILE)]:
            if file.stat().st_size > _LARGE_BYTES:
                held = self._scratch / f"held-{len(self._files)}"
                self._files[file.relative_to(pages)] = patiently(file.rename, held)
                file.touch()

    def fill(self, postponed: Postponed) -> None:
        """Makes whatever was postponed within the parts."""
        for parts in self._parts.values():
            parts[:] = map(postponed.filled, parts)

    def restore(self, site: Path) -> None:
        """Puts the data files and the parts of pages back, in the built site."""
        for name, held in self._files.items():
            if (site / name).is_file():
                patiently(held.replace, site / name)
        for path, parts in self._parts.items():
            if parts and (page := site / path).is_file():
                pieces = _STAND_INS.split(page.read_bytes())
                pieces[1::2] = [parts[int(number)].encode() for number in pieces[1::2]]
                page.write_bytes(b"".join(pieces))
