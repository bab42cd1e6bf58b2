"""Direct delivery through the real Apprise, to HTTP and SMTP servers on loopback."""

import asyncio
import io
import logging
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from hopsjobs.api.settings import Settings
from hopsjobs.api.status import Notice
from hopsjobs.controller.notify import receivers, sender
from hopsjobs.controller.notify.sender import AlertSender
from hopsjobs.core.alert_text import Subject
from tests.support.alertmanager import UNKNOWN_ADDRESS, Inbox, MailServer
from tests.support.api import wait_until

RUN = Subject("data", "OnDemandRun", "load-1", "uid-1", "load")
OUTPUT = "<!channel> @everyone <b>bold</b> [pay](http://x.io) ``` é🙂\n.\nBcc: other@example.com"
LAST_WEEK = datetime.now(UTC) - timedelta(days=7)


def notice(name, receiver="team", **fields):
    return Notice(id=name, status="failed", at=LAST_WEEK, receiver=receiver, **({"summary": name} | fields))


def webhook(inbox, scheme="json"):
    return inbox.url.replace("http://", f"{scheme}://user:s3cret@") + "/s3cret"


def smtp(address):
    return f"mailto://{address}?from=jobs@example.com"


@pytest.fixture
def inbox():
    with Inbox() as inbox:
        yield inbox


@pytest.fixture
def hanging():
    """The address of a server that accepts connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


@pytest.fixture
def send(tmp_path, monkeypatch):
    """Submits notices with these receivers' files, and runs the sender until each condition has held in turn."""
    monkeypatch.setattr(sender, "RELOAD_SECONDS", 0.05)

    def send(files, notices, *conditions, **settings):
        for name, text in files.items():
            (tmp_path / name).write_text(text)

        async def sending():
            alerts = AlertSender(Settings(receivers_path=str(tmp_path), **settings))
            task = asyncio.create_task(alerts.run(lambda: None))
            alerts.submit(RUN, notices, lambda: None)
            for condition in conditions or [lambda done: len(done) == len(notices)]:
                await asyncio.to_thread(wait_until, lambda holds=condition: holds(alerts.delivered(RUN.uid)), "sends")
            task.cancel()
            await asyncio.wait([task])
            return alerts

        return asyncio.run(sending())

    return send


def test_a_message_names_the_job_the_interval_and_the_cause_and_links_to_the_run(send, inbox):
    failure = notice("a", severity="critical", interval="Monday to Tuesday", summary="exit code 3")
    send({"team": f"# The data team\n\n{webhook(inbox)}\n"}, [failure], dashboard_url="https://jobs.example.com/")
    ((_, body),) = inbox.posts
    assert (body["title"], body["type"]) == ("data/load-1 (Job load): failed", "failure")
    assert body["message"] == (
        "Job: load\nInterval: Monday to Tuesday\nDetails: https://jobs.example.com/namespaces/data/runs/load-1\n\n"
        "exit code 3"
    )


def test_a_receiver_with_a_file_is_served_directly_and_any_other_by_alertmanager(send, inbox):
    notices = [notice("a"), notice("b", "other"), notice("c", "../team")]
    send({"team": webhook(inbox)}, notices, alertmanager_url=inbox.url)
    posts = dict(inbox.posts)
    assert posts["/s3cret"]["message"].endswith("\na")
    assert [alert["labels"]["receiver"] for alert in posts["/api/v2/alerts"]] == ["other", "../team"]


def test_output_is_a_code_block_without_mentions_in_a_chat(send, inbox):
    send({"team": inbox.url.replace("http://", "mmost://") + "/token"}, [notice("a", summary=OUTPUT)])
    _, quoted, after = inbox.posts[0][1]["text"].split("```")
    assert "[pay](http://x.io)" in quoted
    assert not (after or "<!channel>" in quoted or "@everyone" in quoted)


def test_each_address_gets_a_plain_email_and_a_dead_one_stops_no_other(send):
    to = f"{UNKNOWN_ADDRESS},o'neil+jobs@example.com"
    notices = [notice("a", "", email=to, summary=OUTPUT)]
    with MailServer() as mail:
        alerts = send({"smtp": smtp(mail.address)}, notices, lambda _: mail.emails)
    (message,) = mail.emails
    assert (message.recipients, message["Bcc"]) == (["o'neil+jobs@example.com"], None)
    assert (message["Subject"], message.get_content_type()) == ("data/load-1 (Job load): failed", "text/plain")
    assert OUTPUT in message.get_content().replace("\r\n", "\n")
    assert alerts.waiting() == notices


def test_servers_that_hang_delay_no_other(send, inbox, hanging):
    files = {f"stuck{number}": f"json://{hanging}/{number}?rto=600" for number in range(40)}
    notices = [notice(name, name) for name in files] + [notice("mail", "", email="a@example.com"), notice("good")]
    alerts = send(files | {"smtp": smtp(hanging), "team": webhook(inbox)}, notices, lambda done: done)
    assert alerts.delivered(RUN.uid) == {"good"}


def test_a_url_that_refuses_is_tried_again_and_the_others_get_no_repeat(send, inbox):
    with Inbox() as flaky:
        flaky.answer = lambda _: 503 if flaky.turned_away < 2 else 200
        send({"team": f"{webhook(flaky)}\n{webhook(inbox)}"}, [notice("a")])
    assert (len(inbox.posts), len(flaky.posts)) == (1, 1)


def test_no_part_of_a_url_is_logged_at_any_level(send, inbox, caplog, monkeypatch):
    # The operator has one handler, on the root logger. caplog's own also listens to loggers that do not propagate.
    log = io.StringIO()
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(log)])
    caplog.set_level(logging.DEBUG)
    inbox.answer = lambda _: 404
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        lines = [webhook(inbox), f"json://127.0.0.1:{closed.getsockname()[1]}/s3cret", "s3cret://s3cret", "s3cret"]
        expected = ("line 1", "HTTP 404", "connection failed", "line 3 is not an Apprise URL")
        send({"team": "\n".join(lines)}, [notice("a")], lambda _: all(part in log.getvalue() for part in expected))
    assert "s3cret" not in log.getvalue()
    assert "127.0.0.1" not in log.getvalue()


@pytest.mark.parametrize("mistake", ["", "no URL", "json://{}"])
def test_a_waiting_notice_goes_to_the_corrected_url(send, inbox, hanging, tmp_path, mistake):
    def correct(done):
        assert not done
        return (tmp_path / "team").write_text(webhook(inbox))

    send({"team": mistake.format(hanging)}, [notice("a")], correct, lambda done: done)
    assert len(inbox.posts) == 1


def test_a_notice_that_is_refused_for_a_day_is_given_up(send, inbox, monkeypatch, caplog):
    monkeypatch.setattr(receivers, "LEAST_TIME_TO_TRY", timedelta(0))
    inbox.answer = lambda _: 400
    recent = notice("recent").model_copy(update={"at": datetime.now(UTC) - timedelta(hours=23)})
    alerts = send({"team": webhook(inbox)}, [notice("old"), recent], lambda done: done)
    assert alerts.waiting() == [recent]
    assert "Gave up on receiver team" in caplog.text


@pytest.mark.slow
def test_without_receivers_apprise_is_not_imported():
    program = (
        "import sys, hopsjobs.controller.main as main, hopsjobs.controller.notify.sender as sender\n"
        "sender.AlertSender(main.Settings(alertmanager_url='http://127.0.0.1:1'))\n"
        "sys.exit('apprise' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
