"""The taxonomy on whole ledgers. Counts come from the ledgers' README or from a plain search here."""

import json
from collections import Counter

from ledgerpress.failures import Classifier

diagnose = Classifier().diagnose


def rows(path):
    return [json.loads(line) for line in path.read_bytes().split(b"\n") if line.strip()]


def failures(path):
    return [row.get("why") or "" for row in rows(path) if row["passed"] is False]


def signatures(whys):
    return Counter(diagnose(why).signature_id for why in whys)


def test_audit(shared):
    found = [diagnose(why) for why in failures(shared / "ledgers" / "synthetic" / "audit.jsonl")]
    first_lines = Counter(one.first_line for one in found).most_common()
    assert [count for _, count in first_lines[:4]] == [761, 199, 96, 51]
    assert sum(count for _, count in first_lines[4:]) == 166
    assert first_lines[2][0].startswith("exit=2 <path>")
    assert Counter((one.cause, one.blame) for one in found if "Traceback" in one.first_line) == {
        ("assertion", "task"): 84,
        ("missing dependency", "environment"): 98,
        ("uncaught exception", "checker"): 579,
    }
    assert {one.blame for one in found if one.first_line.startswith("JSON decode")} == {"checker"}


def test_ailang(real):
    whys = failures(real / "ailang" / "ledger.jsonl")
    everything = signatures(whys)
    assert sum(diagnose(why).rule == "no-output" for why in whys) == 98

    show = signatures(why for why in whys if "undefined variable: show" in why)
    assert [everything[signature] for signature in show] == [64]

    library = [why for why in whys if "type error in std/io" in why]
    assert [everything[signature] for signature in signatures(library)] == [len(library)]

    unparsed = [why for why in whys if "parse errors in" in why]
    assert len(unparsed) == 224
    assert 5 <= len(signatures(unparsed)) <= 15
    assert max(signatures(unparsed).values()) < len(unparsed) / 2
    assert {diagnose(why).cause for why in unparsed} == {"syntax error"}


def test_k8s(real):
    whys = [
        row.get("error") or row["failures"][0]["message"]
        for row in rows(real / "k8s-ai-bench" / "combined_results.jsonl")
        if row["result"] in ("fail", "error")
    ]
    counts = signatures(whys)
    assert len(whys) == 241
    assert len(counts) < 50
    assert max(counts.values()) < len(whys) / 5
    for complaint in ("cannot create pods", "egress specs don't match", "Service selector is incorrect"):
        holding = [why for why in whys if complaint in why]
        assert holding
        assert all(complaint in diagnose(why).signature for why in holding)
    excused = [why for why in whys if diagnose(why).blame in ("checker", "environment")]
    assert excused == [why for why in whys if "fork/exec" in why]
