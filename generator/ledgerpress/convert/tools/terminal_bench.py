"""Terminal-Bench: a run's results.json, a trial's own, and the result.json of a trial run by Harbor."""

from pathlib import Path
from typing import Any

from ledgerpress.convert.document import Document
from ledgerpress.convert.reading import Format, Reading
from ledgerpress.convert.records import Record, Records, dig, joined, name_of_file, result

_TRIAL = frozenset(("task_id", "is_resolved", "failure_mode"))
_HARBOR_TRIAL = frozenset(("task_name", "trial_name", "agent_info"))


def _recognises(reading: Reading) -> bool:
    document = reading.document
    return document.has(*_TRIAL) or document.has(*_HARBOR_TRIAL) or document.first("results").keys() >= _TRIAL


def _records(reading: Reading) -> Records:
    if reading.document.has(*_HARBOR_TRIAL):
        yield "", _harbor_trial(reading.document.whole(), reading)
    elif reading.document.has(*_TRIAL):
        yield "", _trial(reading.document.whole(), _agent(reading.path, None))
    else:
        yield from _run(reading)


def _run(reading: Reading) -> Records:
    document = reading.document
    name = name_of_file(reading.path)
    agent = _agent(reading.path, None if name in ("results", "stdin") else name)
    resolved = trials = 0
    for place, trial in document.records("results"):
        trials += 1
        resolved += trial.get("is_resolved") is True
        yield place, _trial(trial, agent)
    reading.compare_header("resolved trials", document.outline.get("n_resolved"), resolved)
    reading.compare_header("other trials", document.outline.get("n_unresolved"), trials - resolved)


def _agent(path: Path, otherwise: str | None) -> str | None:
    """Results do not name the agent. The run's folder, which holds TASK/TRIAL/results.json, does."""
    for folder in path.resolve().parents[:3]:
        if (metadata := folder / "run_metadata.json").is_file():
            run = Document(metadata).outline
            return _agent_name(dig(run, "agent_name"), dig(run, "model_name")) or otherwise
    return otherwise


def _agent_name(agent: Any, model: Any) -> str:
    return f"{agent} ({model})" if agent and model else str(agent or model or "")


def _trial(trial: Record, agent: str | None) -> Record:
    mode = trial.get("failure_mode")
    mode = None if mode in ("unset", "none") else mode
    tests = trial.get("parser_results")
    failed = [
        f"{str(status).upper()} {name}"
        for name, status in (tests.items() if isinstance(tests, dict) else ())
        if status != "passed"
    ]
    return result(
        trial.get("is_resolved"),
        goal=trial.get("task_id"),
        task=trial.get("task_id"),
        why="\n".join([str(mode).replace("_", " ")] * bool(mode) + failed),
        ts=trial.get("trial_started_at"),
        agent=agent,
        failure_mode=mode,
        trial_id=trial.get("id"),
    )


def _harbor_trial(trial: Record, reading: Reading) -> Record:
    rewards, fault = dig(trial, "verifier_result", "rewards"), trial.get("exception_info")
    rewards = rewards if isinstance(rewards, dict) else {}
    reward = rewards.get("reward", next(iter(rewards.values())) if len(rewards) == 1 else rewards or None)
    return result(
        reading.verdict_of_score(reward),
        goal=trial["task_name"],
        task=trial["task_name"],
        why=joined(
            fault and f"{dig(fault, 'exception_type')}: {dig(fault, 'exception_message')}",
            dig(fault, "exception_traceback"),
        ),
        ts=trial.get("started_at"),
        agent=_agent_name(dig(trial, "agent_info", "name"), dig(trial, "agent_info", "model_info", "name")),
        rewards=rewards,
        trial_id=trial.get("id"),
    )


FORMAT = Format("Terminal-Bench", _recognises, _records)
