"""The text of an XML file, in a form that a strict parser accepts."""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from ledgerpress.convert.text import text_chunks
from ledgerpress.ledger.segments import read_chunks
from ledgerpress.system.text import decoded

_DECLARED_ENCODING = re.compile(r"""\s*<\?xml[^>]*encoding=["']([\w.-]+)""")

# Runners write colour codes that XML forbids. They cross the parser as private-use characters.
_PRIVATE = 0x10FF00
_FORBIDDEN = [code for code in range(32) if chr(code) not in "\t\n\r"]
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]|&#(?:x0*([0-9a-fA-F]{1,2})|0*([0-9]{1,2}));")
_HIDDEN = re.compile(f"[{chr(_PRIVATE)}-{chr(_PRIVATE + 31)}]")
_RESTORED = {_PRIVATE + code: code for code in _FORBIDDEN}


def parsable_chunks(path: Path) -> Iterator[str]:
    """Pass whatever the parser makes of these through `restored`."""
    return (_CONTROL.sub(_hidden, chunk) for chunk in _whole_references(_xml_text(path)))


def restored(text: str) -> str:
    return text if text.isascii() or not _HIDDEN.search(text) else text.translate(_RESTORED)


def _xml_text(path: Path) -> Iterator[str]:
    """The declared encoding counts only if the bytes are not UTF-8, since editors leave it as it was."""
    chunks = text_chunks(path)
    first = next(chunks).lstrip()
    declared = _DECLARED_ENCODING.match(first)
    if declared and not re.match(r"utf|us-|ascii|iso-?8859-1$|latin-?1$", declared[1].lower()):
        return iter([decoded(b"".join(read_chunks(path)), declared[1]).text.lstrip()])
    return chain([first], chunks)


def _whole_references(chunks: Iterator[str]) -> Iterator[str]:
    held = ""
    for chunk in chunks:
        text = held + chunk
        cut = text.rfind("&", -12)
        text, held = (text, "") if cut < 0 else (text[:cut], text[cut:])
        yield text
    yield held


def _hidden(match: re.Match[str]) -> str:
    code = int(match[1], 16) if match[1] else int(match[2]) if match[2] else ord(match[0])
    return chr(_PRIVATE + code) if code in _FORBIDDEN else match[0]
