"""Prose about a ledger, and the claims in it."""
