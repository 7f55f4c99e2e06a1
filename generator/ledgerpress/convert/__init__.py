"""From the files that people have to rows: what a file is, one reader a format, and the mapping."""

from ledgerpress.convert.inference import effective_mapping

__all__ = ["effective_mapping"]
