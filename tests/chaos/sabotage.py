"""Safeguards that the fault proxy can switch off, to show that the checker notices. The product has no such switch."""

import itertools


def without_finalizers(resource, obj):
    if resource == "pods":
        obj["metadata"].pop("finalizers", None)
    return obj


def new_names_for(sabotaged):
    serial = itertools.count()

    def rewrite(resource, obj):
        if resource == sabotaged and "name" in obj["metadata"]:
            obj["metadata"]["name"] = f"{obj['metadata']['name'][:50]}-{next(serial)}"
        return obj

    return rewrite


# Each makes a function that rewrites what the operator creates.
SABOTAGE = {
    "finalizers": lambda: without_finalizers,
    "pod-names": lambda: new_names_for("pods"),
    "run-names": lambda: new_names_for("ondemandruns"),
}
