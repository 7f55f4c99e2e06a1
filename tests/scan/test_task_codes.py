"""The table of tasks against a plain dict. No ledger can choose its hashes, so this test goes beneath it."""

import random

import numpy as np
import pytest

from ledgerpress.scan.codes import Codes
from ledgerpress.scan.tasks import Tasks


@pytest.mark.parametrize("hashes_collide", [False, True])
def test_codes_go_by_first_sight_and_ranks_by_name(monkeypatch, hashes_collide):
    if hashes_collide:
        # These are the last slots of any table, so searches also wrap round its end.
        monkeypatch.setattr("ledgerpress.scan.tasks._hashes", lambda goals, names: ~(goals % 2))
    pick, goals, expected = random.Random(1), Codes(), {}
    names = ["a", "a\0", "\0", "é", "\ud800", "\U0001f600", *map(str, range(60))]
    tasks = Tasks(goals)
    for size in (0, 1, 1, 2, 40, 0, 300, 7, 300):
        keys = [(pick.choice("zbyaxc"), pick.choice(names)) for _ in range(size)] + [("alone", "a")][:size]
        codes = tasks.of_each(goals.of_each(goal for goal, _ in keys), [name for _, name in keys])
        assert codes.tolist() == [expected.setdefault(key, len(expected) + 1) for key in keys]
        assert list(tasks) == list(expected)
        assert [tasks.key(code) for code in np.argsort(tasks.ranks()[1:]) + 1] == sorted(expected)
    assert {key: tasks.code(*key) for key in expected} == expected
    assert tasks.code("z", "absent") == tasks.code("absent", "a") == 0
