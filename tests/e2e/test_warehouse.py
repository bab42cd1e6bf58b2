"""The warehouse example on the real kubelet, judged by what its SQLite tables hold."""

import pytest

from tests.support import warehouse_story as story
from tests.support.api import PATIENCE
from tests.support.cli import hops
from tests.support.cluster import derive_kubeconfig

pytestmark = pytest.mark.slow

TOTALS = [
    "SELECT count(*), sum(euros) FROM hourly",
    "SELECT sum(hours), sum(euros) FROM daily",
    "SELECT sum(hours), sum(euros) FROM monthly",
]


def sql(*statements):
    return hops("run warehouse-sql --follow --", *statements).out.splitlines()


def test_a_broken_hour_and_late_data_flow_through_days_and_months(api, real_operator, cluster, tmp_path, monkeypatch):
    kubeconfig = derive_kubeconfig(cluster.kubeconfig, tmp_path / "kubeconfig", namespace=api.namespace)
    monkeypatch.setenv("KUBECONFIG", str(kubeconfig))
    monkeypatch.setenv("HOPSJOBS_OPERATOR_TIMEOUT", str(PATIENCE))
    api.apply(*story.example(schedules=False))
    sql("INSERT INTO corrections VALUES ('2025-10-26 01:00', NULL)")

    command = story.load_with_one_broken_hour(api)
    counts = "SELECT count(*), sum(day = '2025-10-26') FROM daily", "SELECT count(*), max(month) FROM monthly"
    assert sql(*counts, "DELETE FROM corrections") == ["244 0", "7 2025-09"]

    story.repair(api, command)
    late = "INSERT INTO corrections VALUES ('2025-03-30 12:00', 1100), ('2025-04-01 12:00', 600)"
    odd_days = "SELECT day, hours FROM daily WHERE hours != 24 ORDER BY day"
    assert sql(*TOTALS, odd_days, late) == [*["5880 588000"] * 3, "2025-03-30 23", "2025-10-26 25"]

    story.reload_five_days(api)
    months = "SELECT month, euros FROM monthly WHERE month < '2025-05' ORDER BY month"
    assert sql(*TOTALS, months) == [*["5880 589500"] * 3, "2025-03 75300", "2025-04 72500"]
