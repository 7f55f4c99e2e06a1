"""The command as a process. Settings for the whole process are made here, and never by the Python API."""

import gc
import os
import sys

from ledgerpress.system.memory import ending_if_memory_runs_out


def run() -> None:
    # Collecting garbage less often, and not at all on exit, saves a tenth of the start-up. A small build ends
    # before the first collection.
    gc.set_threshold(400_000, 50, 100)
    # NumPy would reserve memory for a thread on every core. A recorded check keeps its own environment.
    if "record" not in sys.argv:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with ending_if_memory_runs_out(2):
        from ledgerpress.cli import main

        try:
            main(prog_name="ledgerpress")
        finally:
            gc.freeze()


if __name__ == "__main__":
    run()
