"""What a classifier remembers changes no result, and stays small."""

import random
import re
import tracemalloc

import pytest

from ledgerpress.failures import Classifier, exit_code, strip_colour
from ledgerpress.failures.classifier import diagnose_excerpt
from ledgerpress.failures.output import split_output
from ledgerpress.failures.rules import OwnRules
from ledgerpress.model.rules import CauseRule

FRAME = 'Traceback (most recent call last):\n  File "/run/7/{}.py", line 12, in main\n    step(3)\n'
OUTPUTS = [
    "exit=1 timeout after 30s",
    "exit=2 \x1b[31merror\x1b[0m: a_12.py:3: invalid syntax",
    "exit=127\nrun 4 of 9: HTTP 429 after 15 tries",
    "the build ran\nended with 0 errors",
    "1 2 3 4 5 6 7 8 9 1 2 E0308 in 5 files",
    "A1 B2 C3 D4 E5 F6 took 7s",
    "<Job at 0x7f3a12> and 0xab12-123456 in step 3",
    *(
        f"exit=1 {FRAME.format(file)}{exception}"
        for file in ("check", "main")
        for exception in ("KeyError: 'é1' at 0x7f3a12", "OSError: [Errno 2] No such file: '/a/31/b.json'")
    ),
]
RULES = [CauseRule("a", "task", contains="STEP(0"), CauseRule("b", "checker", matches="Errno [0-4]")]


@pytest.mark.parametrize("rules", [[], RULES])
def test_a_warm_classifier_agrees_with_no_cache(rules):
    rng, warm = random.Random(1), Classifier(rules)
    for _ in range(1500):
        why = "\n".join(rng.choices(OUTPUTS, k=rng.choice([1, 1, 2])))
        why = re.sub("[0-9]", lambda digit: rng.choice([digit[0], digit[0], *"0249"]), why)
        code, text = split_output(output := strip_colour(why))
        assert warm.diagnose(why) == OwnRules(rules).apply(
            diagnose_excerpt(text, code, None, False), output
        ), why


def test_digits_that_matter_are_never_taken_from_an_earlier_row():
    diagnose = Classifier().diagnose
    for row in range(10, 14):
        for status, rule in ((503, "provider-down"), (429, "rate-limit"), (428, "unclassified")):
            found = diagnose(f"row {row}: HTTP {status}")
            assert (found.signature, found.rule) == (f"row <n>: HTTP {status}", rule)
        assert diagnose(f"built {row}\nended with 3 errors").signature == "ended with <n> errors"
        assert diagnose(f"built {row}\nended with 0 errors").signature == "built <n>"


@pytest.mark.parametrize(
    ("why", "signature"),
    [
        ("<Job at 0x7f3a12>, 0xdeadbeef)", "<Job at <id>>, <id>)"),
        ("at 0xab1c-123456", "at <id>-<id>"),
        ("at 0xab12-123456", "at <id>-<n>"),
        ("it said 'go 'on \"now\" in 3s", "it said 'go 'on '…' in <n>s"),
    ],
)
def test_addresses_and_unclosed_quotes(why, signature):
    assert Classifier().diagnose(why).signature == signature


@pytest.mark.parametrize("before", ["FIXTURE k", "é Fixture K", "fixture \u212a"])
def test_contains_ignores_case_in_any_alphabet(before):
    diagnose = Classifier([CauseRule("old", "checker", contains="fixture K")]).diagnose
    assert diagnose(f"{before}\nFAIL: empty").cause == "old"
    assert diagnose("fixture\nFAIL: empty").cause == "assertion"


@pytest.mark.parametrize(
    ("why", "code"), [("exit=1 2", 1), ("exit=12", 12), ("exit=1.5", None), ("exit=1", 1), (" exit=7 ", 7)]
)
def test_usual_and_unusual_exit_codes(why, code):
    assert exit_code(why) == code


def test_distinct_long_messages_do_not_pile_up():
    diagnose, letters = Classifier().diagnose, str.maketrans("0123456789", "ghijklmnop")
    tracemalloc.start()
    try:
        # Remembering every one would take more than 14 MB.
        for number in range(6000):
            diagnose("/" + str(number).translate(letters) + "a" * 2000)
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert held < 9_000_000


def written_from(nodes, pick):
    """Text that follows a parsed pattern down one choice of branches. Lookarounds are left to chance."""
    text = ""
    for operation, value in nodes:
        match str(operation):
            case "LITERAL":
                text += chr(value)
            case "BRANCH":
                text += written_from(pick.choice(value[1]), pick)
            case "SUBPATTERN":
                text += written_from(value[3], pick)
            case "ATOMIC_GROUP":
                text += written_from(value, pick)
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                times = pick.randint(value[0], min(value[1], value[0] + 1))
                text += "".join(written_from(value[2], pick) for _ in range(times))
            case "IN":
                text += written_from([pick.choice(value)], pick)
            case "RANGE":
                text += chr(value[0])
            case "ANY":
                text += " "
            case "CATEGORY":
                text += "z"
    return text


@pytest.mark.parametrize("rule", [rule for rule in Classifier().rules if any(rule.clues)], ids=lambda r: r.id)
def test_no_clue_hides_a_match(rule):
    pick, parsed = random.Random(1), re._parser.parse(rule.pattern)
    texts = {written_from(parsed, pick) for _ in range(1500)}
    matched = [text for text in texts if re.search(rule.pattern, text, re.ASCII)]
    assert matched
    assert [text for text in matched if not any(clue in text.lower() for clue in rule.clues)] == []
