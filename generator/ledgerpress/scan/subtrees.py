"""The Merkle tree of RFC 6962, hashed a run of lines at a time, wherever in the ledger the run starts."""

from collections.abc import Iterable
from hashlib import sha256

Subtree = tuple[int, bytes]
"""The height and root of a full subtree."""


def subtrees_of(lines: list[bytes], lines_before: int) -> list[Subtree]:
    """The fewest full subtrees of the whole ledger's tree that cover these lines, in order."""
    nodes = [sha256(b"\x00" + line).digest() for line in lines]
    left: list[Subtree] = []
    right: list[Subtree] = []
    height, position = 0, lines_before
    while nodes:
        # A node whose sibling lies outside the run cannot be joined here.
        if position & 1:
            left.append((height, nodes.pop(0)))
        if len(nodes) & 1:
            right.append((height, nodes.pop()))
        pairs = iter(nodes)
        nodes = [
            sha256(b"\x01" + first + second).digest() for first, second in zip(pairs, pairs, strict=True)
        ]
        height, position = height + 1, (position + 1) >> 1
    return left + right[::-1]


def root_of(subtrees: Iterable[Subtree]) -> str:
    """From subtrees that cover every line, in order."""
    stack: list[Subtree] = []
    for height, node in subtrees:
        while stack and stack[-1][0] == height:
            height, node = height + 1, sha256(b"\x01" + stack.pop()[1] + node).digest()
        stack.append((height, node))
    root = stack.pop()[1] if stack else sha256().digest()
    while stack:
        root = sha256(b"\x01" + stack.pop()[1] + root).digest()
    return root.hex()
