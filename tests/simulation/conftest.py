import pytest

from tests.simulation.schedule_driver import driven_schedules


@pytest.fixture
def new_schedule():
    """`new_schedule(cron, created, name=, job=, **spec)` gives a ScheduleDriver on a new cluster."""
    with driven_schedules() as create:
        yield create
