"""The work of `import`: converting files, and appending those of their rows that a ledger lacks."""
