import os
from pathlib import Path

import pytest

REPO = Path(__file__).resolve().parent.parent
SHARED = REPO.parent / "shared"


def unavailable(reason):
    """Skip for a developer who lacks something; fail where the whole suite must run."""
    if os.environ.get("LEDGERPRESS_NO_SKIP"):
        pytest.fail(f"{reason}, and LEDGERPRESS_NO_SKIP is set")
    pytest.skip(reason)


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        unavailable("the reference data in ../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def real(shared):
    return shared / "ledgers" / "real"
