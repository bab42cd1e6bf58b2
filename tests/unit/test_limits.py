"""Each limit that the manual states: input of just that size is taken, and one more is refused by name."""

import tracemalloc
from datetime import UTC, datetime, timedelta

import pytest

from hopsjobs.api.errors import parse_model
from hopsjobs.api.job import JobSpec, Parameter
from hopsjobs.api.run import Range, RunSpec
from hopsjobs.api.schedule import ScheduleSpec
from hopsjobs.api.settings import Settings
from hopsjobs.core.job.compiler import compile_job
from hopsjobs.core.job.graph import compile_graph
from hopsjobs.core.job.parameters import canonical
from hopsjobs.core.payload import split_records
from hopsjobs.core.pods.inputs import in_parts
from hopsjobs.core.run.ranges import expand_ranges
from hopsjobs.core.schedule.backfill import expand_backfill
from hopsjobs.cron import parse_cron

MIB = 2**20
MEMORY_CAP = 64 * MIB


def graph(**spec):
    job = compile_job(parse_model(JobSpec, {"image": "top"} | spec), Settings())
    return compile_graph(job, RunSpec(job_name="j"))


def text(size):
    """So many bytes, in fewer characters."""
    return "é" * (size // 2) + "x" * (size % 2)


def tasks_in_a_chain(count):
    graph(tasks=[{"key": f"t{n}", "dependsOn": [f"t{n - 1}"] if n else []} for n in range(count)])


def instances_of_one_task(count):
    graph(instances=count)


def instances_over_two_tasks(count):
    graph(tasks=[{"key": "a", "instances": 5000}, {"key": "b", "instances": count - 5000}])


def range_children(count):
    expand_ranges([Range(name="n", start=0, end=count)], [Parameter(name="n", type="integer")]).at(count - 1)


def backfill_children(count):
    start = datetime(2010, 1, 1, tzinfo=UTC)
    schedule = ScheduleSpec(job_name="j", cron="@hourly", time_zone="Europe/Berlin")
    expand_backfill(schedule, start, start + timedelta(hours=count)).at(count - 1)


def payload_in_one_record(size):
    split_records(f'[{{"a":"{text(size - 10)}"}}]')


def payload_in_tiny_records(size):
    split_records(f"[{','.join(['{}'] * (size // 3 - 1))}]".ljust(size))


def outputs_of_dependencies(size):
    assert all(len(part.encode()) <= MIB for part in in_parts("x" + text(size - 1)))


def script(size):
    graph(python={"script": "#" + text(size - 1)})


def parameter(size):
    canonical("string", text(size))


def task_key(length):
    graph(tasks=[{"key": "k" * length}])


def task_description(size):
    graph(tasks=[{"key": "a", "description": text(size)}])


def cron_expression(length):
    parse_cron(("1," * 490 + "1 * * * *").ljust(length))


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    ("take", "limit", "refusal"),
    [
        (tasks_in_a_chain, 1000, "spec.tasks: .* at most 1000"),
        (instances_of_one_task, 10_000, "spec.instances: .* 10000"),
        (instances_over_two_tasks, 10_000, "10001 pods, over the limit of 10000"),
        (range_children, 100_000, "limit of 100000"),
        (backfill_children, 100_000, "100001 intervals, over the limit of 100000"),
        (payload_in_one_record, MIB, "limit of 1 MiB"),
        (payload_in_tiny_records, MIB, "limit of 1 MiB"),
        (outputs_of_dependencies, 16 * MIB, "limit of 16 MiB"),
        (script, 1_000_000, "spec.python.script: .* limit of 1000000"),
        (parameter, 100_000, "limit of 100000"),
        (task_key, 100, r"spec.tasks\[0\].key: .* 100"),
        (task_description, 4096, "description: .* limit of 4096"),
        (cron_expression, 1000, "limit of 1000"),
    ],
)
def test_the_limit_is_allowed_and_one_more_is_refused_in_bounded_memory(take, limit, refusal):
    tracemalloc.start()
    try:
        take(limit)
        with pytest.raises(ValueError, match=refusal):
            take(limit + 1)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < MEMORY_CAP
