"""Finding and removing secrets in a ledger that is already written."""
