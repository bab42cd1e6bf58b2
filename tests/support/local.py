"""Manifests for local runs, written to a test's folder."""

from textwrap import dedent

import psutil
import yaml


def job(name="etl", **spec):
    return {
        "apiVersion": "hopsjobs.io/v1alpha1",
        "kind": "Job",
        "metadata": {"name": name},
        "spec": {"image": "any"} | spec,
    }


def schedule(name, **spec):
    return job(name) | {"kind": "Schedule", "spec": {"jobName": name} | spec}


def sh(script, **fields):
    return {"command": ["sh", "-c", script]} | fields


def python(script, function="main", **fields):
    return {"python": {"script": dedent(script), "function": function}} | fields


def write(folder, *manifests):
    path = folder / "manifests.yaml"
    path.write_text(yaml.safe_dump_all(manifests))
    return path


def states(run):
    return {entry.key: entry.state for _, entry in run.tasks() if not entry.probe}


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
