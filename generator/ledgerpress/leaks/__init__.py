"""Finding and removing what must not be published: secrets of known shapes, and user names in home paths."""
