"""How quickly a Pool's freed slot is used again, and whether that depends on the length of its queue."""

import itertools
from statistics import median

from benchmarks.scenario import Target, scenario
from tests.support import objects

TASKS_PER_RUN = 25
FEW, HANDOVERS = 100, 7
TIME, CPU = "freed slot to next pod, ms", "operator CPU for each slot, ms"
TARGETS = [Target(TIME, 150), Target(f"with {FEW} waiting: {TIME}", 150)]


@scenario("pool-handover", size=10_000, tiny=150, targets=TARGETS, litters=True)
def pool_handover(trial):
    """From the end of a pod to the creation of the next, in a Pool of one slot with so many tasks waiting."""
    api, node, names = trial.api, trial.node, (f"run-{number}" for number in itertools.count())
    tasks = [objects.task(f"table-{number}") for number in range(TASKS_PER_RUN)]
    api.apply(objects.pool("db", 1), objects.job("export", tasks=tasks, pools=["db"]))
    made = trial.sightings("Pod", events=("ADDED",))
    ended = trial.sightings("Pod", lambda pod: pod["status"].get("phase") == "Succeeded")

    def fill_queue(count):
        missing = count - api.get("Pool", "db")["status"].get("waiting", 0)
        trial.create_all([objects.run(next(names), "export") for _ in range(0, missing + 1, TASKS_PER_RUN)])
        api.wait_for("Pool", "db", lambda pool: pool["status"].get("waiting", 0) >= count, timeout=600)
        trial.settle(3)

    def hand_over():
        count = len(made.times)
        pod = node.start(made.objects[-1])
        trial.settle(0.6)
        node.succeed(pod)
        return 1000 * (made.wait(count + 1) - ended.wait(count))

    def measure():
        meter = trial.meter()
        times = [hand_over() for _ in range(HANDOVERS)]
        return {TIME: median(times), CPU: 1000 * meter.cpu_seconds() / HANDOVERS}

    fill_queue(FEW)
    with_few = {f"with {FEW} waiting: {name}": value for name, value in measure().items()}
    fill_queue(trial.size)
    while True:
        yield measure() | with_few
