"""Finding and opening the files that make up a ledger."""

import codecs
import glob
import gzip
import re
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from ledgerpress.errors import InputError

_CHUNK_BYTES = 1 << 18
_LFS_POINTER = b"version https://git-lfs"
_GZIP = b"\x1f\x8b"


def _natural_order(path: str) -> tuple[list[list[int | str]], str]:
    """`-2` before `-10`, and `ledger.jsonl` before `ledger-2.jsonl`, on every platform."""
    parts = Path(path).parts
    stem = re.sub(r"(\.[A-Za-z]+)+$", "", parts[-1])
    return [
        [int(piece) if index % 2 else piece for index, piece in enumerate(re.split("([0-9]+)", part))]
        for part in (*parts[:-1], stem)
    ], path


def find_segments(patterns: Iterable[str | Path], base: Path = Path()) -> list[Path]:
    """The files named, in the order given, with each glob's matches in natural order."""
    segments: dict[Path, Path] = {}
    for pattern in patterns:
        for path in _matches(str(pattern), base):
            if path.is_dir():
                raise InputError(f"{path} is a folder. Name a file, or a glob such as '{path / '*.jsonl'}'.")
            if path.resolve() in segments:
                raise InputError(f"{path} is named twice, which would count its rows twice. Name it once.")
            segments[path.resolve()] = path
    return list(segments.values())


def _matches(pattern: str, base: Path) -> list[Path]:
    if (base / pattern).exists():
        return [base / pattern]
    # Path.glob refuses absolute patterns.
    found = glob.glob(pattern, root_dir=base, recursive=True)  # noqa: PTH207
    if not found:
        raise InputError(
            f"No ledger at {base / pattern}. Name one, as in 'ledgerpress report results.jsonl', "
            "or set 'ledger' in ledgerpress.toml."
        )
    return [base / name for name in sorted(found, key=_natural_order)]


def read_chunks(path: Path, on_read: Callable[[int], None]) -> Iterator[bytes]:
    """A segment's text, unzipped, and in UTF-8 if it was saved as UTF-16."""
    try:
        with path.open("rb") as file:
            stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(_GZIP) else file
            chunk = stream.read(_CHUNK_BYTES)
            if chunk.startswith(_LFS_POINTER):
                raise InputError(
                    f"{path} is a Git LFS pointer, not the ledger. Run 'git lfs pull', "
                    "or set 'lfs: true' on the checkout step."
                )
            encoding = _utf16_encoding(chunk)
            decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
            reported = 0
            while chunk:
                yield decoder.decode(chunk).encode() if decoder else chunk
                if file.seekable():
                    on_read(file.tell() - reported)
                    reported = file.tell()
                chunk = stream.read(_CHUNK_BYTES)
            if decoder:
                decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        raise InputError(
            f"{path} starts as UTF-16 and does not stay so. Save the whole file as UTF-8."
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{path} is a damaged gzip file ({error}). Restore it from a copy.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the file's permissions.") from None


def _utf16_encoding(start: bytes) -> str | None:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    return {b'{\0"\0': "utf-16-le", b'\0{\0"': "utf-16-be"}.get(start[:4])
