"""The synthetic inputs, made once and kept in the work folder. Making them is never timed."""

import json
import random
import shutil
import subprocess
import sys
from datetime import datetime
from pathlib import Path

REPO = Path(__file__).resolve().parent.parent
BENCHMARKS = REPO / "benchmarks"
WORK = BENCHMARKS / "work"
_ALLURE = "allure@3"


def _made_by(script: str, name: str, *sizes: int) -> Path:
    path = WORK / f"{name}{'-'.join(map(str, sizes))}.jsonl"
    if not path.exists():
        partial = WORK / "partial"
        with partial.open("wb") as file:
            subprocess.run([sys.executable, BENCHMARKS / script, *map(str, sizes)], stdout=file, check=True)
        partial.replace(path)
    return path


def ledger(rows: int, goals: int, tasks: int) -> Path:
    return _made_by("make_ledger.py", "", rows, goals, tasks)


def nightly(runs: int, agents: int, tasks: int) -> Path:
    return _made_by("make_nightly.py", "nightly-", runs, agents, tasks)


def extreme(kind: str, rows: int = 1_000_000) -> Path:
    """A ledger in which every row has its own `goal`, or fails with its own `message`."""
    path, pick = WORK / f"own-{kind}-{rows}.jsonl", random.Random(1)
    if not path.exists():
        with (WORK / "partial").open("w", encoding="utf-8") as file:
            for number in range(rows):
                row = {
                    "ts": 1_790_000_000 + number,
                    "goal": f"goal-{number % 50}",
                    "task": f"t-{number % 500}",
                }
                if kind == "goal":
                    row |= {"goal": f"goal-{number}", "passed": pick.random() < 0.5}
                else:
                    # No digit or hex letter, which masking would remove.
                    words = ("".join(pick.choices("ghijklmnopqrstuvwxyz", k=7)) for _ in range(12))
                    row |= {"passed": False, "why": " ".join(words)}
                print(json.dumps(row), file=file)
        (WORK / "partial").replace(path)
    return path


def allure() -> str:
    tools = WORK / "node_modules" / ".bin"
    if not tools.exists():
        npm = shutil.which("npm") or sys.exit("Comparing with Allure needs Node.js and npm on PATH.")
        subprocess.run([npm, "install", "--silent", "--no-save", "--prefix", WORK, _ALLURE], check=True)
    return shutil.which("allure", path=tools) or sys.exit(f"Allure is not in {tools}. Delete that folder.")


def allure_results(source: Path) -> Path:
    """One result file for each row."""
    folder = WORK / f"allure-{source.stem}"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for number, line in enumerate(source.read_bytes().splitlines()):
        row = json.loads(line)
        start = int(datetime.fromisoformat(row["ts"]).timestamp() * 1000)
        result = {
            "uuid": f"row-{number}",
            "historyId": f"row-{number}",
            "name": row["task"],
            "fullName": f"{row['goal']}/{row['task']}/{number}",
            "status": "passed" if row["passed"] else "failed",
            "statusDetails": {"message": row["why"].partition("\n")[0], "trace": row["why"]},
            "start": start,
            "stop": start,
            "labels": [{"name": "suite", "value": row["goal"]}, {"name": "owner", "value": row["agent"]}],
        }
        (folder / f"row-{number}-result.json").write_text(json.dumps(result), "utf-8")
    return folder


def repository(source: Path, commits: int) -> Path:
    """A project whose ledger grew to `source` in that many commits."""
    folder = WORK / f"git-{source.stem}-{commits}"
    if (folder / "ledgerpress.toml").exists():
        return folder
    shutil.rmtree(folder, ignore_errors=True)
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], check=True)
    lines = source.read_bytes().splitlines(keepends=True)
    with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=folder, stdin=subprocess.PIPE) as git:
        assert git.stdin is not None
        for number in range(1, commits + 1):
            git.stdin.write(b"commit refs/heads/main\ncommitter Bench <bench@example.org> 0 +0000\ndata 0\n")
            files = {
                b"ledgerpress.toml": b'history = "git"\n',
                b"content/ledger.jsonl": b"".join(lines[: len(lines) * number // commits]),
            }
            for name, data in files.items():
                git.stdin.write(b"M 644 inline %s\ndata %d\n%s\n" % (name, len(data), data))
    subprocess.run(["git", "reset", "--quiet", "--hard"], cwd=folder, check=True)
    return folder
