"""Roots, proofs and signed notes, against their specifications, which are written out here."""

import base64
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from audit_support import publish
from ledgerpress.tlog.tree import LogHasher, prove_inclusion
from support import figures_of, row, run

LINES = [b"", *(b"line %d" % number for number in range(40))]


def halves(leaves):
    split = max(2**power for power in range(len(leaves)) if 2**power < len(leaves))
    return leaves[:split], leaves[split:]


def root(leaves):
    """MTH, from RFC 6962 section 2.1."""
    if len(leaves) < 2:
        return sha256(b"".join(b"\x00" + leaf for leaf in leaves)).digest()
    return sha256(b"\x01" + b"".join(map(root, halves(leaves)))).digest()


def audit_path(index, leaves):
    """PATH, from section 2.1.1."""
    if len(leaves) == 1:
        return []
    left, right = halves(leaves)
    if index < len(left):
        return [*audit_path(index, left), root(right)]
    return [*audit_path(index - len(left), right), root(left)]


def test_the_root_of_every_prefix():
    hasher = LogHasher()
    for size, line in enumerate(LINES):
        assert hasher.checkpoint().root == root(LINES[:size]).hex()
        hasher.add(line)


def test_the_proof_of_every_line():
    for size in range(1, 20):
        for index in range(size):
            expected = (LINES[index], audit_path(index, LINES[:size]))
            assert prove_inclusion(LINES, index=index, size=size) == expected


def test_the_published_root_covers_blank_and_unreadable_lines(tmp_path):
    lines = [*[b'{"passed": true}'] * 5, *LINES[:2]]
    assert figures_of(tmp_path, lines)["ledger"]["root"] == root(lines).hex()


def test_a_checkpoint_is_a_signed_note_of_the_root(tmp_path):
    keys = run("keygen", "example.org/log", cwd=tmp_path)
    site = publish(tmp_path, [row(), row(False), row()], key=keys.out.strip())
    leaves = (tmp_path / "content" / "ledger.jsonl").read_bytes().splitlines()

    text, _, signature_line = (site / "checkpoint").read_bytes().rpartition(b"\n\n")
    assert text.split(b"\n")[:3] == [b"example.org/log", b"3", base64.b64encode(root(leaves))]
    name, key_id, key = keys.err.split()[-1].split("+", 2)
    key = base64.b64decode(key)
    assert key_id == sha256(name.encode() + b"\n" + key).hexdigest()[:8]
    dash, signer, signature = signature_line.decode().split()
    signature = base64.b64decode(signature)
    assert (dash, signer, signature[:4].hex()) == ("\u2014", name, key_id)
    Ed25519PublicKey.from_public_bytes(key[1:]).verify(signature[4:], text + b"\n")
