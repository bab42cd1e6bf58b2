"""Waits for a run by watching it. A wait ends when the run is deleted or when no operator is running."""

import os
import time
from collections.abc import Iterator

from hopsjobs.api import names
from hopsjobs.api.base import Manifest
from hopsjobs.api.errors import field_errors
from hopsjobs.api.kinds import PODS, RUNS
from hopsjobs.sdk.client import Client
from hopsjobs.sdk.errors import NotFound, OperatorUnavailable

# Twice the time in which a standby takes over.
_DEFAULT_OPERATOR_TIMEOUT_SECONDS = 30


def run_versions(client: Client, run: Manifest, timeout: float | None = None) -> Iterator[Manifest]:
    """The run as it is now, and after each change. It ends only by raising."""
    name, uid = run["metadata"]["name"], run["metadata"]["uid"]
    with field_errors("HOPSJOBS_OPERATOR_TIMEOUT"):
        operator_timeout = float(os.environ.get("HOPSJOBS_OPERATOR_TIMEOUT") or _DEFAULT_OPERATOR_TIMEOUT_SECONDS)
    started = quiet_since = time.monotonic()
    unrecorded: set[str] = set()
    tick = max(1, int(min(operator_timeout / 3, 10 if timeout is None else timeout / 10)))
    for present in client.follow(RUNS, fields=f"metadata.name={name}", seconds=tick):
        if uid not in present:
            raise NotFound(f"run {name} was deleted")
        now = time.monotonic()
        if present[uid].get("status") != run.get("status"):
            quiet_since = now
        run = present[uid]
        yield run
        if timeout is not None and now - started >= timeout:
            raise TimeoutError(f"run {name} is still {run.get('status', {}).get('state', 'new')} after {timeout:g} s")
        if now - quiet_since >= operator_timeout:
            before, unrecorded = unrecorded, _unrecorded_results(client, uid) if observed(run) else set()
            if not observed(run) or before & unrecorded:
                raise OperatorUnavailable(
                    f"no operator has seen to run {name} for {operator_timeout:g} s; check that the hopsjobs operator "
                    f"is up and watches namespace {client.namespace}, and the run will go on"
                )
            quiet_since = now


def observed(run: Manifest) -> bool:
    """Whether the status describes the current spec."""
    return bool(run.get("status", {}).get("observedGeneration", -1) >= run["metadata"]["generation"])


def _unrecorded_results(client: Client, run_uid: str) -> set[str]:
    """The pods that have ended and that the operator has not released."""
    labels = f"{names.RUN_UID_LABEL}={run_uid},{names.TRACKED_LABEL}=true"
    ended = "status.phase!=Pending,status.phase!=Running,status.phase!=Unknown"
    return {pod["metadata"]["uid"] for pod in client.items(PODS, labels, ended)}
