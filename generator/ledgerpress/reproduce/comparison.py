"""Compares every file of a site with the one that was built from its inputs, and says how they differ."""

import filecmp
import re
import zlib
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice, zip_longest
from pathlib import Path

from ledgerpress.model.display import counted, shortened
from ledgerpress.model.site import RAW_FILE
from ledgerpress.verify.report import Part
from ledgerpress.verify.site import CheckedSite

_HOST_FILES = ("CNAME", "robots.txt", "_headers")
_CHANGES_SHOWN = 3
_LINES_ALIGNED = 2000
_CONTEXT = 30
_LONGEST_EXCERPT = 160
_GZIP_HEADER = re.compile(rb".{10}[^\0]*\0", re.DOTALL)


def _same_start(theirs: Sequence[str], ours: Sequence[str]) -> int:
    pairs = enumerate(zip_longest(theirs, ours))
    return next((position for position, (one, other) in pairs if one != other), len(ours))


def _excerpts(theirs: str, ours: str) -> tuple[str, str]:
    """Cuts two texts down to where they differ, with a little of what stands around that."""
    start = _same_start(theirs, ours)
    same_end = _same_start(theirs[start:][::-1], ours[start:][::-1])
    start, same_end = max(0, start - _CONTEXT), max(0, same_end - _CONTEXT)

    def cut(text: str) -> str:
        middle = shortened(text[start : len(text) - same_end].removesuffix("\n"), _LONGEST_EXCERPT)
        return f"{'…' if start else ''}{middle}{'…' if same_end else ''}"

    return cut(theirs), cut(ours)


def _changes(theirs: list[str], ours: list[str]) -> Iterator[str]:
    same = _same_start(theirs, ours)
    # Aligning lines takes quadratic time, so only those near the first difference are aligned.
    theirs, ours = theirs[same : same + _LINES_ALIGNED], ours[same : same + _LINES_ALIGNED]
    for kind, our_start, our_end, start, end in SequenceMatcher(None, ours, theirs).get_opcodes():
        found, expected = _excerpts("".join(theirs[start:end]), "".join(ours[our_start:our_end]))
        line = f"line {same + start + 1:,}"
        if kind == "insert":
            yield f"{line} was added: '{found}'"
        elif kind == "delete":
            yield f"{line} was removed: '{expected}'"
        elif kind == "replace" and found == expected:
            yield f"{line} differs in its line ending"
        elif kind == "replace":
            yield f"{line} has '{found}' and should have '{expected}'"


def _unzipped(data: bytes, most: int) -> tuple[bytes, bytes] | None:
    """Returns a gzip file's header and contents. The bytes between depend on the zlib that wrote them."""
    stream, header = zlib.decompressobj(wbits=31), _GZIP_HEADER.match(data)
    try:
        contents = stream.decompress(data, most)
    except zlib.error:
        return None
    return (header[0], contents) if header and stream.eof and not stream.unused_data else None


def _differences(path: str, theirs: bytes | None, ours: bytes) -> list[str]:
    if theirs is None:
        return ["missing"]
    if theirs == ours:
        return []
    if path.endswith(".gz"):
        most = 1000 * len(ours)
        return [] if _unzipped(theirs, most) == _unzipped(ours, most) else ["has other contents"]
    try:
        # A site that is deployed through git may have had CRs added to its text files.
        expected = ours.decode().replace("\r\n", "\n")
    except UnicodeDecodeError:
        return [f"has other bytes: {len(theirs):,} of them, where {len(ours):,} were built"]
    found = theirs.decode(errors="surrogateescape").replace("\r\n", "\n")
    if found == expected:
        return []
    changes = _changes(found.splitlines(keepends=True), expected.splitlines(keepends=True))
    return list(islice(changes, _CHANGES_SHOWN))


def _raw_file_differences(site: CheckedSite, ours: Path) -> Iterator[str]:
    """Compares line by line, since the raw file may not fit in memory."""
    theirs = site.raw.path
    if site.is_raw_file_given:
        theirs = site.raw.path.with_name("published")
        with theirs.open("wb") as sink:
            if not site.documents.source.copy(RAW_FILE, sink, 2 * ours.stat().st_size):
                yield "missing"
                return
    if filecmp.cmp(theirs, ours, shallow=False):
        return
    with theirs.open("rb") as found, ours.open("rb") as expected:
        # The check of the raw file has judged any later lines.
        for number, line in enumerate(expected, 1):
            if found.readline(len(line) + 1).replace(b"\r\n", b"\n") != line:
                yield f"line {number:,} is not as it was counted"
                return


def compare_files(site: CheckedSite, rebuilt: Path, part: Part) -> None:
    source = site.documents.source
    built = {path.relative_to(rebuilt).as_posix() for path in rebuilt.rglob("*") if path.is_file()}
    paths = sorted(built - {RAW_FILE}, key=lambda path: (path.count("/"), path))
    for path, theirs in zip(paths, source.read_each(paths), strict=True):
        for difference in _differences(path, theirs, (rebuilt / path).read_bytes()):
            part.differs(path, difference)
    for difference in _raw_file_differences(site, rebuilt / RAW_FILE) if RAW_FILE in built else ():
        part.differs(RAW_FILE, difference)
    for path in sorted({*source.listing(), *site.pages} - built):
        if path in _HOST_FILES:
            part.notes.append(f"{path} is for the host, and was not compared.")
        else:
            kind = "page" if path.endswith(".html") else "file"
            part.differs(path, f"is an extra {kind}, which the site's inputs do not give")
    part.summary = f"{counted(len(built), 'file')} built again from the site's inputs, and compared"
