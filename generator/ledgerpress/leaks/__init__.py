"""Finding and removing what must not be published: secrets of known shapes, and user names in home paths."""

from ledgerpress.leaks.text import holds_secret, redact_value

__all__ = ["holds_secret", "redact_value"]
