"""Waits out another program's hold on a file.

Windows will not rename, replace or delete a file that is open, nor rename a folder that holds one. Virus
scanners, search indexers and editors open new files for a moment all the time.
"""

import sys
import time
from collections.abc import Callable
from typing import TypeVar

Result = TypeVar("Result")

# About six seconds in all. Elsewhere a refusal is about permissions, and waiting would not change it.
_WAITS = [0.05 * 2**doubling for doubling in range(7)] if sys.platform == "win32" else []


def patiently(action: Callable[..., Result], *arguments: object) -> Result:
    """Calls `action(*arguments)`, and on Windows calls it again for a while if access is denied."""
    for seconds in _WAITS:
        try:
            return action(*arguments)
        except PermissionError:
            time.sleep(seconds)
    return action(*arguments)
