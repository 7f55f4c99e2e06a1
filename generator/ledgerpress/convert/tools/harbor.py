"""Harbor's jobs. A job's folder holds a folder for each trial, whose `result.json` is one result."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from ledgerpress.convert.document import Document
from ledgerpress.convert.reading import Format, NoResults, Peers, Reading, verdict_options
from ledgerpress.convert.records import (
    Record,
    Records,
    dig,
    joined,
    objects_in,
    result,
    seconds_between,
    total,
    with_setting,
)
from ledgerpress.errors import InputError

_TRIAL = ("task_name", "trial_name", "agent_info")
_JOB = ("n_total_trials", "stats")
_RESULT_NAMES = ("result.json", "results.json")


def _records(reading: Reading) -> Records:
    document = reading.document
    if document.has(*_TRIAL):
        yield "", _trial(document.whole(), reading)
        reading.warnings += reading.peers.once(
            _job_remarks, reading.path.resolve().parent.parent, reading.peers
        )
        return
    trials = 0
    for place, trial in document.records("trial_results"):
        trials += 1
        yield place, _trial(trial, reading)
    if not trials:
        raise NoResults(
            f"{reading.path} holds only the totals of a Harbor job. Name the job's folder, which has a "
            "result.json for each trial."
        )
    reading.compare_header("trials", document.outline["n_total_trials"], trials)


def _trial(trial: Record, reading: Reading) -> Record:
    rewards = dig(trial, "verifier_result", "rewards")
    rewards = rewards if isinstance(rewards, dict) else {}
    steps = objects_in(trial.get("step_results"))
    faults = objects_in([each.get("exception_info") for each in (trial, *steps)])
    usage = objects_in([trial.get("agent_result")]) or objects_in(
        [step.get("agent_result") for step in steps]
    )
    is_valid = bool(rewards) and trial.get("reward_valid") is not False
    if not is_valid:
        reading.note("a trial without a valid reward is untested", "")
    return result(
        reading.verdict_of_score(_reward(rewards, reading)) if is_valid else None,
        goal=trial.get("task_name"),
        task=trial.get("task_name"),
        why="\n".join(
            joined(
                f"{fault.get('exception_type')}: {fault.get('exception_message')}",
                fault.get("exception_traceback"),
            )
            for fault in faults
        ),
        original=trial,
        ts=trial.get("started_at"),
        agent=with_setting(dig(trial, "agent_info", "name"), dig(trial, "agent_info", "model_info", "name")),
        duration=seconds_between(trial.get("started_at"), trial.get("finished_at")),
        cost=total(each.get("cost_usd") for each in usage),
        tokens=total(each.get(name) for each in usage for name in ("n_input_tokens", "n_output_tokens")),
        rewards=rewards,
        trial_id=trial.get("id"),
    )


def _reward(rewards: Record, reading: Reading) -> Any:
    paths = [f"rewards.{name}" for name in rewards]
    if reading.mapping.fields.get("passed", "").startswith("rewards."):
        return rewards[str(reading.chosen_score(paths)).removeprefix("rewards.")]
    if "reward" not in rewards and len(rewards) > 1:
        raise InputError(
            f"{reading.path} has several rewards. Say which is the verdict with {verdict_options(paths)}."
        )
    return rewards.get("reward", next(iter(rewards.values())))


def _result_in(folder: Path, keys: tuple[str, ...]) -> Record | None:
    """Returns the folder's result.json, if it has these keys."""
    for name in _RESULT_NAMES:
        with suppress(InputError, OSError):
            if (folder / name).is_file() and (document := Document(folder / name)).has(*keys):
                return dict(document.outline)
    return None


def _job_remarks(job: Path, peers: Peers) -> list[str]:
    """Reconciles the trials that are being read with the job's own count of them."""
    planned = dig(_result_in(job, _JOB), "n_total_trials")
    if not isinstance(planned, int):
        return []
    found = sum(path.name in _RESULT_NAMES and path.resolve().parent.parent == job for path in peers.paths)
    return [f"its job has {planned:,} trials, and the results of {found:,} are here."] * (found != planned)


def _is_trial_folder(folder: Path) -> bool:
    # A trial that crashed or is still running has no result yet.
    return (folder / "trial.log").is_file() or _result_in(folder, _TRIAL) is not None


def _is_side_file(path: Path, peers: Peers) -> bool:
    folder = path.absolute().parent
    if any(peers.once(_is_trial_folder, above) for above in folder.parents):
        return True
    if peers.once(_is_trial_folder, folder):
        return path.name not in _RESULT_NAMES
    return path.name in ("config.json", "lock.json", *_RESULT_NAMES) and peers.once(_is_job_folder, folder)


def _is_job_folder(folder: Path) -> bool:
    return _result_in(folder, _JOB) is not None and any(map(_is_trial_folder, folder.glob("*/")))


FORMAT = Format(
    "Harbor",
    lambda reading: reading.document.has(*_TRIAL) or reading.document.has(*_JOB),
    _records,
    has_several_scores=True,
    is_side_file=_is_side_file,
)
