"""What GitHub Actions or GitLab CI says of the job that is running."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple


class CiJob(NamedTuple):
    id: str
    """Tells this job from every other, apart from its own later attempts."""
    attempt: int
    fields: Mapping[str, str]
    """The `run`, `commit` and `url` of its rows, as far as they are known."""
    is_pull_request: bool
    side_branch: str | None
    """The branch under test, if that is known not to be the default branch."""


def ci_job() -> CiJob | None:
    """Returns None outside these two services, or if LEDGERPRESS_CI is `off`."""
    env = os.environ
    if env.get("LEDGERPRESS_CI") == "off":
        return None
    if env.get("GITHUB_ACTIONS") == "true" and env.get("GITHUB_RUN_ID"):
        return _in_github(env)
    return _in_gitlab(env) if env.get("GITLAB_CI") == "true" else None


def is_unattended() -> bool:
    """Returns whether this is any kind of CI job. Nearly every service sets `CI`."""
    return ci_job() is not None or os.environ.get("CI", "").lower() in ("true", "1")


def github_event(*keys: str) -> str | None:
    """Returns a text from the event that started the workflow, by its keys."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        value: Any = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
        for key in keys:
            value = value[key]
        return value if isinstance(value, str) else None
    return None


def base_in_actions() -> str | None:
    """Returns a pull request's base, or the commit that the branch was at before a push."""
    if branch := os.environ.get("GITHUB_BASE_REF"):
        return f"refs/remotes/origin/{branch}"
    before = github_event("before") or ""
    # A branch's first push is from a commit of zeros.
    return before if before.strip("0") else None


def _in_github(env: Mapping[str, str]) -> CiJob:
    run, attempt = env["GITHUB_RUN_ID"], env.get("GITHUB_RUN_ATTEMPT", "")
    number = int(attempt) if attempt.isdecimal() else 1
    server, repository = env.get("GITHUB_SERVER_URL", "https://github.com"), env.get("GITHUB_REPOSITORY")
    url = repository and f"{server}/{repository}/actions/runs/{run}" + f"/attempts/{number}" * (number > 1)
    # A workflow that another one started runs on the default branch, whatever that other one tested.
    event = github_event("workflow_run", "event") or env.get("GITHUB_EVENT_NAME", "")
    commit = github_event("workflow_run", "head_sha") or env.get("GITHUB_SHA")
    ref = env.get("GITHUB_REF", "")
    branch = ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None
    branch = github_event("workflow_run", "head_branch") or branch
    return CiJob(
        # The jobs of a matrix share GITHUB_JOB, but each has a runner of its own.
        json.dumps([repository, run, env.get("GITHUB_JOB"), env.get("RUNNER_NAME")]),
        number,
        # Attempts share a run, so that the one that failed stays among the current rows.
        _known(run=run, commit=commit, url=url),
        event.startswith("pull_request") or event == "merge_group" or ref.startswith("refs/pull/"),
        _side_branch(branch, github_event("repository", "default_branch")),
    )


def _in_gitlab(env: Mapping[str, str]) -> CiJob:
    return CiJob(
        json.dumps([env.get("CI_PROJECT_URL"), env.get("CI_PIPELINE_ID"), env.get("CI_JOB_ID")]),
        1,
        _known(run=env.get("CI_PIPELINE_ID"), commit=env.get("CI_COMMIT_SHA"), url=env.get("CI_JOB_URL")),
        bool(env.get("CI_MERGE_REQUEST_IID")) or env.get("CI_PIPELINE_SOURCE", "").endswith("_request_event"),
        _side_branch(env.get("CI_COMMIT_BRANCH"), env.get("CI_DEFAULT_BRANCH")),
    )


def _known(**fields: str | None) -> dict[str, str]:
    return {name: value for name, value in fields.items() if value}


def _side_branch(branch: str | None, default: str | None) -> str | None:
    return branch if default and branch != default else None


def set_outputs(outputs: Mapping[str, str]) -> None:
    """Hands values to the later steps of a job in GitHub Actions."""
    if file := os.environ.get("GITHUB_OUTPUT"):
        with suppress(OSError), Path(file).open("a", encoding="utf-8") as stream:
            stream.writelines(f"{name}={value}\n" for name, value in outputs.items() if "\n" not in value)
