"""recount.py and the browser's recount, on figures that list only some names and sum the others."""

import shutil
import sys

import pytest

from audit_support import edit_json, small_site
from support import REPO, run_process

# Counted from `small_ledger`: cart has 6 passes, 7 failures and 1 untested row; all of bot0's 7 rows fail.
FOLDED = {
    "goals": ("cart", {"count": 1, "rows": 14, "passed": 6, "failed": 7, "untested": 1, "pass_rate": 6 / 13}),
    "agents": ("bot0", {"count": 1, "rows": 7, "passed": 0, "failed": 7, "untested": 0, "pass_rate": 0}),
}
CHANGES = [{}, {"count": 2}, {"failed": 1}, {"pass_rate": 0.9}, None]


@pytest.fixture
def site(built_once, tmp_path):
    return shutil.copytree(small_site(built_once), tmp_path / "site")


def fold(site, group, change):
    """With no `change` at all, the name is dropped and nothing takes its place."""
    name, others = FOLDED[group]

    def apply(figures):
        figures[group].pop(name, None)
        figures.pop(f"other_{group}", None)
        if change is not None:
            figures[f"other_{group}"] = others | change

    edit_json(site / "figures.json", apply)


@pytest.mark.parametrize("group", FOLDED)
def test_the_script_holds_the_unlisted_names_to_their_number_and_sum(site, group):
    command = [sys.executable, "-I", "-S", site / "recount.py"]
    for change in CHANGES:
        fold(site, group, change)
        out = run_process(site, cwd=REPO, command=command, expect=0 if change == {} else 1).out
        assert all(f"DIFFERS /other_{group}/{key}" in out for key in change or ())


def test_so_does_the_browser(site, host, open_tab):
    tab = open_tab()
    tab.goto(f"{host(site)}verify/index.html")
    for change in CHANGES:
        fold(site, "goals", change)
        tab.route("**/figures.json", lambda route: route.fulfill(path=site / "figures.json"))
        tab.click("#recount-start")
        said = tab.locator("#recount-status:is(.lp-agrees, .lp-differs)").inner_text()
        assert ("1 goal and the sum of the others agree" if change == {} else "The recount differs") in said
