"""The `submit` command: importing results onto the newest ledger of a remote branch, and pushing them."""
