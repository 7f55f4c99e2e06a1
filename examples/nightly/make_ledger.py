"""Writes this example's ledger. Every model, task and result in it is synthetic.

Six models try 32 tasks, in two languages, on each of twelve nights. Two things go wrong. From the sixth
night, a new Rust toolchain breaks many Rust tasks for every model. From the ninth, one model is locked out.
"""

import json
import math
import random
from collections.abc import Iterator
from pathlib import Path

LEDGER = Path(__file__).parent / "content" / "ledger.jsonl"
SEED = 4
NIGHTS, TOOLCHAIN_NIGHT, OUTAGE_NIGHT = 12, 6, 9
LOCKED_OUT = "cedar-pro"

# Skill in log-odds, dollars for a million tokens, and tokens and seconds for a usual attempt.
MODELS = {
    "alder-large": (2.6, 14.0, 9000, 55),
    "alder-mini": (0.2, 0.6, 6500, 14),
    "birch-2": (2.5, 3.0, 8000, 31),
    "birch-1": (0.5, 5.0, 9500, 42),
    "cedar-pro": (1.9, 8.0, 7000, 36),
    "dogwood-7b": (-1.4, 0.2, 5000, 19),
}
# Each problem's difficulty, in log-odds.
GOALS = {
    "parsing": {"csv-quotes": -1.5, "iso-dates": -0.5, "nested-lists": 0.3, "unicode-escapes": 1.2},
    "algorithms": {"top-k": -2.0, "interval-merge": -0.8, "shortest-path": 0.2, "edit-script": 1.6},
    "refactoring": {"rename-module": -1.0, "split-class": 0.0, "remove-global": 0.8, "break-cycle": 2.0},
    "concurrency": {"worker-pool": 0.0, "rate-limiter": 0.9, "fix-deadlock": 1.8, "lock-free-queue": 3.5},
}
LANGUAGES = {"python": ("py", 0.0), "rust": ("rs", 0.5)}
BROKEN_BY_TOOLCHAIN = ("parsing", "concurrency", "refactoring")


def failure(pick: random.Random, lang: str) -> str:
    expected, got = pick.sample(range(2, 60), 2)
    if pick.random() < 0.12:
        return "timeout after 300s"
    if lang == "python":
        return f"exit=1 AssertionError: expected {expected}, got {got}"
    if pick.random() < 0.4:
        return "exit=101 error[E0502]: cannot borrow `items` as mutable"
    return f"exit=101 assertion `left == right` failed: left: {got}, right: {expected}"


def attempt(pick: random.Random, night: int, model: str, goal: str, lang: str, difficulty: float) -> dict:
    skill, price, usual_tokens, usual_seconds = MODELS[model]
    if model == LOCKED_OUT and night >= OUTAGE_NIGHT:
        return {"passed": False, "why": "exit=1 401 Unauthorized: the API key has expired", "duration": 0.4}
    passed = pick.random() < 1 / (1 + math.exp(difficulty - skill))
    why = "" if passed else failure(pick, lang)
    if lang == "rust" and night >= TOOLCHAIN_NIGHT and goal in BROKEN_BY_TOOLCHAIN and pick.random() < 0.6:
        passed, why = False, "exit=101 error: linker `cc` not found"
    effort = pick.uniform(0.6, 1.4) * (1 + max(0.0, difficulty) / 4)
    tokens = round(usual_tokens * effort)
    seconds = 300 if why.startswith("timeout") else round(usual_seconds * effort, 1)
    return {
        "passed": passed,
        "why": why,
        "duration": seconds,
        "cost": round(tokens * price / 1e6, 5),
        "tokens": tokens,
    }


def rows() -> Iterator[dict]:
    pick = random.Random(SEED)
    for night in range(1, NIGHTS + 1):
        commit = f"{pick.getrandbits(28):07x}"
        cells = (
            (model, goal, problem, lang)
            for model in MODELS
            for goal, problems in GOALS.items()
            for problem in problems
            for lang in LANGUAGES
        )
        for number, (model, goal, problem, lang) in enumerate(cells):
            suffix, handicap = LANGUAGES[lang]
            result = attempt(pick, night, model, goal, lang, GOALS[goal][problem] + handicap)
            yield {
                "ts": f"2026-09-{night:02}T{2 + number // 60:02}:{number % 60:02}:00Z",
                "run": f"night-{night}",
                "commit": commit,
                "agent": model,
                "goal": goal,
                "task": f"{problem}.{suffix}",
                "lang": lang,
                **result,
                **({} if result["passed"] else {"url": f"https://ci.example.org/{night}/{number}"}),
            }


def ledger_bytes() -> bytes:
    return "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows()).encode()


if __name__ == "__main__":
    LEDGER.write_bytes(ledger_bytes())
