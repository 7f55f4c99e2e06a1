"""Publish a ledger of check results as a site whose every figure can be recomputed."""
