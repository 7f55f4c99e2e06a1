"""The command as a process, with the tuning that would be out of place in someone else's program."""

import gc
import os
import sys

from ledgerpress.system.garbage_collection import collect_less_often


def run() -> None:
    collect_less_often()
    # NumPy would reserve memory for a thread on every core. A recorded check keeps its own environment.
    if "record" not in sys.argv:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from ledgerpress.cli import main

    try:
        main(prog_name="ledgerpress")
    finally:
        # Spares a last collection of all that the exit frees anyway.
        gc.freeze()


if __name__ == "__main__":
    run()
