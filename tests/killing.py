"""Kills commands with SIGKILL around their writes, and checks what is left. The data is synthetic.

    python tests/killing.py FOLDER SCENARIO KILLS [--timed]

Each victim is a fork of this process, which spares it the imports. It dies as it is about to change a file,
or with --timed up to 30 ms later, or as soon as the ledger grows. That also reaches the middle of a write.
"""

import json
import os
import random
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

from fake_secrets import TOKEN
from support import row, run, tree, write_ledger

LEDGER = "content/ledger.jsonl"
CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.chmod", "fcntl.flock", "ctypes.dlsym")


def prepare(name, folder, size):
    """Makes the project, and gives the command to kill."""
    old = [row(n % 3 > 0, task=f"t{n}", why="." * size) for n in range(9)]
    write_ledger(folder / LEDGER, old)
    run("snapshot", cwd=folder)
    if name == "build":
        run("build", cwd=folder)
    if name == "import":
        for file in ("a", "b"):
            (folder / f"{file}.json").write_text(json.dumps(old))
        return ["import", "a.json", "b.json"]
    if name == "amend":
        write_ledger(folder / LEDGER, old[1:])
        return ["snapshot", "--amend", "A row was private."]
    write_ledger(folder / LEDGER, [*old, row(False, why=TOKEN if name == "redact" else "new")])
    return [name]


def kill_at(step, command, folder, delay):
    """The number of steps that the command began. It finishes if it has fewer than `step`."""
    reader, writer = os.pipe()
    if not (victim := os.fork()):
        steps = 0

        def watch(event, details):
            nonlocal steps
            if event in CHANGES or (event == "open" and details[2] & (os.O_WRONLY | os.O_RDWR)):
                steps += 1
                os.write(writer, b".")
                if steps == step and delay is None:
                    os.kill(os.getpid(), signal.SIGKILL)

        try:
            sys.addaudithook(watch)
            run(*command, cwd=folder)
            os._exit(0)
        finally:
            os._exit(1)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        begun = len(pipe.read(step))
        if begun == step:
            deadline, size = time.monotonic() + (delay or 0), (folder / LEDGER).stat().st_size
            while time.monotonic() < deadline and (folder / LEDGER).stat().st_size == size:
                pass
            os.kill(victim, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(victim, 0)[1])
    assert code in (0, -signal.SIGKILL)
    return begun, code != 0


def part(files, prefix):
    return {name: data for name, data in files.items() if name.startswith(prefix)}


def check_survivors(name, before, left, after):
    assert part(left, "site/") in (part(before, "site/"), part(after, "site/"))
    for stored in ("content/snapshots/", "content/amendments/"):
        whole = {path: data for path, data in part(left, stored).items() if "/." not in path}
        assert part(before, stored).items() <= whole.items() <= after.items()
    if name == "import":
        assert left[LEDGER].startswith(before[LEDGER])
        assert after[LEDGER].startswith(left[LEDGER])
    else:
        assert left[LEDGER] in (before[LEDGER], after[LEDGER])


def main(root, name, kills, *, is_timed):
    start, folder, pick = root / "start", root / "project", random.Random(name)
    command = prepare(name, start, 200_000 if is_timed and name in ("import", "redact") else 9)
    (root / "temporary").mkdir()
    tempfile.tempdir = str(root / "temporary")

    def reset():
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(start, folder)

    reset()
    run(*command, cwd=folder)
    # A folder left for the garbage collector would add steps to some victims and not to others.
    assert not list((root / "temporary").iterdir())
    before, after = tree(start), tree(folder)
    reset()
    steps = range(1, kill_at(10**6, command, folder, None)[0] + 1)
    # Half of the kills go to the last third of the steps, where results take their places.
    late = pick.sample(steps[len(steps) * 2 // 3 :], min(kills // 2, len(steps) // 3))
    chosen = [
        *late,
        *pick.sample([step for step in steps if step not in late], min(kills, len(steps)) - len(late)),
    ]
    killed = 0
    for step in pick.choices(chosen, k=kills) if is_timed else chosen:
        print(f"{name}: step {step} of {len(steps)}", file=sys.stderr)
        reset()
        killed += kill_at(step, command, folder, 10 ** pick.uniform(-4.5, -1.5) if is_timed else None)[1]
        check_survivors(name, before, tree(folder), after)
        run(*command, cwd=folder)
        assert tree(folder) == after
        assert not list(folder.glob(".*"))
    print(killed)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), is_timed="--timed" in sys.argv)
