"""What holds for any output at all."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ledgerpress.failures import Classifier, strip_colour
from ledgerpress.failures.classifier import diagnose_excerpt
from ledgerpress.failures.output import split_output
from ledgerpress.model.rules import CauseRule

PIECES = [
    *"\n\r\t\0 '\"`\\/:[]-.x\u2028\x85\ud800é",
    *("\x1b[31m", "\x1b]", "exit=1 ", "0", "7", "429", "0x1f", "deadbeef", "utf-8", "Errno ", " Too Many"),
    *('\n  File "check.py", line 1\n', '\n  File "a.py", line 1\n', "\nE   ", "\n  at ", "\nCaused by: "),
    *(
        "KeyError: ",
        "AssertionError",
        "FAIL: ",
        "parse errors: [",
        "No module named ",
        "'message': ",
        "flaky",
        "{",
        '{"error": ',
    ),
]
outputs = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=20).map("".join)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=100)
RULES = [CauseRule("flaky", "unknown", contains="flaky"), CauseRule("keys", "task", matches="Key|<n>")]


def assert_well_formed(found):
    for identifier in (found.first_line_id, found.signature_id):
        assert re.fullmatch("[0-9a-f]{12}", identifier)
    for text in (found.first_line, found.signature):
        assert 0 < len(text) <= 200
        assert not re.search("[\x00-\x1f\x85\u2028\u2029\ud800-\udfff]", text)


@seeded
@given(st.lists(outputs, max_size=5))
@pytest.mark.slow
def test_an_id_has_one_meaning_whatever_the_order(whys):
    whys += [f"flaky\n{why}" for why in whys]
    forwards = [Classifier(RULES).diagnose(why) for why in whys]
    classifier = Classifier(RULES)
    assert [classifier.diagnose(why) for why in reversed(whys)] == forwards[::-1]
    meanings = {}
    for found in forwards:
        assert_well_formed(found)
        meaning = (found.signature, found.cause, found.blame, found.rule)
        assert meanings.setdefault(found.signature_id, meaning) == meaning


@seeded
@given(outputs)
def test_the_cache_never_changes_a_diagnosis(why):
    code, text = split_output(strip_colour(why))
    assert Classifier().diagnose(why) == diagnose_excerpt(text, code, None, False)


@seeded
@given(outputs.filter(lambda why: "\r" not in why))
def test_line_endings_and_colour_change_nothing(why):
    diagnose = Classifier().diagnose
    assert diagnose("\x1b[1m" + why.replace("\n", "\r\n")) == diagnose(why)


@pytest.mark.parametrize(
    "unit", ["a", "a/", "a.", "1", "'", " ", "a\n", "\x1b]", "\x1b[1", "E  KeyError\n", "\n at (", 'File "']
)
def test_the_end_of_a_huge_output_is_read(unit):
    why = unit * (2_000_000 // len(unit)) + "\n\nAssertionError: last"
    found = Classifier().diagnose(why)
    assert_well_formed(found)
    assert found.signature == ("KeyError" if unit.startswith("E") else "AssertionError: last")


@pytest.mark.parametrize(
    ("line", "masked"),
    [
        ("\u2018a\u2019 \u2018b 1 \u201cc\u201d \u201cd 2", "'…' \u2018b <n> '…' \u201cd <n>"),
        ("a.py::b[1] a.py::b[2 /x/y[3", "<path> <path>[<n> <path>[<n>"),
        ("'message': '\u2018a 1' \u2019", "message: \u2018a <n> \u2019"),
    ],
)
def test_a_quote_or_bracket_that_is_never_closed_hides_nothing_after_it(line, masked):
    assert Classifier().diagnose(line).signature == masked
