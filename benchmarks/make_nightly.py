"""Write a synthetic ledger like a nightly eval's: every agent tries every task in every run.

Rows have a commit, three measures and two slices. Some agents get worse for good partway through, so that
there are changes to find. Usage: make_nightly.py RUNS AGENTS TASKS > FILE
"""

import json
import random
import sys
from datetime import UTC, datetime, timedelta
from itertools import product

runs, agents, tasks = map(int, sys.argv[1:4])
rng = random.Random(1)
START = datetime(2020, 1, 1, 2, tzinfo=UTC)
LANGUAGES, SYSTEMS = ("python", "rust", "go", "java"), ("linux", "macos", "windows")
skills = [rng.uniform(0.5, 0.95) for _ in range(agents)]
eases = [rng.uniform(0.4, 1.1) for _ in range(tasks)]
worse_from = [rng.randrange(runs // 4, runs) if agent % 4 == 0 else runs for agent in range(agents)]


def failure(task):
    return rng.choice(
        [
            f"exit=1 AssertionError: expected {rng.randrange(99)}, got {rng.randrange(99)}",
            f"exit=1 error[E0308]: mismatched types\n --> src/task_{task}.rs:{rng.randrange(400)}:9",
            f'exit=1 Traceback (most recent call last):\n  File "/work/solution.py", '
            f"line {rng.randrange(400)}, in solve\n    return table[key]\nKeyError: 'item_{task}'",
            "timeout after 600s",
            f"Error code: 429 - rate limit reached, retry in {rng.randrange(60)}s",
        ]
    )


for run in range(runs):
    commit = f"{rng.getrandbits(28):07x}"
    for place, (agent, task) in enumerate(product(range(agents), range(tasks))):
        chance = skills[agent] * eases[task] * (0.6 if run >= worse_from[agent] else 1)
        passed, tokens = rng.random() < chance, rng.randrange(2_000, 40_000)
        time = START + timedelta(days=run, seconds=place * 20_000 // (agents * tasks))
        row = {
            "ts": time.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "run": f"night-{run + 1}",
            "commit": commit,
            "agent": f"model-{agent}",
            "goal": f"goal-{task // 12}",
            "task": f"task-{task}",
            "lang": LANGUAGES[task % 4],
            "os": SYSTEMS[task % 3],
            "passed": passed,
            "why": "" if passed else failure(task),
            "duration": round(tokens / rng.uniform(100, 300), 1),
            "cost": round(tokens * skills[agent] * 1e-5, 5),
            "tokens": tokens,
        }
        print(json.dumps(row))
