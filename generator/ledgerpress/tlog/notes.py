"""C2SP signed notes: text, a blank line, and a line for each signature."""

import base64
import re

from ledgerpress.errors import EvidenceError
from ledgerpress.tlog.keys import SigningKey, VerifierKey

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f]")
_SIGNATURE = re.compile(r"\N{EM DASH} ([^\s+]+) (\S+)")
_MOST_SIGNATURES = 100


class NoteError(EvidenceError):
    """A note is malformed or badly signed. The message reads on from the file's name: 'is not UTF-8'."""


def from_base64(text: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except ValueError:
        raise NoteError("holds malformed base64") from None


def to_base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def sign_note(text: str, key: SigningKey) -> bytes:
    """Returns the signed note. `text` ends in a line feed, which is signed with it."""
    signature = to_base64(key.verifier.id + key.sign(text.encode()))
    return f"{text}\n\N{EM DASH} {key.name} {signature}\n".encode()


def split_note(note: bytes) -> tuple[str, list[tuple[str, bytes]]]:
    """Returns a note's unverified text, and each signature with the name of its key."""
    try:
        whole = note.decode()
    except UnicodeDecodeError:
        raise NoteError("is not UTF-8") from None
    if _CONTROL.search(whole):
        raise NoteError("holds a control character, such as the CR of a Windows line ending")
    text, blank, block = whole.rpartition("\n\n")
    matches = [_SIGNATURE.fullmatch(line) for line in block.split("\n")[:-1]]
    if not (blank and block.endswith("\n") and all(matches) and len(matches) <= _MOST_SIGNATURES):
        raise NoteError("is not a signed note")
    return text + "\n", [(match[1], from_base64(match[2])) for match in matches if match]


def open_note(note: bytes, key: VerifierKey) -> str:
    """Returns the text if `key` signed it. Other signatures, such as a witness's, are passed over."""
    text, signatures = split_note(note)
    own = [signed[4:] for name, signed in signatures if name == key.name and signed[:4] == key.id]
    if not own:
        raise NoteError(f"has no signature by the key {key.name}+{key.id.hex()}")
    if not all(key.accepts(signature, text.encode()) for signature in own):
        raise NoteError("has a bad signature")
    return text
