"""Runs benchmark scenarios on a cluster of their own, and writes NAME.json and NAME.md for each."""

import argparse
import fnmatch
import inspect
import itertools
import json
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from benchmarks import report
from benchmarks.scenario import ALL_SIDES, BARE, DEFAULT, FLOOR, SIDES, all_scenarios
from benchmarks.testbed import Testbed
from benchmarks.trial import Trial


def main():
    scenarios = all_scenarios()
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", default=["*"], help="scenarios, or patterns such as 'burst-*'")
    parser.add_argument("--list", action="store_true", help="name the scenarios and stop")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--sides", nargs="+", choices=ALL_SIDES, default=(*SIDES, FLOOR, BARE), help="default: all but airflow"
    )
    parser.add_argument("--size", type=int, help="instead of each scenario's own size")
    parser.add_argument("--tiny", action="store_true", help="sizes that only show that a scenario works")
    parser.add_argument("--out", type=Path, default=Path("build/benchmarks"))
    options = parser.parse_args()
    if options.rounds < 1 or (options.size is not None and options.size < 1):
        parser.error("--rounds and --size must be at least 1")
    chosen = {}
    for pattern in options.names:
        if not (names := fnmatch.filter(scenarios, pattern)):
            parser.error(f"no scenario matches {pattern!r}; there are: {', '.join(scenarios)}")
        chosen |= {name: scenarios[name] for name in names}
    if options.list:
        print("\n".join(f"{name:16} {each.size:>7,}  {each.description}" for name, each in chosen.items()))
        return 0
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    options.out.mkdir(parents=True, exist_ok=True)
    testbed = Testbed(Path(tempfile.mkdtemp(prefix="logs-", dir=options.out)).resolve())
    try:
        failed = [name for name, each in chosen.items() if not run_and_report(each, testbed, options)]
    finally:
        testbed.close()
    return f"These did not finish: {', '.join(failed)}" if failed else 0


def run_and_report(scenario, testbed, options):
    size = options.size or (scenario.tiny if options.tiny else scenario.size)
    sides = [side for side in scenario.sides if side in options.sides]
    rounds_by_side = {side: [] for side in sides}
    started = time.monotonic()
    try:
        for side, figures in measure(scenario, testbed, sides, size, options.rounds):
            rounds_by_side[side].append(figures)
            shown = {name: round(value, 2) for name, value in figures.items()}
            print(f"[{time.monotonic() - started:4.0f} s] {scenario.name}, {side}: {shown}", file=sys.stderr)
    except Exception:
        traceback.print_exc()
        testbed.close()
        return False
    if scenario.litters and not options.tiny:
        testbed.close()
    if sides:
        result = report.summarize(scenario, size, rounds_by_side) | {"machine": report.machine()}
        table = report.markdown(scenario.name, result)
        (options.out / f"{scenario.name}.json").write_text(json.dumps(result, indent=2) + "\n")
        (options.out / f"{scenario.name}.md").write_text(table)
        print(table, flush=True)
    return True


def measure(scenario, testbed, sides, size, rounds):
    if inspect.isgeneratorfunction(scenario.measure):
        for side in sides:
            with Trial(testbed, side, size, rounds, scenario.node) as trial:
                yield from ((side, figures) for figures in itertools.islice(scenario.measure(trial), rounds))
        return
    # Sides take turns, so that drift falls on both; the default controllers go last, as they need a restart.
    for side in sorted(sides * rounds, key=lambda side: side == DEFAULT):
        with Trial(testbed, side, size, rounds, scenario.node) as trial:
            yield side, scenario.measure(trial)


if __name__ == "__main__":
    sys.exit(main())
