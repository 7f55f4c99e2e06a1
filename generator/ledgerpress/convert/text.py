"""A file's text, however it was saved."""

import codecs
from collections.abc import Iterator
from pathlib import Path

from ledgerpress.convert import limits
from ledgerpress.errors import InputError
from ledgerpress.ledger.decode import MERGE_MARKER, windows_1252_mended
from ledgerpress.ledger.segments import read_chunks


def text_chunks(path: Path) -> Iterator[str]:
    """Unzipped, without a BOM, and with bytes that are not UTF-8 read as Windows-1252."""
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    size = 0
    for chunk in read_chunks(path):
        text = decoder.decode(chunk if size else chunk.removeprefix(codecs.BOM_UTF8))
        size += len(chunk)
        limits.refuse_bomb(path, size)
        yield windows_1252_mended(text)
    yield windows_1252_mended(decoder.decode(b"", final=True))


def head_of(path: Path, characters: int) -> str:
    """At least so many characters, or the whole text."""
    pieces, size = [], 0
    for chunk in text_chunks(path):
        pieces.append(chunk)
        size += len(chunk)
        if size >= characters:
            break
    return "".join(pieces)


def text_lines(path: Path) -> Iterator[str]:
    """Each line with an LF, whether it ended in LF, CRLF or, in a file with no LF, CR."""
    pieces: list[str] = []
    ended = held = 0
    for chunk in text_chunks(path):
        pieces.append(chunk)
        held += len(chunk)
        if "\n" in chunk:
            *lines, rest = "".join(pieces).split("\n")
            pieces, held, ended = [rest], len(rest), ended + len(lines)
            yield from (line.rstrip("\r") + "\n" for line in lines)
        elif held > limits.PIECE_BYTES:
            raise limits.too_long(f"{path}:{ended + 1}", "this line")
    rest = "".join(pieces).rstrip("\r")
    if rest:
        yield from (line + "\n" for line in ([rest] if ended else rest.split("\r")))


def conflict_error(path: Path, number: int) -> InputError:
    return InputError(
        f"{path}:{number}: a merge-conflict marker. Resolve the conflict in git, and try again."
    )


def refuse_merge_conflict(path: Path) -> None:
    """For a file that failed to parse, since a parser reports a conflict as some other fault."""
    for number, line in enumerate(text_lines(path), 1):
        if line.startswith("<") and MERGE_MARKER.match(line):
            raise conflict_error(path, number)
