"""Turns the bytes of a file that someone saved into text.

Ledgers are not read through this module, since their published grammar fixes how each byte is read.
"""

import math
from typing import NamedTuple

ANY_BYTES = "latin_1"
"""The encoding of last resort, in which every byte is a character."""


class Decoded(NamedTuple):
    text: str
    encoding: str


def decoded(data: bytes, legacy_encoding: str = "cp1252") -> Decoded:
    """Reads UTF-8, UTF-16 with a byte-order mark, or else the legacy encoding. A mark is dropped."""
    if data.isascii():
        # Loading the library would add a fifth to the start-up of `record`, which reads the settings.
        return Decoded(data.decode(), "utf_8")
    from charset_normalizer import from_bytes
    from charset_normalizer.utils import iana_name

    encodings = ["utf_8", "utf_16", iana_name(legacy_encoding, strict=False), "cp1252", ANY_BYTES]
    # Left to its defaults, the library refuses short texts such as "±1°" for looking unlike any language.
    readings = from_bytes(data, cp_isolation=encodings, threshold=math.inf, preemptive_behaviour=False)
    reading = min(readings, key=lambda reading: encodings.index(reading.encoding))
    return Decoded(str(reading), reading.encoding)


def line_at(text: str, position: int) -> int:
    """Returns the number, from 1, of the line that holds this position."""
    return 1 + text.count("\n", 0, position)
