"""The `import` command: converting files, and appending those of their rows that a ledger lacks."""

from ledgerpress.append.importing.batch import Batch, ImportReport, convert_batch, import_files, job_behind
from ledgerpress.append.importing.series import Job

__all__ = ["Batch", "ImportReport", "Job", "convert_batch", "import_files", "job_behind"]
