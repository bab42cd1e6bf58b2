"""The operator as a child process, started the way that a user starts it."""

import os
import signal
import socket
import subprocess
import sys

import urllib3
import yaml
from prometheus_client.parser import text_string_to_metric_families

from tests.support.api import PATIENCE, wait_until


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Operator:
    """`config` is the operator's config file, less the port; it and `env` are read anew at each start."""

    def __init__(self, api, kubeconfig, folder, config, env=None):
        folder.mkdir(parents=True, exist_ok=True)
        self.config = config
        self.env = {"KUBECONFIG": str(kubeconfig)} | (env or {})
        self.log_path = folder / "operator.log"
        self.port = None
        self.process = None
        self._leases = api.within(config["lease"]["namespace"])
        self._config_path = folder / "config.yaml"
        self._should_run = False

    def start(self, wait=True):
        self.port = free_port()
        self._config_path.write_text(yaml.safe_dump(self.config | {"port": self.port}))
        command = [sys.executable, "-m", "hopsjobs", "operator", "--config", self._config_path]
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(command, env=self._environment(), stdout=log, stderr=log)
        self._should_run = True
        if wait:
            self.wait_until_ready()
        return self

    def wait_until_ready(self, timeout=PATIENCE):
        wait_until(lambda: self.check() or self.is_ready(), "the operator to be ready", timeout, self.report)

    def is_ready(self):
        try:
            return self.http("/readyz").status == 200
        except urllib3.exceptions.HTTPError:
            return False

    def is_leader(self):
        try:
            return self.metric("hopsjobs_leader") == 1
        except urllib3.exceptions.HTTPError:
            return False

    def stop(self):
        """SIGTERM. Returns the exit code."""
        self._should_run = False
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        """SIGKILL. The Lease stays held until it expires."""
        self._should_run = False
        self.process.kill()
        self.process.wait()

    def crash(self):
        """SIGKILL, and removes the Lease, so that the next start need not wait for it to expire."""
        self.kill()
        self._leases.delete("Lease", self.config["lease"]["name"])

    def restart(self):
        self.crash()
        self.start()

    def release_pods(self):
        """Runs what `helm uninstall` runs, with this operator's settings. Returns the exit code."""
        command = [sys.executable, "-m", "hopsjobs", "release-pods", "--config", self._config_path]
        with self.log_path.open("ab") as log:
            return subprocess.call(command, env=self._environment(), stdout=log, stderr=log, timeout=PATIENCE)

    def _environment(self):
        # Were the tests themselves to run in a pod, the operator must not find that pod's cluster.
        return {key: value for key, value in os.environ.items() if not key.startswith("KUBERNETES_")} | self.env

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def may_exit(self):
        """From now on, an exit of its own accord fails no wait."""
        self._should_run = False

    def lease_holder(self):
        lease = self._leases.get("Lease", self.config["lease"]["name"])
        return lease and lease["spec"].get("holderIdentity")

    def http(self, path):
        return urllib3.request("GET", f"http://127.0.0.1:{self.port}{path}", retries=False, timeout=10)

    def metric(self, name, **labels):
        """The sum of the samples that have this name and these labels."""
        families = text_string_to_metric_families(self.http("/metrics").data.decode())
        samples = (sample for family in families for sample in family.samples)
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())

    def log(self):
        return self.log_path.read_text(errors="replace")

    def check(self):
        if self._should_run and self.process.poll() is not None:
            raise AssertionError(f"The operator exited with code {self.process.returncode}.\n{self.report()}")

    def report(self):
        return "\n".join([f"The end of {self.log_path}:", *self.log().splitlines()[-40:]])
