"""Ed25519 keys, written as C2SP signed-note and Go's sumdb/note write them."""

import base64
import re
import secrets
from dataclasses import dataclass, field
from hashlib import sha256

from ledgerpress.errors import InputError

KEY_VARIABLE = "LEDGERPRESS_SIGNING_KEY"

_ED25519 = b"\x01"
_PRIVATE = "PRIVATE+KEY+"
# A name holds no plus sign, but the base64 may.
_KEY = re.compile(r"([^+]+)\+([0-9a-f]{8})\+([A-Za-z0-9+/]{44})")


def is_key_name(name: str) -> bool:
    return bool(name) and name.isprintable() and " " not in name and "+" not in name


def _written(name: str, key_id: bytes, material: bytes) -> str:
    return f"{name}+{key_id.hex()}+{base64.b64encode(_ED25519 + material).decode()}"


def _parts(text: str) -> tuple[str, bytes] | None:
    match = _KEY.fullmatch(text)
    return (match[1], base64.b64decode(match[3])[1:]) if match and is_key_name(match[1]) else None


@dataclass(frozen=True)
class VerifierKey:
    name: str
    public: bytes

    @property
    def id(self) -> bytes:
        return sha256(self.name.encode() + b"\n" + _ED25519 + self.public).digest()[:4]

    def text(self) -> str:
        return _written(self.name, self.id, self.public)

    def accepts(self, signature: bytes, message: bytes) -> bool:
        from cryptography.exceptions import InvalidSignature
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

        try:
            Ed25519PublicKey.from_public_bytes(self.public).verify(signature, message)
        except InvalidSignature:
            return False
        return True

    @classmethod
    def parse(cls, text: str, place: str) -> "VerifierKey":
        """Reads a verifier key. No error repeats the text, which may be a signing key given by mistake."""
        text = text.strip()
        if text.startswith(_PRIVATE):
            raise InputError(f"{place} is a signing key, which must stay secret. Give its verifier key.")
        parts = _parts(text)
        if not parts or cls(*parts).text() != text:
            raise InputError(f"{place} is not a verifier key. Copy the whole of it: NAME+ID+KEY.")
        return cls(*parts)


@dataclass(frozen=True)
class SigningKey:
    name: str
    seed: bytes = field(repr=False)

    @property
    def verifier(self) -> VerifierKey:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        public = Ed25519PrivateKey.from_private_bytes(self.seed).public_key()
        return VerifierKey(self.name, public.public_bytes_raw())

    def text(self) -> str:
        return _PRIVATE + _written(self.name, self.verifier.id, self.seed)

    def sign(self, message: bytes) -> bytes:
        from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

        return Ed25519PrivateKey.from_private_bytes(self.seed).sign(message)

    @classmethod
    def parse(cls, text: str, place: str) -> "SigningKey":
        text = text.strip()
        parts = _parts(text.removeprefix(_PRIVATE))
        if not parts or cls(*parts).text() != text:
            raise InputError(
                f"{place} is not a signing key. Set it to the whole line that 'ledgerpress keygen' "
                "printed, or unset it to publish without signatures."
            )
        return cls(*parts)


def new_key(name: str | None) -> SigningKey:
    """Makes a key. One with no name gets a random name, since no two logs may share an origin."""
    name = f"ledgerpress/{secrets.token_hex(8)}" if name is None else name
    if not is_key_name(name) or "://" in name:
        raise InputError(
            f"{name!r} cannot name a key. Use the site's address with no scheme, space or plus sign, "
            "such as example.org/evidence."
        )
    return SigningKey(name, secrets.token_bytes(32))
