"""From files to lines: the grammar that docs/ledger.md states."""
