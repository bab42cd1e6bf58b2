"""How quickly a Job runs without a cluster."""

import compileall
import subprocess
import sys
import time
from statistics import median

import hopsjobs
from benchmarks.scenario import Target, scenario
from tests.support.local import job, python, write

PIPELINE = "three Python tasks, from the command's start to its exit, s"
PER_TASK = "for each task of a chain, beyond its subprocess, ms"
REPEATS = 7


def chain(folder, length, work):
    folder.mkdir()
    tasks = [work | {"key": f"t{n}", "dependsOn": [f"t{n - 1}"] if n else []} for n in range(length)]
    return [sys.executable, "-m", "hopsjobs", "run", "etl", "--local", write(folder, job(tasks=tasks))]


def seconds_for(*commands):
    def once():
        started = time.perf_counter()
        for command in commands:
            subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - started

    return median(once() for _ in range(REPEATS))


@scenario("local", size=100, tiny=5, targets=[Target(PIPELINE, at_most=1), Target(PER_TASK, at_most=10)])
def local(trial):
    """`hopsjobs run --local` for a chain of three Python functions, and for a chain of 100 commands."""
    # As pip does when it installs the package.
    compileall.compile_dir(hopsjobs.__path__[0], quiet=1)
    work = {"command": ["true"]}
    one, many = chain(trial.folder / "one", 1, work), chain(trial.folder / "many", trial.size + 1, work)
    subprocesses = seconds_for(*[work["command"]] * trial.size)
    return {
        PIPELINE: seconds_for(chain(trial.folder / "python", 3, python("def main(): return {'rows': 1}"))),
        PER_TASK: 1000 * (seconds_for(many) - seconds_for(one) - subprocesses) / trial.size,
    }
