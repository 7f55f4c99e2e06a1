"""Hashes of a ledger's lines: SHA-256 of the published file, the RFC 6962 Merkle root, and its proofs."""

from collections.abc import Iterable, Sequence
from hashlib import sha256
from itertools import islice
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


def _root_of(lines: Iterable[bytes]) -> bytes:
    hasher = LogHasher()
    for line in lines:
        hasher.add(line)
    return bytes.fromhex(hasher.checkpoint().root)


def _siblings(*, index: int, size: int) -> list[range]:
    """The subtrees beside the path from a leaf to the root, lowest first (RFC 6962 section 2.1.1)."""
    siblings, part = [], range(size)
    while len(part) > 1:
        split = part.start + (1 << (len(part) - 1).bit_length() - 1)
        left, right = range(part.start, split), range(split, part.stop)
        part, sibling = (left, right) if index < split else (right, left)
        siblings.append(sibling)
    return siblings[::-1]


def prove_inclusion(lines: Iterable[bytes], *, index: int, size: int) -> tuple[bytes, list[bytes]]:
    """The line at `index`, from 0, and its proof among the first `size` lines, in one streaming pass."""
    if not 0 <= index < size:
        raise ValueError(f"a tree of {size} leaves has no leaf {index}")
    stream, siblings = iter(lines), _siblings(index=index, size=size)
    line, roots = b"", {}
    for part in sorted([*siblings, range(index, index + 1)], key=lambda part: part.start):
        if part.start == index:
            line = next(stream, b"")
        else:
            roots[part] = _root_of(islice(stream, len(part)))
    return line, [roots[sibling] for sibling in siblings]


def check_inclusion(line: bytes, proof: Sequence[bytes], *, index: int, size: int, root: bytes) -> bool:
    siblings = _siblings(index=index, size=size)
    if not 0 <= index < size or len(proof) != len(siblings):
        return False
    node = _root_of([line])
    for sibling, digest in zip(siblings, proof, strict=True):
        node = _node_hash(digest, node) if sibling.start < index else _node_hash(node, digest)
    return node == root
