"""Indexes of which objects belong together, and so which to reconcile when one changes.

Each change costs the same however much is cached.
"""

from dataclasses import replace
from functools import partial
from itertools import chain

from hopsjobs.api.kinds import JOBS, PODS, RUNS, SCHEDULES
from hopsjobs.api.run import Origin
from hopsjobs.controller.index import Index
from hopsjobs.controller.intervals import Intervals
from hopsjobs.controller.kube.caches import Caches
from hopsjobs.controller.kube.work_queue import Key, WorkQueue
from hopsjobs.controller.pool_queues import PoolQueues
from hopsjobs.controller.run.tracker import DeletedRun, Tracker
from hopsjobs.core.job.admission import Admission
from hopsjobs.core.job.cycles import reachable
from hopsjobs.core.job.priority import own_priority, rank_of
from hopsjobs.core.records import JobRecord, RunRecord, ScheduleRecord, next_due
from hopsjobs.core.run.attempts import ChildAttempt, PodAttempt, child_attempt
from hopsjobs.core.run.deleted_runs import has_more_to_deliver
from hopsjobs.core.run.pod_outcomes import PodRecord

JOB_FLUSH_SECONDS = 2.0
SLOTS = "Slots"
"""The kind of queue key under which a Job's free slots are handed out."""


class Relations:
    """Follows the caches, keeps the indexes, and queues the objects that each change concerns."""

    def __init__(self, caches: Caches, queue: WorkQueue) -> None:
        self._caches = caches
        self._queue = queue
        self.active_runs: Index[RunRecord] = Index()
        """By Job, then UID; so is the next."""
        self.ended_runs: Index[RunRecord] = Index()
        self.admission = Admission(partial(rank_of, find_run=caches.runs.get, find_job=caches.job))
        self.schedules: Index[ScheduleRecord] = Index()
        """By Job, then name; so is the next."""
        self.downstream: Index[JobRecord] = Index()
        self.intervals = Intervals(caches, queue, self.schedules)
        self.trackers: Index[Tracker] = Index()
        """By the run's name, then its UID."""
        self.pool_queues = PoolQueues(self.admission, queue, self.trackers.get)
        self.foreign_namespaces: set[str] = set()
        """Those that an operator with another Lease serves. Their objects are cached, and otherwise ignored."""
        self.pending_cleanup: set[str] = set()
        """The UIDs of runs that are active or have an outbox."""
        self.may_have_unread_triggers = False
        """The deleted runs that earlier leaders saved have not been read yet."""

    def follow(self) -> None:
        """Take in all that is cached, and every change from now on."""
        caches = self._caches
        caches.jobs.on_change = self._job_changed
        caches.schedules.on_change = self._schedule_changed
        caches.pools.on_change = self.pool_queues.pool_changed
        caches.runs.on_change = self._run_changed
        caches.pods.on_change = self._pod_changed
        for store in caches:
            for record in store:
                if record.namespace not in self.foreign_namespaces:
                    store.on_change(None, record)
        # Otherwise a free slot would go to the run that happens to be planned first.
        for run in self.active_runs:
            if slots := self.admission.pools_if_used(run.namespace):
                slots.unplanned_runs.add(run.uid)
            tracker = None if run.started else self.trackers.get(run.namespace, run.name, run.uid)
            if tracker and any(isinstance(attempt, PodAttempt) for attempt in tracker.all()):
                self.intervals.resuming.set(run.namespace, run.job, run.uid, run)
        # A first look at thousands of Jobs and Schedules takes seconds, for which no run or due fire should wait.
        soonest_first = sorted(caches.schedules, key=next_due)
        pairs = ((Key(JOBS.kind, s.namespace, s.job), Key(SCHEDULES.kind, s.namespace, s.name)) for s in soonest_first)
        self._queue.put_off(chain(*pairs, (Key(JOBS.kind, job.namespace, job.name) for job in caches.jobs)))

    def tracker(self, namespace: str, run: str, uid: str) -> Tracker:
        """The run's tracker, which is created on first use."""
        tracker = self.trackers.get(namespace, run, uid)
        if tracker is None:
            tracker = Tracker(uid, partial(self.pool_queues.pod_changed, namespace, run, uid))
            self.trackers.set(namespace, run, uid, tracker)
        return tracker

    def keep_deleted_run(self, deleted: DeletedRun) -> None:
        """Remembers a deleted run until all is delivered. Until then, its triggered runs are not pruned."""
        run = deleted.record
        self.tracker(run.namespace, run.name, run.uid).deleted_run = deleted
        self.pending_cleanup.add(run.uid)

    def started_by(self, namespace: str, job: str) -> list[str]:
        """The Jobs that a run of this one can start."""
        record = self._caches.job(namespace, job)
        return [*(record.calls if record else ()), *(other.name for other in self.downstream.of(namespace, job))]

    def runs_that_count(self, namespace: str, job: str) -> list[RunRecord]:
        """The Job's active runs, less those that were set aside because their status cannot be stored."""
        active = self.active_runs.of(namespace, job)
        return [run for run in active if not self.admission.is_set_aside(run) or self.intervals.is_waiting(run)]

    def set_aside(self, run: RunRecord) -> None:
        """Lets other runs and Schedules go on without a run that cannot go on for now."""
        if self.active_runs.get(run.namespace, run.job, run.uid):
            self.admission.set_aside(run)
            self._wake_those_waiting(run)

    def is_awaited(self, run: RunRecord) -> bool:
        """Whether pruning it now could lose its result, or let it be made again."""
        parent = self.trackers.get(run.namespace, run.parent or "", run.source_uid or "")
        return (
            run.uid in self.pending_cleanup
            or run.has_finalizer
            or (self.may_have_unread_triggers and run.origin is Origin.TRIGGER)
            or self.trackers.get(run.namespace, run.name, run.uid) is not None
            or self.intervals.is_needed(run)
            or (parent is not None and run.place is not None and parent.get(run.place.node_id, run.name) is not None)
            or (run.parent is None and run.source_uid in self.pending_cleanup)
        )

    def _job_changed(self, old: JobRecord | None, new: JobRecord | None) -> None:
        job = new or old
        assert job is not None
        if old and new and (old.generation, old.deleted) == (new.generation, new.deleted):
            return
        namespace = job.namespace
        for upstream in old.triggered_by if old else ():
            self.downstream.set(namespace, upstream, job.name, None)
        for upstream in new.triggered_by if new and not new.deleted else ():
            self.downstream.set(namespace, upstream, job.name, new)
        # A cycle through this Job may have formed or opened.
        for name in reachable([job.name, *(old.calls if old else ())], lambda name: self.started_by(namespace, name)):
            self._queue.add(Key(JOBS.kind, namespace, name))
            for schedule in self.schedules.of(namespace, name):
                self._queue.add(Key(SCHEDULES.kind, namespace, schedule.name))
        for run in self.active_runs.of(namespace, job.name):
            self._queue.add(Key(RUNS.kind, namespace, run.name))
            if (old and old.priority) != (new and new.priority):
                self._priority_changed(run)

    def _schedule_changed(self, old: ScheduleRecord | None, new: ScheduleRecord | None) -> None:
        if old:
            self.schedules.set(old.namespace, old.job, old.name, None)
        if new:
            self.schedules.set(new.namespace, new.job, new.name, new)
        if new and not old:
            self.intervals.adopt(new, self.ended_runs.of(new.namespace, new.job))
        self.intervals.schedule_changed(old, new)

    def _run_changed(self, old: RunRecord | None, new: RunRecord | None) -> None:
        if new is None:
            assert old is not None
            new = replace(old, deleted=True, finalizers=())
        run, namespace = new, new.namespace
        active = not (run.ended or run.deleted)
        self.active_runs.set(namespace, run.job, run.uid, run if active else None)
        self.ended_runs.set(namespace, run.job, run.uid, run if run.ended and not run.deleted else None)
        self.admission.observe(run)
        if not active:
            self.pool_queues.withdraw(namespace, run.uid)
        elif old and own_priority(old) != own_priority(run):
            self._priority_changed(run)
        self._note_cleanup(old, run)
        may_lose_finalizer = run.has_finalizer and (run.deleted or run.packed is None)
        if run.body is not None or may_lose_finalizer or self.trackers.of(namespace, run.name):
            self._queue.add(Key(RUNS.kind, namespace, run.name))
        if old is None or not old.ended:
            self._wake_related(old, run, active)

    def _note_cleanup(self, old: RunRecord | None, run: RunRecord) -> None:
        tracker = self.trackers.get(run.namespace, run.name, run.uid)
        if tracker and tracker.deleted_run:
            return
        if run.deleted and old and not old.deleted and (run.has_finalizer or has_more_to_deliver(run)):
            self.keep_deleted_run(DeletedRun(run))
        elif run.body is not None and (run.has_finalizer or not run.deleted):
            self.pending_cleanup.add(run.uid)
        else:
            self.pending_cleanup.discard(run.uid)

    def _wake_related(self, old: RunRecord | None, run: RunRecord, active: bool) -> None:
        namespace = run.namespace
        if old is None or not active:
            self._queue.flush_later(Key(JOBS.kind, namespace, run.job), JOB_FLUSH_SECONDS)
        if old and (not active or _wait_state(old) != _wait_state(run)):
            self._wake_those_waiting(run)
        self.intervals.run_changed(old, run)
        if run.parent and run.source_uid and run.place:
            self.tracker(namespace, run.parent, run.source_uid).put(child_attempt(run))
            self._queue.add(Key(RUNS.kind, namespace, run.parent))
        if not active and (tracker := self.trackers.get(namespace, run.name, run.uid)):
            for child in tracker.all():
                if isinstance(child, ChildAttempt):
                    self._queue.add(Key(RUNS.kind, namespace, child.name))

    def _priority_changed(self, run: RunRecord) -> None:
        """Moves the run and its descendants in the queues for slots. A run's next pass does that for Pools."""

        def children(name: str) -> list[str]:
            attempts = (attempt for tracker in self.trackers.of(run.namespace, name) for attempt in tracker.all())
            return [attempt.name for attempt in attempts if isinstance(attempt, ChildAttempt)]

        for name in reachable([run.name], children):
            if moved := self._caches.runs.get(run.namespace, name):
                self.admission.rank_again(moved)
                self._queue.add(Key(RUNS.kind, run.namespace, name))

    def _pod_changed(self, old: PodRecord | None, new: PodRecord | None) -> None:
        pod = new or old
        assert pod is not None
        if not pod.is_ours:
            self._queue.add(Key(PODS.kind, pod.namespace, pod.name))
            return
        if new:
            self.tracker(pod.namespace, pod.run, pod.run_uid).put(pod.attempt)
            if (run := self._caches.runs.get(pod.namespace, pod.run)) and run.uid == pod.run_uid:
                self.admission.hold(run)
        elif pod.attempt.over:
            # Its result stays with the tracker until it is stored.
            return
        elif tracker := self.trackers.get(pod.namespace, pod.run, pod.run_uid):
            tracker.put(replace(pod.attempt, missing=True))
        self._queue.add(Key(RUNS.kind, pod.namespace, pod.run))

    def _wake_those_waiting(self, run: RunRecord) -> None:
        if self.admission.has_waiting(run.namespace, run.job):
            self._queue.add(Key(SLOTS, run.namespace, run.job))
        # A Schedule's run counts towards no other Schedule's limit.
        own = [run.schedule] if run.origin is Origin.SCHEDULE and run.schedule else []
        for name in own or (schedule.name for schedule in self.schedules.of(run.namespace, run.job)):
            self._queue.add(Key(SCHEDULES.kind, run.namespace, name))


def _wait_state(run: RunRecord) -> tuple[bool, ...]:
    """What others wait for in an active run: that it gives up its slot, or that a backfill has chosen its intervals."""
    return run.suspended, run.is_parent, run.is_parent and run.state is None, run.is_parent and run.started
