"""Holds the manual's table of simulations to the tests that run them."""

from support import REPO


def assert_reported(*cells):
    """Fails unless these cells stand side by side in a table of docs/statistics.md."""
    wanted = f"| {' | '.join(map(str, cells))} |"
    is_reported = wanted in (REPO / "docs" / "statistics.md").read_text("utf-8")
    assert is_reported, f"docs/statistics.md should report: {wanted}"
