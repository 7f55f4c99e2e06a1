"""The lines that a project needs in .gitattributes and .gitignore, which are at the repository's top."""

import json
import posixpath
import re
from collections.abc import Iterator, Sequence

from ledgerpress.notes.content import CONTENT
from ledgerpress.scaffold.surroundings import Surroundings


def _literally(path: str) -> str:
    return re.sub(r"[*?\[\\]", r"\\\g<0>", path)


def _anchored(place: Surroundings, pattern: str) -> str:
    return posixpath.normpath(posixpath.join("/", _literally(place.from_top()), pattern))


def _quoted(pattern: str) -> str:
    return json.dumps(pattern, ensure_ascii=False) if re.search(r'[\s"]', pattern) else pattern


def attribute_lines(place: Surroundings, ledger: Sequence[str]) -> Iterator[str]:
    for name in ledger:
        path = place.folder / name
        if not path.resolve().is_relative_to(place.top):
            continue
        # Git LFS has marked the file as binary, which a later line would undo.
        if (place.ask("check-attr", "filter", "--", place.from_top(name)) or "").endswith(": lfs"):
            continue
        is_glob = "*" in name and not path.exists()
        pattern = _anchored(place, name) if is_glob else "/" + _literally(place.from_top(name))
        yield f"{_quoted(pattern)} {'-text' if name.endswith('.gz') else 'text eol=lf'}"
    for folder in ("snapshots", "amendments"):
        yield f"{_quoted(_anchored(place, f'{CONTENT}/{folder}/**'))} -text"


def ignore_lines(place: Surroundings, outputs: Sequence[str]) -> list[str]:
    return [_anchored(place, folder) + "/" for folder in outputs]


def addition(existing: bytes, comment: str, lines: Sequence[str]) -> bytes:
    """What to append so that the file has every line, in its own line endings."""
    present = [line.strip() for line in existing.decode("utf-8-sig", "replace").split("\n")]
    missing = [line for line in lines if line not in present]
    if not missing:
        return b""
    gap = "" if not existing else "\n" if existing.endswith(b"\n") else "\n\n"
    text = gap + "\n".join([f"# {comment}", *missing, ""])
    return text.replace("\n", "\r\n" if b"\r\n" in existing else "\n").encode(errors="surrogateescape")
