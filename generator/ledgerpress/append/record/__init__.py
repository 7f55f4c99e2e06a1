"""Writing to a ledger: recording a check's result, and redacting what must not be there."""
