from ledgerpress.model.table import Table, suggestion

__all__ = ["Table", "suggestion"]
