"""Converts other tools' files and people's own tables to ledger rows. `formats.py` lists the formats."""

from ledgerpress.convert.inference import effective_mapping

__all__ = ["effective_mapping"]
