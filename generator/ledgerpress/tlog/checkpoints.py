"""C2SP tlog-checkpoint and tlog-proof files. docs/auditing.md shows both."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ledgerpress.tlog.notes import NoteError, from_base64, to_base64

CHECKPOINT_FILE = "checkpoint"
KEY_FILE = "verifier-key.txt"
PROOF_HEADER = "c2sp.org/tlog-proof@v1"

_NUMBER = r"(0|[1-9][0-9]{0,17})"
_HASH = r"[A-Za-z0-9+/]{43}="
_CHECKPOINT = re.compile(rf"([^\n]+)\n{_NUMBER}\n({_HASH})\n((?:[^\n]+\n)*)")
_BOUND_FILE = re.compile(r"^sha256:([0-9a-f]{64}) (\S+)$", re.MULTILINE)
_PROOF = re.compile(rf"{re.escape(PROOF_HEADER)}\nextra (\S*)\nindex {_NUMBER}\n((?:{_HASH}\n)*)\n".encode())


def origin_of(key_name: str, epoch: int) -> str:
    """Returns an epoch's origin. Each has its own, as one origin may never sign inconsistent checkpoints."""
    return key_name if epoch == 1 else f"{key_name}/e{epoch}"


def is_origin_of(origin: str, key_name: str) -> bool:
    return bool(re.fullmatch(rf"{re.escape(key_name)}(/e[0-9]+)?", origin))


def bound_paths(snapshot_id: str | None) -> tuple[str, ...]:
    """Returns the files whose hashes a snapshot's checkpoint holds. None means the site's own checkpoint."""
    if snapshot_id is None:
        return ("figures.json", "snapshots/index.json")
    return (f"snapshots/{snapshot_id}/snapshot.json", f"snapshots/{snapshot_id}/figures.json")


def checkpoint_path(snapshot_id: str | None) -> str:
    return CHECKPOINT_FILE if snapshot_id is None else f"snapshots/{snapshot_id}/{CHECKPOINT_FILE}"


@dataclass(frozen=True)
class Statement:
    """The text of a checkpoint. Hashes are in hex."""

    origin: str
    lines: int
    root: str
    files: Mapping[str, str]
    """The SHA-256 of each bound file, by its path in the site. Each takes an extension line."""

    def text(self) -> str:
        bound = "".join(f"sha256:{digest} {path}\n" for path, digest in self.files.items())
        return f"{self.origin}\n{self.lines}\n{to_base64(bytes.fromhex(self.root))}\n{bound}"

    @classmethod
    def parse(cls, text: str) -> "Statement":
        match = _CHECKPOINT.fullmatch(text)
        if not match:
            raise NoteError("is not a checkpoint")
        files = {path: digest for digest, path in _BOUND_FILE.findall(match[4])}
        return cls(match[1], int(match[2]), from_base64(match[3]).hex(), files)


@dataclass(frozen=True)
class Proof:
    """A proof that a line is in a ledger. The line is the format's `extra` data, so the file stands alone."""

    line: bytes
    index: int
    hashes: Sequence[bytes]
    signed_checkpoint: bytes

    def to_bytes(self) -> bytes:
        head = [PROOF_HEADER, f"extra {to_base64(self.line)}", f"index {self.index}"]
        return "\n".join([*head, *map(to_base64, self.hashes), "\n"]).encode() + self.signed_checkpoint

    @classmethod
    def parse(cls, data: bytes) -> "Proof":
        match = _PROOF.match(data)
        if not match:
            raise NoteError("is not a whole proof, as 'ledgerpress prove' writes it")
        hashes = [from_base64(text) for text in match[3].decode().split()]
        return cls(from_base64(match[1].decode("latin-1")), int(match[2]), hashes, data[match.end() :])
