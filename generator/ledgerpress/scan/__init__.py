"""From a ledger's lines to a table of columns, which is all that figures are computed from.

`scanning` reads in one process, with ijson, and `in_workers` reads a large ledger in several, with msgspec.
`verify` never uses the second. Both make `batches`, which `packing` turns into `columns`, whose codes `names`
and `messages` explain. `rows` and `splits` are how figures select and group the result.
"""
