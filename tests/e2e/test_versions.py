"""The version of a run, with the digest that a real kubelet reports."""

import re

import pytest

from tests.support.cli import hops
from tests.support.objects import job, run


@pytest.mark.slow
def test_describe_shows_the_digest_and_diff_the_edit(api, real_operator, kubeconfig, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    api.apply(job("j") | {"spec": {"python": {"script": "print(1)\n"}}}, run("r", "j"))
    status = api.wait_for_state("r", "FINISHED")["status"]
    (pod,) = api.pods(run="r")
    (digest,) = re.findall(r"sha256:[0-9a-f]{64}", pod["status"]["containerStatuses"][0]["imageID"])
    assert status["images"] == [f"{pod['spec']['containers'][0]['image']}@{digest}"]
    shown = hops("describe r").out
    assert re.search(rf"Revision: +{status['revision']}\nCode: +[0-9a-f]{{16}}\nImage: +\S+@{digest}\n", shown)

    api.patch("Job", "j", {"spec": {"python": {"script": "print(2)\n"}}})
    assert hops("diff r").out == "--- run/r: python\n+++ job/j: python\n@@ -1 +1 @@\n-print(1)\n+print(2)\n"
