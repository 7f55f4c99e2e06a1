"""Hashes of a ledger's lines: SHA-256 of the published file, and the RFC 6962 Merkle root."""

from hashlib import sha256
from typing import NamedTuple


class Checkpoint(NamedTuple):
    """What identifies a prefix of a ledger. Hashes are in hex."""

    lines: int
    bytes: int
    sha256: str
    root: str


def _node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\x01" + left + right).digest()


class LogHasher:
    """Hashes lines as they stream past, in memory logarithmic in their number."""

    def __init__(self) -> None:
        self.lines = 0
        self._bytes = 0
        self._file = sha256()
        # Roots of the full subtrees so far, largest first: one for each set bit of `lines`.
        self._subtrees: list[bytes] = []

    def add(self, line: bytes) -> None:
        """Add a line, given without its LF."""
        self._file.update(line + b"\n")
        self._bytes += len(line) + 1
        node = sha256(b"\x00" + line).digest()
        carry = self.lines
        while carry & 1:
            node = _node_hash(self._subtrees.pop(), node)
            carry >>= 1
        self._subtrees.append(node)
        self.lines += 1

    def checkpoint(self) -> Checkpoint:
        # RFC 6962 section 2.1 splits at the largest power of two, which folds the stack from the right.
        root = self._subtrees[-1] if self._subtrees else sha256().digest()
        for left in reversed(self._subtrees[:-1]):
            root = _node_hash(left, root)
        return Checkpoint(self.lines, self._bytes, self._file.hexdigest(), root.hex())
