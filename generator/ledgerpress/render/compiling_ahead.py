"""Has a worker compile the templates while a command imports its libraries and reads the ledger.

Compiling is a sixth of a small build, and depends on nothing in the ledger. The worker compiles only our own
templates, and only those that most sites need. Any other is compiled when it is first used.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from ledgerpress.render.compiled import COMPILED
from ledgerpress.render.environment import templates_folder
from ledgerpress.system.workers import has_spare_core, started

# In the order in which they are rendered, so that the first page need not wait for the last.
_USUAL_PAGES = (
    *("overview", "agents", "tasks", "goals", "failures", "changes", "snapshots"),
    *("audit", "rows", "verify", "method", "data", "snapshot", "goal", "agent", "signature"),
)
_HEADLINE = "terminal/headline.txt"
# Jinja's own way to find these would parse each template, which is a third of compiling it.
_REFERENCE = re.compile(r'{%-? (?:extends|from|import|include) "([^"]+)" (?!~)')


def _with_references(names: Iterable[str]) -> list[str]:
    """Returns the templates, each followed by those that it is the first to use."""
    found: list[str] = []
    waiting = list(names)
    while waiting:
        if (name := waiting.pop(0)) not in found:
            found.append(name)
            waiting[:0] = _REFERENCE.findall((templates_folder() / name).read_text("utf-8"))
    return found


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Enter this before importing the rest of a build, which takes a third as long as the compiling."""
    if COMPILED.code or not has_spare_core():
        yield
        return
    with started(1, "ledgerpress.render.compiling_worker") as pool:
        orders = [(name, True) for name in _with_references(f"pages/{page}.md" for page in _USUAL_PAGES)]
        orders += [(name, False) for name in _with_references([_HEADLINE])]
        for order in orders:
            pool.submit(*order)
        with COMPILED.awaiting([name for name, _ in orders], pool.answers()):
            yield
