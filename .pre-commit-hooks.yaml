- id: ledgerpress-secrets
  name: Ledgerpress (secrets in the ledger)
  description: Stop a commit whose ledger holds a secret of a known shape.
  entry: ledgerpress redact --check --
  language: python
  files: '\.(jsonl|ndjson)(\.gz)?$'
