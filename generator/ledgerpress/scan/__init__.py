"""The pass over a large ledger: msgspec in worker processes, each on ranges of bytes.

It must give the same scan as `analysis.scan` over `ledger.reader`, which read ordinary ledgers and which
`verify` always uses.
"""
