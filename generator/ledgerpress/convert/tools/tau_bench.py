"""tau-bench's results. A task's trials are repeats of one goal, task and agent, and are no runs."""

import re
from collections.abc import Iterator

from ledgerpress.convert.reading import Format, Reading
from ledgerpress.convert.records import Record, Records, dig, joined, name_of_file, result

_DOMAIN = re.compile(r"[-_.]?(airline|retail)")


def _recognises(reading: Reading) -> bool:
    return reading.document.first().keys() >= {"task_id", "reward", "info", "traj"}


def _records(reading: Reading) -> Records:
    # Only the file's name tells the model and the domain: MODEL-DOMAIN, or STRATEGY-MODEL_range_...
    name = name_of_file(reading.path)
    domain = _DOMAIN.search(name)
    agent = _DOMAIN.sub("", name.partition("_range_")[0]).strip("-_.")
    for place, trial in reading.document.records():
        passed = reading.verdict_of_score(trial.get("reward"))
        info = trial.get("info")
        record = result(
            passed,
            goal=domain[1] if domain else "tau-bench",
            task=trial.get("task_id"),
            why=joined(dig(info, "error"), dig(info, "traceback"))
            or ("" if passed is True else "\n".join(_faults(trial))),
            agent=None if agent in ("results", "stdin") else agent,
            original=trial,
            trial=trial.get("trial"),
            reward=trial.get("reward"),
            user_cost=dig(info, "user_cost"),
        )
        yield place, record


def _faults(trial: Record) -> Iterator[str]:
    grading = dig(trial, "info", "reward_info", "info")
    if dig(trial, "info", "reward_info") is None:
        yield "The conversation ended before it was graded."
    if dig(grading, "r_actions") == 0:
        yield "r_actions is 0: the database is not in the expected state."
    if dig(grading, "r_outputs") == 0:
        yield "r_outputs is 0: the replies lack an expected output."
        outputs = dig(grading, "outputs")
        if isinstance(outputs, dict):
            yield from (f"  {output}" for output, was_given in outputs.items() if not was_given)


FORMAT = Format("tau-bench", _recognises, _records)
