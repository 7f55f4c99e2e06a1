"""Sparing MkDocs the tables and charts, which it would parse three times only to copy them.

The site is the same, byte for byte, as from a plain `mkdocs build` of the whole pages.
"""

import re
from pathlib import Path

# Elements that search skips and that do not nest in themselves, so the first end tag is their own.
_INERT = re.compile(r"<(table|figure|footer|details)\b[^>]*? data-search-exclude[^>]*>(.*?)</\1>", re.DOTALL)
_TOKEN = "lp-set-aside-{}."
_TOKENS = re.compile(rb"lp-set-aside-([0-9]+)\.")
# Markdown tidies these even within raw HTML, and a note may link to an anchor.
_NEEDS_MKDOCS = re.compile(r'\t|\n +\n|<(?!path|clipPath)\w+ id="')


class SetAside:
    def __init__(self) -> None:
        self._parts: dict[str, list[bytes]] = {}

    def lighten(self, path: str, page: str) -> str:
        if "lp-set-aside-" in page:
            return page
        parts = self._parts[path.removesuffix(".md") + ".html"] = []

        def replace(match: re.Match[str]) -> str:
            if f"<{match[1]}" in match[2] or _NEEDS_MKDOCS.search(match[2]):
                return match[0]
            parts.append(match[2].encode())
            return f"{page[match.start() : match.start(2)]}{_TOKEN.format(len(parts) - 1)}</{match[1]}>"

        return _INERT.sub(replace, page)

    def restore(self, site: Path) -> None:
        for path, parts in self._parts.items():
            if parts and (page := site / path).is_file():
                pieces = _TOKENS.split(page.read_bytes())
                pieces[1::2] = [parts[int(number)] for number in pieces[1::2]]
                page.write_bytes(b"".join(pieces))
