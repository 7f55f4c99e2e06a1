"""The log that `oaieval` writes: a line for the run's specification, and several events for each sample."""

from collections import Counter
from typing import Any

from ledgerpress.convert.json_lines import read_json_lines
from ledgerpress.convert.reading import Format, Kind, Reading
from ledgerpress.convert.records import Record, Records, dig, joined, listed, result, short_name, total


def _records(reading: Reading) -> Records:
    spec = reading.first_line["spec"]
    samples: dict[str, Record] = {}
    accuracy = None
    for place, event in read_json_lines(reading):
        accuracy = dig(event, "final_report", "accuracy") if "final_report" in event else accuracy
        if event.get("sample_id") is None:
            continue
        new: Record = {"place": place, "ts": event.get("created_at"), "matches": [], "tokens": []}
        sample = samples.setdefault(str(event["sample_id"]), new)
        kind, data = event.get("type"), event.get("data")
        if kind == "match":
            sample["matches"].append((dig(data, "correct"), _mismatch(data)))
        elif kind == "metrics":
            scores = (dig(data, name) for name in ("accuracy", "score"))
            sample["score"] = next((score for score in scores if score is not None), sample.get("score"))
        elif kind == "error":
            sample["error"] = f"{dig(data, 'type')}: {dig(data, 'message')}"
        sample["tokens"].append(dig(data, "usage", "total_tokens"))
    counted: Counter[Any] = Counter()
    for name, sample in samples.items():
        # The accuracy that the run reports is the mean of all its matches, so each is a row.
        for score, why in sample["matches"] or [(sample.get("score"), joined(sample.get("error")))]:
            passed = reading.verdict_of_score(score)
            counted[str(passed) if isinstance(passed, list | dict) else passed] += 1
            record = result(
                passed,
                goal=spec.get("base_eval") or spec["eval_name"],
                task=name,
                why="" if passed is True else why,
                original=spec,
                ts=sample["ts"],
                agent=", ".join(map(str, listed(spec.get("completion_fns")))),
                tokens=total(sample.pop("tokens", ())),
            )
            yield sample["place"], record
    reading.compare_score("accuracy", accuracy, counted)


def _mismatch(match: Any) -> str:
    answer = short_name(str(dig(match, "picked") or dig(match, "sampled")))
    return f"The answer does not match.\nanswer: {answer}\ntarget: {short_name(str(dig(match, 'expected')))}"


FORMAT = Format(
    "OpenAI evals", lambda reading: dig(reading.first_line, "spec", "eval_name"), _records, (Kind.JSON_LINES,)
)
