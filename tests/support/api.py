"""The client that tests hold: it can wait for things, and says what the namespace looked like when a wait fails."""

import contextlib
import time

import yaml

from tests.support.client import ApiError, Client
from tests.support.objects import ENDED, condition, label, name_of, state

PATIENCE = 180  # Seconds. Only a failing test waits this long, although the suites share the machine.


def wait_until(check, what, timeout=PATIENCE, report=str):
    """Returns the first true value of `check()`; fails with `report()` if none comes in time."""
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    pause = 0.03
    while not (value := check()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Waited {timeout} s for {what}.\n{report()}")
        time.sleep(pause)
        pause = min(pause * 1.4, 0.4)
    return value


class Api(Client):
    # Operators and nodes that serve the namespace. Each has `check()`, which raises if it broke, and `report()`.
    actors = ()

    def create_namespace(self, name, labels=None):
        """A client for a new namespace, which takes pods at once."""
        self.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels or {}}})
        api = self.within(name)
        api.actors = []
        api.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}})
        return api

    def delete_namespace(self):
        """Removes the pods, held or not, and leaves the rest to Kubernetes."""
        self.delete("Namespace", self.namespace)
        self.empty_namespace()

    def empty_namespace(self):
        """Removes whatever runs, or could start to. Deleting the namespace would cost the API server a second more."""
        for kind in ("Schedule", "OnDemandRun", "Job", "CronJob", "batch/v1/Job", "Deployment"):
            self.delete(kind, propagationPolicy="Background")
        for run in self.list("OnDemandRun"):
            with contextlib.suppress(ApiError):  # The operator may be quicker.
                self.patch("OnDemandRun", run, {"metadata": {"finalizers": None}})
        while pods := self.list("Pod"):
            self.delete("Pod", gracePeriodSeconds=0)
            for pod in pods:
                if pod["metadata"].get("finalizers"):
                    with contextlib.suppress(ApiError):  # The operator may be quicker.
                        self.patch("Pod", pod, {"metadata": {"finalizers": None}})

    def pods(self, **labels):
        """Pods by task, instance and attempt. Select with `run=`, `job=`, `task=`, `instance=` or `attempt=`."""

        def order(pod):
            return label(pod, "task") or "", int(label(pod, "instance") or 0), int(label(pod, "attempt") or 0)

        return sorted(self.list("Pod", **labels), key=order)

    def runs(self, **labels):
        """Runs by the start of their interval. Select with `job=`, `schedule=` or `parent=`."""
        return sorted(self.list("OnDemandRun", **labels), key=lambda run: run["spec"].get("startTime", ""))

    def wait(self, check, what="a condition", timeout=PATIENCE):
        """Returns the first true value of `check()`."""
        __tracebackhide__ = True

        def checked():
            for actor in self.actors:
                actor.check()
            return check()

        return wait_until(checked, what, timeout, self.report)

    def stays(self, check, what="a condition", seconds=1.5):
        """Fails unless `check()` is true throughout: for showing that something does not happen."""
        __tracebackhide__ = True
        deadline = time.monotonic() + seconds

        def has_lasted():
            assert check(), f"Expected {what} to last.\n{self.report()}"
            return time.monotonic() > deadline

        self.wait(has_lasted, what, seconds + PATIENCE)

    def wait_for(self, kind, name, check=bool, what="as expected", timeout=PATIENCE):
        """Returns the object once it exists and `check(object)` is true. A key that is still missing is a no."""
        __tracebackhide__ = True

        def matching():
            obj = self.get(kind, name)
            with contextlib.suppress(KeyError):
                return obj and check(obj) and obj

        return self.wait(matching, f"{kind} {name_of(name)} to be {what}", timeout)

    def wait_for_state(self, run, *states, timeout=PATIENCE):
        """Returns the run in one of the states, by default any ended one. Fails at once if it ends in another."""
        __tracebackhide__ = True
        wanted = set(states) or ENDED
        what = " or ".join(states) or "ended"
        found = self.wait_for("OnDemandRun", run, lambda obj: state(obj) in wanted | ENDED, what, timeout)
        assert state(found) in wanted, f"Run {name_of(run)} ended {state(found)}, not {what}.\n{self.report()}"
        return found

    def wait_for_condition(self, kind, name, type_, status="True", timeout=PATIENCE):
        """Returns the condition, once the status is that of the object's present generation."""
        __tracebackhide__ = True

        def holds(obj):
            generation = obj["metadata"].get("generation")
            is_current = obj["status"].get("observedGeneration", generation) == generation
            return is_current and (condition(obj, type_) or {})["status"] == status

        return condition(self.wait_for(kind, name, holds, f"{type_}={status}", timeout), type_)

    def wait_for_pods(self, count, timeout=PATIENCE, **labels):
        """Returns the matching pods once there are at least so many."""
        __tracebackhide__ = True
        what = f"{count} pods with {labels}"
        return self.wait(lambda: len(pods := self.pods(**labels)) >= count and pods, what, timeout)

    def wait_for_pod(self, timeout=PATIENCE, **labels):
        """Returns the one pod that matches."""
        __tracebackhide__ = True
        pods = self.wait_for_pods(1, timeout, **labels)
        assert len(pods) == 1, f"{len(pods)} pods have {labels}.\n{self.report()}"
        return pods[0]

    def wait_for_runs(self, count, timeout=PATIENCE, **labels):
        """Returns the matching runs once there are at least so many."""
        __tracebackhide__ = True
        what = f"{count} runs with {labels}"
        return self.wait(lambda: len(runs := self.runs(**labels)) >= count and runs, what, timeout)

    def wait_until_gone(self, kind, name, timeout=PATIENCE):
        __tracebackhide__ = True
        self.wait(lambda: self.get(kind, name) is None, f"{kind} {name_of(name)} to go", timeout)

    def report(self):
        """The namespace's statuses and pods, up to 20 of a kind, and the end of each operator's log."""
        lines = []
        for kind in ("Job", "Schedule", "OnDemandRun"):
            with contextlib.suppress(ApiError):
                for obj in self.list(kind)[:20]:
                    lines.append(f"{kind} {name_of(obj)}: {_flow(obj.get('status'))}")
        for pod in self.pods()[:20]:
            held = {key: value for key, value in pod["metadata"].items() if key in ("finalizers", "deletionTimestamp")}
            states = {each["name"]: each["state"] for each in pod["status"].get("containerStatuses", [])}
            lines.append(f"Pod {name_of(pod)}: {pod['status']['phase']} {_flow(held | states)}")
        return "\n".join([*lines, *filter(None, (actor.report() for actor in self.actors))])


def _flow(value):
    return yaml.safe_dump(value or {}, default_flow_style=True, width=10_000, allow_unicode=True).strip()[:2000]
