import gc


def collect_less_often() -> None:
    """For a process of our own: figures and names are many objects, and in no cycle."""
    gc.set_threshold(100_000, 50, 100)
