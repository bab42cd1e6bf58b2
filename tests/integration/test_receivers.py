"""A real operator process sends to receivers, with no Alertmanager."""

import socket

import pytest

from tests.support.alertmanager import Inbox, MailServer
from tests.support.cluster import REPOSITORY


@pytest.mark.slow
def test_the_example_tells_a_webhook_and_a_mailbox_after_a_crash_and_beside_a_hanging_url(
    api, start_operator, node, tmp_path
):
    folder = tmp_path / "receivers"
    folder.mkdir()
    with Inbox() as inbox, MailServer() as mail, socket.create_server(("127.0.0.1", 0)) as hanging:
        webhook = inbox.url.replace("http://", "json://") + "/s3cret"
        (folder / "data-team").write_text(f"json://127.0.0.1:{hanging.getsockname()[1]}/s3cret?rto=600\n{webhook}")
        (folder / "smtp").write_text(f"mailto://{mail.address}?from=jobs@example.com")
        inbox.answer = lambda _: 503
        operator = start_operator(receiversPath=str(folder))
        api.apply(REPOSITORY / "examples/alerts.yaml")
        node.fail(api.wait_for_pod(), 3, log="the orders table is locked\n")
        api.wait(lambda: inbox.turned_away and mail.emails, "a refused call and an email")
        operator.crash()
        inbox.answer = lambda _: 200
        operator.start()
        api.wait(lambda: inbox.posts, "the call")
        assert "the orders table is locked" in inbox.posts[0][1]["message"]
        assert mail.emails[0].recipients == ["data@example.com"]

        # The hanging URL is taken out, as by an edit of the Secret.
        (folder / "data-team").write_text(webhook)
        api.wait_for("OnDemandRun", "nightly-load-once", lambda found: "notices" not in found["status"])
        assert len(inbox.posts) == 1
        assert "s3cret" not in operator.log()
