"""A log that grows is followed while its pod runs, so that the archive has it across the kubelet's rotations."""

import pytest

from hopsjobs.core.archive import following
from hopsjobs.web.run_logs import LOG_LINES, log_tail, whole_log_lines
from tests.simulation.archive import is_log_request, main_log, start, until_archived, until_pruned
from tests.simulation.kubelet import FOREVER, Script
from tests.simulation.rotating_log import RotatingLog
from tests.support.cli import hops
from tests.support.objects import job


def start_talking(sim, name="r", manifest=None):
    sim.node.auto(FOREVER)
    start(sim, name, manifest)
    sim.wait_for_state(name, "RUNNING")
    return RotatingLog(sim, sim.wait_for_pod(run=name))


@pytest.fixture
def log(sim, folder):
    """A log that is being followed."""
    log = start_talking(sim)
    log.write(1200)
    log.grow(3)
    sim.run_for(3)
    return log


def archived_lines(sim, log):
    log.end()
    until_pruned(sim)
    return hops("logs r").out.splitlines()


def assert_whole(sim, folder, log, state="Complete"):
    lines = archived_lines(sim, log)
    assert main_log(folder)["state"] == state
    assert lines[state != "Complete" :] == log.text.splitlines()


@pytest.mark.parametrize("seconds_after_the_last_rotation", [0, 6])
def test_a_log_is_whole_across_rotations(sim, folder, log, seconds_after_the_last_rotation):
    log.rotate()
    log.grow(12)
    log.rotate()
    sim.run_for(100)
    log.grow(seconds_after_the_last_rotation)
    assert_whole(sim, folder, log)
    assert hops("logs r --tail 1500").out.splitlines() == log.text.splitlines()[-1500:]
    assert sum("follow" in request.query for request in sim.requests) <= 2


def test_the_archived_log_is_read_while_the_ended_pod_still_exists(sim, project):
    log = start_talking(sim, manifest=job("etl"))
    log.write(1100)
    log.grow(6)
    log.rotate()
    log.grow(6)
    log.end()
    until_archived(sim)
    assert sim.pods()
    assert hops("logs r").out.splitlines() == log.text.splitlines()
    client = project.get_execution("r").client
    (attempt,) = project.get_execution("r").attempts()
    assert "".join(whole_log_lines(client, attempt, "main")).splitlines() == log.text.splitlines()
    tail = log_tail(client, attempt, "main")
    assert (tail.text.splitlines(), tail.remark) == (log.text.splitlines()[-LOG_LINES:], "")


def test_a_log_that_begins_to_grow_after_a_quiet_hour_is_whole(sim, folder):
    log = start_talking(sim)
    log.write(1)
    sim.run_for(3600, stride=60)
    assert not log.followers
    log.grow(45)
    log.rotate()
    log.grow(3)
    assert_whole(sim, folder, log)


@pytest.mark.parametrize("fault", ["connection", "leader"])
def test_after_an_interruption_every_line_is_there_once(sim, folder, log, fault):
    log.rotate()
    log.grow(12)
    log.drop_connections() if fault == "connection" else sim.crash()
    log.grow(12)
    log.rotate()
    log.grow(3)
    assert_whole(sim, folder, log)


def test_a_new_leader_completes_the_log_of_a_pod_that_ended_meanwhile(sim, folder, log):
    log.rotate()
    log.write(1)
    sim.run_for(40)
    sim.kill()
    log.grow(6)
    log.end()
    sim.start()
    until_pruned(sim)
    assert main_log(folder)["state"] == "Complete"
    assert hops("logs r").out.splitlines() == log.text.splitlines()


@pytest.mark.parametrize("seconds_afterwards", [0, 6])
def test_a_rotation_while_the_connection_is_down_is_reported(sim, folder, log, seconds_afterwards):
    with sim.refuse(is_log_request, 500, "no route to host"):
        log.drop_connections()
        log.grow(3)
        log.rotate()
    sim.run_for(30)
    log.grow(seconds_afterwards)
    remark, *lines = archived_lines(sim, log)
    assert main_log(folder)["state"] == "MaybeRotated"
    assert "lines may be missing after line 1500" in remark
    assert lines == log.text.splitlines()[:1500] + log.text.splitlines()[1800:]


@pytest.mark.parametrize("seconds_afterwards", [0, 6])
def test_a_file_that_a_slow_follower_skips_is_reported(sim, folder, log, seconds_afterwards):
    log.is_stalled = True
    for _ in range(2):
        log.grow(12)
        log.rotate()
    log.grow(seconds_afterwards)
    log.is_stalled = False
    sim.run_for(3)
    assert "lines may be missing after line 2700" in archived_lines(sim, log)[0]
    assert main_log(folder)["state"] == "MaybeRotated"


@pytest.mark.parametrize("seconds_until_the_rotation", [9, 20])
def test_a_burst_that_is_read_slowly_and_then_rotated_is_complete(sim, folder, log, seconds_until_the_rotation):
    log.seconds_for_a_chunk = 0.5
    log.write(4800)
    sim.run_for(seconds_until_the_rotation)
    log.rotate()
    sim.run_for(20)
    log.grow(3)
    assert_whole(sim, folder, log)


def test_a_follower_that_misses_a_rotation_is_replaced(sim, folder, log):
    log.misses_rotation = True
    log.drop_connections()
    sim.wait(lambda: not log.misses_rotation, "the next follower")
    for _ in range(2):
        log.rotate()
        log.grow(12)
    assert_whole(sim, folder, log, "MaybeRotated")


def test_a_rotation_before_the_following_began_is_reported(sim, folder):
    log = start_talking(sim)
    log.write(1)
    sim.run_for(4)
    log.rotate()
    log.grow(45)
    assert archived_lines(sim, log)[1:] == log.text.splitlines()[1:]
    assert main_log(folder)["state"] == "Rotated"


@pytest.mark.parametrize(("silent_seconds", "state"), [(4, "Complete"), (40, "MaybeRotated")])
def test_a_flood_after_a_silent_start_is_complete_only_if_no_file_fits_before_it(sim, folder, silent_seconds, state):
    log = start_talking(sim)
    sim.run_for(silent_seconds)
    log.write(1100)
    log.grow(45)
    assert_whole(sim, folder, log, state)


def test_a_damaged_progress_file_does_not_keep_a_run_from_being_archived(sim, folder, log):
    log.rotate()
    log.grow(3)
    sim.kill()
    next(folder.glob("**/main.log.progress")).write_text("damaged")
    sim.start()
    assert archived_lines(sim, log)[1:] == log.text.splitlines()[1500:]
    assert main_log(folder)["state"] == "MaybeRotated"


def test_what_was_followed_of_a_deleted_pod_is_kept(sim, folder, log):
    log.rotate()
    log.grow(3)
    with sim.refuse(is_log_request, 404, "not found"):
        remark, *lines = archived_lines(sim, log)
    assert main_log(folder)["state"] == "Gone"
    assert "its end may be missing" in remark
    assert lines == log.text.splitlines()


def test_while_the_store_is_down_the_log_waits_at_the_kubelet(sim, folder, log):
    folder.rename(away := folder.with_name("away"))
    folder.touch()
    log.grow(60)
    assert log.unread > 4000
    folder.unlink()
    away.rename(folder)
    log.grow(15)
    log.rotate()
    log.grow(3)
    assert_whole(sim, folder, log)


def test_a_namespace_that_has_every_slot_gives_up_its_share(sim, folder, monkeypatch):
    monkeypatch.setattr(following, "MOST_FOLLOWED", 4)
    logs = [start_talking(sim, f"r{number}", job(f"etl-{number}")) for number in range(5)]
    for log in logs:
        log.write(1100)
    sim.run_for(20)
    assert sum(log.followers for log in logs) == 4
    others = [start_talking(sim.create_namespace(f"other-{number}")) for number in range(2)]
    for log in others:
        log.write(1100)
    sim.run_for(20)
    assert [sum(log.followers for log in group) for group in (logs, others)] == [2, 2]


def test_a_short_pod_costs_one_look_and_its_copy(sim, folder):
    sim.node.auto(Script(seconds=10, log="line\n", message="[]"))
    start(sim)
    until_pruned(sim)
    assert sum(map(is_log_request, sim.requests)) == 3
    assert [path.name for path in folder.glob("**/logs/**/1/*")] == ["main.log"]
