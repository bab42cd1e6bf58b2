"""Integration tests that also run in simulation, unchanged: here their fixtures are simulated ones.

Any test that asks only for `api`, `node`, `operator` or `start_operator` can be listed, unless it depends on what the
in-memory API lacks, such as CEL rules, quotas or the validation of pods.
"""

import importlib
from functools import partial
from types import FunctionType, SimpleNamespace

import pytest

SCENARIOS = {
    "test_backfills_and_ranges": [
        "test_a_backfill_runs_what_is_missing_and_closes_the_gap",
        "test_a_two_year_backfill_holds_up_no_live_fire_and_a_cancel_reaches_its_children",
        "test_a_catch_up_and_a_backfill_of_its_backlog_run_no_interval_twice",
        "test_a_failover_in_mid_backfill_runs_the_same_intervals_once_each",
        "test_a_range_stops_at_a_failure_unless_it_keeps_going",
        "test_what_cannot_work_is_refused_before_anything_runs",
        "test_ten_weeks_of_days_make_70_runs_and_never_more_than_four_at_a_time",
    ],
    "test_graphs": [
        "test_a_graph_that_cannot_run_says_why_and_makes_no_pod",
        "test_a_repair_takes_the_inputs_and_outputs_and_redoes_only_what_failed",
        "test_a_repair_of_a_range_redoes_the_failed_children_even_after_they_were_deleted",
        "test_run_job_makes_a_child_with_the_interval_and_hands_its_output_on",
        "test_the_run_timeout_stops_the_work_and_its_failure_handler_still_runs",
        "test_phases_are_barriers_destroy_runs_backwards_and_a_dry_run_makes_no_pod",
        "test_a_large_graph_shares_status_entries_and_can_still_be_repaired",
        "test_a_timeout_and_a_backoff_keep_their_times_across_a_crash",
    ],
    "test_operating": [
        "test_suspend_keeps_what_finished_and_spends_no_retry_even_if_the_program_exits_0",
        "test_a_resume_in_mid_drain_waits_for_every_old_pod",
        "test_a_run_that_is_made_suspended_starts_nothing_and_can_be_resumed_or_cancelled",
        "test_a_restart_waits_for_the_old_pods_and_takes_the_new_image_tier_and_instance_count",
        "test_instances_that_a_restart_removed_come_back_with_the_next",
        "test_a_restart_never_slices_the_payload_anew",
        "test_a_restart_while_suspended_takes_the_new_job_and_stays_suspended",
        "test_a_graph_is_suspended_restarted_with_a_new_task_and_cancelled",
        "test_suspend_on_failure_holds_the_run_until_a_restart_redoes_only_what_failed",
        "test_an_app_restarts_when_its_job_changes_and_keeps_its_service",
        "test_a_range_parent_suspends_restarts_and_cancels_its_children",
        "test_a_restart_of_the_parent_resumes_children_that_a_failure_suspended",
        "test_a_drain_outlives_the_operator",
    ],
    "test_payloads": [
        "test_ten_records_over_three_instances_are_topics_of_four_four_and_two",
        "test_an_empty_slice_is_listed_but_gets_no_pod",
        "test_a_whole_mebibyte_from_a_config_map_is_copied_when_the_run_starts",
        "test_bad_payloads_and_missing_sources_fail_with_the_cause_and_make_no_pod",
        "test_dependants_find_outputs_from_the_message_and_from_the_log",
        "test_a_cut_output_fails_the_run",
        "test_two_long_names_that_differ_at_the_end_stay_apart",
    ],
    "test_runs": [
        "test_a_run_applied_before_its_job_goes_through_every_state_to_finished",
        "test_a_failure_gives_the_exit_code_and_the_last_log_lines_and_leaves_the_job_ready",
        "test_parallelism_caps_the_pods_and_cancel_stops_them_but_keeps_their_logs",
        "test_a_renamed_parameter_which_the_schema_cannot_refuse_does_not_reach_a_started_run",
        "test_a_mistyped_image_shows_at_once_frees_its_slot_and_the_next_run_uses_the_fix",
        "test_waiting_runs_get_a_slot_oldest_first",
        "test_a_drain_is_no_success_and_an_eviction_keeps_its_reason",
        "test_main_decides_when_a_proxy_outlives_it",
        "test_a_retry_after_an_oom_kill_takes_the_next_tier",
        "test_history_prunes_only_what_the_job_owns_and_an_edit_leaves_no_unused_revision",
        "test_deleting_a_job_kills_an_applied_run_and_deleting_a_run_releases_its_pods",
        "test_a_run_that_is_deleted_and_applied_again_is_not_given_the_old_pods_result",
        "test_two_long_names_that_differ_at_the_end_both_work",
        "test_across_a_crash_only_what_is_missing_is_made_and_no_result_is_lost",
        "test_runs_restored_from_a_backup_do_not_run_again",
        "test_a_job_may_not_name_the_operators_service_account",
    ],
    "test_schedules": [
        "test_catch_up_goes_oldest_first_and_coverage_outlives_its_runs_and_the_operator",
        "test_a_repair_closes_the_gap_of_the_run_that_it_repairs",
        "test_a_run_by_hand_holds_the_slot_and_replace_stops_only_the_schedules_own_runs",
        "test_paused_fires_run_on_resume_with_catchup_and_are_a_gap_without",
        "test_a_fire_whose_run_cannot_be_made_is_held_and_says_why",
        "test_a_kill_between_a_runs_creation_and_the_status_makes_only_what_is_missing",
    ],
    "test_snapshots": [
        "test_a_named_snapshot_outlives_its_run_and_its_job_and_starts_another_read_only",
        "test_a_plain_cancel_drops_the_workspace_but_not_before_the_pods_have_ended",
        "test_a_cancel_leaves_the_volume_to_somebody_elses_pod_that_has_it_mounted",
        "test_a_snapshot_that_is_asked_for_after_the_end_is_kept_while_the_workspace_is_there",
        "test_a_name_that_is_taken_loses_neither_snapshot",
        "test_a_run_does_not_start_and_says_why_with",
        "test_a_cancel_that_asks_a_snapshot_of_a_job_with_no_workspace_says_that_none_was_kept",
        "test_a_suspended_run_keeps_its_workspace_and_can_leave_it_as_a_snapshot",
        "test_deleting_the_job_of_a_run_that_asked_for_a_snapshot_still_saves_it",
    ],
    "test_triggers": [
        "test_success_and_failure_each_trigger_their_own_job_with_the_interval_and_the_output",
        "test_no_output_leaves_the_default_payload_and_an_empty_one_is_empty",
        "test_only_real_builds_that_end_after_the_trigger_was_made_count",
        "test_each_end_triggers_once_although_the_operator_is_killed",
        "test_a_cycle_is_named_starts_nothing_and_clears_when_mended",
    ],
}


@pytest.fixture
def api(sim):
    # These tests hold pods that were told to stop, which the operator deletes after a minute.
    sim.stays = partial(sim.stays, seconds=5)
    return sim


@pytest.fixture
def node(sim):
    sim.node.manual()
    return sim.node


@pytest.fixture
def operator(sim):
    def restart():
        sim.kill()
        sim.start()

    return SimpleNamespace(crash=sim.kill, kill=sim.kill, stop=sim.stop, start=sim.start, restart=restart)


@pytest.fixture
def start_operator(sim, operator):
    def start(**settings):
        sim.start(**settings)
        return operator

    return start


def simulated(test):
    """A copy of the test, which is not slow here."""
    copy = FunctionType(test.__code__, test.__globals__, test.__name__)
    copy.pytestmark = [mark for mark in getattr(test, "pytestmark", ()) if mark.name == "parametrize"]
    return copy


for module, names in SCENARIOS.items():
    tests = vars(importlib.import_module(f"tests.integration.{module}"))
    globals().update({name: simulated(tests[name]) for name in names})
