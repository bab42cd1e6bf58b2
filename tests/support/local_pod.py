"""Runs a built pod's runner as a process of this machine, with a folder in place of its volumes."""

import base64
import json
import os
import subprocess
import sys
from dataclasses import dataclass

from hopsjobs.core.pods.pod import build_pod
from hopsjobs.core.pods.pod_request import PayloadSlice
from hopsjobs.runner import layout, report
from tests.support.pod_orders import pod_order, run_context

# Set it to try the runner under another Python, such as the oldest that it supports.
PYTHON = os.environ.get("HOPSJOBS_TEST_RUNNER_PYTHON", sys.executable)


@dataclass
class Outcome:
    code: int
    log: str
    message: str

    @property
    def output(self):
        """As the operator reads it."""
        assert self.code == 0, self.log
        in_log = self.message.startswith(report.OUTPUT_IN_LOG)
        text = report.marked_output(self.message, self.log) if in_log else self.message
        return json.loads(text) if text else None


class LocalPod:
    def __init__(self, folder, job, run=None, payload=None, first_record=0, env=None, code=None):
        """The payload is JSON text. Variables from Secrets are the caller's to give, in `env`.

        `code` is the text in the ConfigMap of `python.code`.
        """
        sliced = None if payload is None else PayloadSlice("payload", first_record)
        bundle = build_pod(pod_order(run_context(job, run), payload=sliced))
        self.folder, files = folder, folder / "files"
        files.mkdir(parents=True)
        (folder / "scratch").mkdir()
        (files / "payload.json").write_bytes((payload or "").encode())
        (files / layout.CODE).write_text(code or "")
        for config_map in bundle.config_maps:
            for name, text in config_map.get("data", {}).items():
                (files / name).write_bytes(text.encode())
            for name, text in config_map.get("binaryData", {}).items():
                (files / name).write_bytes(base64.b64decode(text))
        main = bundle.pod["spec"]["containers"][0]
        self.command = [PYTHON, *map(self._local, main["command"][1:] + main.get("args", []))]
        self.env = {each["name"]: self._local(each["value"]) for each in main["env"] if "value" in each}
        self.env |= {"PATH": os.environ["PATH"], "HOPS_MESSAGE_FILE": str(folder / "message")}
        self.env |= {"PYTHONDONTWRITEBYTECODE": "1"} | (env or {})
        self.process = None

    def start(self):
        (self.folder / "message").write_text("")
        self.process = subprocess.Popen(self.command, cwd=self.folder, env=self.env, stdout=subprocess.PIPE)
        return self

    def finish(self):
        log = self.process.communicate(timeout=120)[0].decode()
        return Outcome(self.process.returncode, log, (self.folder / "message").read_bytes().decode())

    def run(self):
        return self.start().finish()

    def _local(self, text):
        return text.replace("/hops/", f"{self.folder}/").replace("$$", "$")
