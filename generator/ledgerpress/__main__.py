"""The command as a process. Settings for the whole process are made here, and never by the Python API."""

import os
import sys


def run() -> None:
    # NumPy would reserve memory for a thread on every core. A recorded check keeps its own environment.
    if "record" not in sys.argv:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from ledgerpress.cli import main

    main(prog_name="ledgerpress")


if __name__ == "__main__":
    run()
