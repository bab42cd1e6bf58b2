"""Two operators that share a Lease, each started again when it ends, as a Deployment's pods would be."""

from tests.support.operator_process import Operator


class Replicas:
    def __init__(self, api, kubeconfig, folder, settings):
        lease = {"name": "hopsjobs", "namespace": api.namespace}
        config = {"namespaces": [api.namespace], "lease": lease} | settings
        self.operators = [Operator(api, kubeconfig, folder / f"operator-{number}", config) for number in (1, 2)]
        self._api = api

    def revive(self):
        for operator in self.operators:
            if not operator.process or operator.process.poll() is not None:
                operator.start(wait=False).may_exit()  # One that has lost the Lease is right to exit.

    def leader(self, other_than=None):
        def find():
            self.revive()
            candidates = (each for each in self.operators if each is not other_than and each.is_ready())
            return next((each for each in candidates if each.is_leader()), None)

        return self._api.wait(find, "a leader", timeout=180)

    def other_than(self, operator):
        return next(each for each in self.operators if each is not operator)

    def wait_until_ready(self, operator):
        """Fails if the replica is stuck, which would go unnoticed for as long as the other one leads."""
        self._api.wait(lambda: self.revive() or operator.is_ready(), "the standby to be ready", timeout=180)

    def kill(self):
        for operator in self.operators:
            if operator.process:
                operator.kill()
