"""Snapshots: where they come from, whether the ledger still agrees with them, and recording them."""
