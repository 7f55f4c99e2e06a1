"""The baseline: the short script that people write today. It counts, and hashes and classifies nothing."""

import json
import sys
from collections import Counter
from pathlib import Path

verdicts, tasks, first_lines = Counter(), set(), Counter()
with Path(sys.argv[1]).open(encoding="utf-8") as ledger:
    for line in ledger:
        row = json.loads(line)
        verdicts[row["goal"], row["passed"]] += 1
        tasks.add((row["goal"], row["task"]))
        if not row["passed"]:
            first_lines[row["why"].partition("\n")[0]] += 1
print(verdicts.total(), sum(n for (_, passed), n in verdicts.items() if passed), len(tasks), len(first_lines))
