"""Naming one path from another."""

import os
from pathlib import Path


def seen_from(folder: Path, path: Path) -> Path:
    """Returns `path` relative to `folder`, or whole where it is on another Windows drive."""
    try:
        return Path(os.path.relpath(path.resolve(), folder.resolve()))
    except ValueError:
        return path.resolve()
