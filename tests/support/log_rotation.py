"""Makes the real kubelet rotate a pod's log while the pod runs, however busy the machine is.

The pod waits for annotations that the test sets, and that the kubelet writes into a volume.
"""

from contextlib import suppress

from tests.support.client import ApiError

_ANNOTATIONS = {"path": "annotations", "fieldRef": {"fieldPath": "metadata.annotations"}}
_TEMPLATE = {
    "spec": {
        "volumes": [{"name": "pod", "downwardAPI": {"items": [_ANNOTATIONS]}}],
        "containers": [{"name": "main", "volumeMounts": [{"name": "pod", "mountPath": "/pod"}]}],
    }
}
_AWAIT = 'await() { until grep -q "^$1=" /pod/annotations; do sleep 0.2; done; }'


def work_in_steps(script):
    """The fields of a task whose shell script can wait with `await NAME` until the test calls `allow`."""
    return {"command": ["sh", "-c", f"{_AWAIT}\n{script}"], "podTemplate": _TEMPLATE}


def allow(api, pod, step):
    api.patch("Pod", pod, {"metadata": {"annotations": {step: "now"}}})


def rotating_work(just_before=":", afterwards=":"):
    """The fields of a task that prints `first`, and fills its log beyond the kubelet's 10 MiB.

    The shell command `just_before` runs about 75 lines before the end of the filling, while the log is still too small
    to rotate. `afterwards` runs after the rotation.
    """
    script = f"""
        fill() {{ head -c "$1" /dev/zero | tr '\\0' x | fold -w 8000; echo; }}
        echo first
        await fill
        # The operator reads the first line two seconds after the start, and nothing shows when it has.
        sleep 7
        fill 10000000
        {just_before}
        fill 600000
        await finish
        {afterwards}
    """
    return work_in_steps(script)


def rotate_and_finish(api, run_name):
    """Lets the run's pod of `rotating_work` fill its log, and lets it end once the log has been rotated."""
    api.wait_for_state(run_name, "RUNNING")
    pod = api.wait_for_pod(run=run_name)

    def log_starts_with(*starts):
        with suppress(ApiError):  # The file is missing for a moment during the rotation.
            return api.send("GET", api.path("Pod", pod, "log"), limitBytes=1).data in starts

    api.wait(lambda: log_starts_with(b"f"), "the first line")
    allow(api, pod, "fill")
    api.wait(lambda: log_starts_with(b"", b"x", b"\n"), "the rotation")
    allow(api, pod, "finish")
