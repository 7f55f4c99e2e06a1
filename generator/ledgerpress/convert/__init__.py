"""Converts other tools' files and people's own tables to ledger rows. `formats.py` lists the formats."""
