"""The distinct signatures and first lines of a ledger's failures.

Where output is free text there are as many as there are failures, so each is held as a few numbers and a
compressed text. Every count stays exact, and only those that get listed are unpacked.
"""

import zlib
from array import array
from typing import NamedTuple

import numpy as np

from ledgerpress.failures import Diagnosis
from ledgerpress.failures.causes import NO_OUTPUT
from ledgerpress.model.rules import Blame
from ledgerpress.scan.columns import Column

_BLOCK = 128
_UNCOMPRESSED = 32 * _BLOCK


class _Texts:
    """A list of one-line texts, in which all but the first few thousand are compressed."""

    def __init__(self) -> None:
        self._first: list[str] = []
        self._blocks: list[bytes] = []
        self._last: list[str] = []

    def append(self, text: str) -> None:
        (self._first if len(self._first) < _UNCOMPRESSED else self._last).append(text)
        if len(self._last) == _BLOCK:
            self._blocks.append(zlib.compress("\n".join(self._last).encode(errors="surrogatepass"), 1))
            self._last.clear()

    def __getitem__(self, position: int) -> str:
        if position < _UNCOMPRESSED:
            return self._first[position]
        block, place = divmod(position - _UNCOMPRESSED, _BLOCK)
        if block == len(self._blocks):
            return self._last[place]
        return zlib.decompress(self._blocks[block]).decode(errors="surrogatepass").split("\n")[place]


class Messages:
    """Messages, each with an id and a text, numbered from 1 in order of first sight. 0 stands for none."""

    def __init__(self) -> None:
        self._codes: dict[int, int] = {}
        self._ids = array("Q", [0])
        self._texts = _Texts()

    def __len__(self) -> int:
        return len(self._ids) - 1

    def code(self, message_id: str, text: str) -> int:
        number = int(message_id, 16)
        code = self._codes.setdefault(number, len(self._ids))
        if code == len(self._ids):
            self._ids.append(number)
            self._texts.append(text)
        return code

    def close(self) -> None:
        """Frees the memory that only `code` needs, which must not be called afterwards."""
        del self._codes

    def id(self, code: int) -> str:
        return f"{self._ids[code]:012x}"

    def text(self, code: int) -> str:
        return self._texts[code - 1]

    def with_ids(self, ids: list[str]) -> Column:
        return np.flatnonzero(np.isin(np.asarray(self._ids), np.array([int(i, 16) for i in ids], np.uint64)))


class Kind(NamedTuple):
    """All that is known of a signature but its id and text. Kinds are few."""

    cause: str
    blame: Blame
    rule: str
    is_unexplained: bool


class Signature(NamedTuple):
    id: str
    text: str
    cause: str
    blame: Blame
    rule: str


class Signatures(Messages):
    def __init__(self) -> None:
        super().__init__()
        self.kinds: list[Kind] = []
        self._places: dict[Kind, int] = {}
        self._kind_by_code = array("I", [0])

    def code_of(self, found: Diagnosis) -> int:
        code = self.code(found.signature_id, found.signature)
        if code == len(self._kind_by_code):
            kind = Kind(found.cause, found.blame, found.rule, found.signature == NO_OUTPUT)
            if kind not in self._places:
                self._places[kind] = len(self.kinds)
                self.kinds.append(kind)
            self._kind_by_code.append(self._places[kind])
        return code

    def kind_of(self, codes: Column) -> Column:
        """For each code, the position of its kind in `kinds`."""
        places: Column = np.asarray(self._kind_by_code)[codes]
        return places

    def unexplained(self) -> Column:
        """The codes of the signatures of failures that have no output."""
        codes = np.arange(1, len(self) + 1)
        found: Column = codes[np.array([k.is_unexplained for k in self.kinds], bool)[self.kind_of(codes)]]
        return found

    def key(self, code: int) -> Signature:
        kind = self.kinds[self._kind_by_code[code]]
        return Signature(self.id(code), self.text(code), kind.cause, kind.blame, kind.rule)
