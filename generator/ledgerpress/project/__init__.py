"""A project's settings and ledger, read into the evidence that every command presents."""
