"""The commands that write to a ledger: record, import and redact."""
