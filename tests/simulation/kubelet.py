"""The scripted node of the integration tests, on the virtual clock."""

from dataclasses import dataclass
from types import SimpleNamespace

from tests.support import pod_status
from tests.support.node import ScriptedNode

NODE_NAME = "simulated"


@dataclass(frozen=True)
class Script:
    """What a pod does. With `seconds=None` it runs until it is stopped, or until the test ends it."""

    seconds: float | None = 1
    exit_code: int = 0
    message: str = ""
    log: str = ""
    reason: str | None = None


FOREVER = Script(seconds=None)


class Kubelet(ScriptedNode):
    """Runs each new pod by a rule; by default it succeeds after a second. It has all the verbs of ScriptedNode."""

    def __init__(self, api, server, loop):
        super().__init__(api, SimpleNamespace(name=NODE_NAME, logs=server.logs))
        self.fits = lambda pod: True  # A pod that does not fit when it is made is never bound to the node.
        self.stop_seconds = 0  # From SIGTERM to the exit.
        self._loop, self._pods = loop, server.objects["pods"]
        self._workers = SimpleNamespace(submit=lambda *call: loop.call_later(0.01, *call))
        self.auto(Script())
        server.admission.append(self._bind)
        server.watch("pods", lambda event, pod: self._rule and self._notice(event, pod))

    def auto(self, rule=None, *, sigterm_exit_code=143):
        """Sets what untouched pods do: a Script, or a function of the pod that returns a Script or calls a verb."""

        def play(pod):
            script = rule(pod) if callable(rule) else rule or Script()
            if isinstance(script, Script) and (pod := self.start(pod, log=script.log)) and script.seconds is not None:
                ending = {"message": script.message, "reason": script.reason}
                self.after(script.seconds, self._exit_unless_stopping, pod, script.exit_code, **ending)

        self._rule, self._sigterm_exit_code = play, sigterm_exit_code
        for pod in list(self._pods.values()):
            self._notice("ADDED", pod)

    def manual(self):
        """From now on only the test's verbs change a pod: one that is told to stop waits for `terminate`."""
        self._rule = None

    def fail_to_start(self, pod):
        """The runtime cannot start the container, as when its command does not exist."""
        return self.exit(pod, 128, reason="StartError")

    def reject(self, pod):
        """The kubelet does not admit the pod, so that no container ever starts."""
        return self._write(pod, lambda _: {"phase": "Failed", "reason": "OutOfcpu", "message": "Pod was rejected"})

    def time_out(self, pod):
        """As when the pod's own `activeDeadlineSeconds` has passed."""
        return self._write(pod, lambda pod: pod_status.past_deadline(pod, 143))

    def after(self, seconds, verb, *args, **kwargs):
        self._loop.call_later(seconds, lambda: self.guarded(verb, *args, **kwargs))

    def _exit_unless_stopping(self, pod, exit_code, **details):
        if (pod := self._read(pod)) and "deletionTimestamp" not in pod["metadata"]:
            self.exit(pod, exit_code, **details)

    def _stop(self, pod, exit_code):
        if self._rule and self.stop_seconds:
            return self.after(self.stop_seconds, super()._stop, pod, exit_code)
        return super()._stop(pod, exit_code)

    def _bind(self, plural, obj):
        if plural == "pods" and self.fits(obj):
            return obj | {"spec": {"nodeName": NODE_NAME} | obj["spec"]}
        return obj
