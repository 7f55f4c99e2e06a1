"""The `import` command: converting files, and appending those of their rows that a ledger lacks."""
