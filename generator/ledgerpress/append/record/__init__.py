"""The `record` command: running a check, and appending its result to a ledger."""
