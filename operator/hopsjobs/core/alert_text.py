"""The words of an alert or email.

The cause quotes a task's output, which anyone may have written. It is kept out of the title, and is made safe for the
kind of service that shows it.
"""

import re
from dataclasses import dataclass

from hopsjobs.api.status import Notice
from hopsjobs.core.terminal_text import plain_text

_ZERO_WIDTH_SPACE = "\u200b"
_DIRECTION_MARKS = re.compile(r"[\u202a-\u202e\u2066-\u2069]")
# Slack, Discord, Teams and Google Chat write mentions and labelled links in angle brackets, and some read them even
# in plain text. Other brackets, such as a traceback's <module>, are left alone.
_CHAT_TAG = re.compile(r"<(?=\s*[!@#]|/?at\b|users/|[a-z][a-z0-9+.-]*:|[^<>]*\|)", re.IGNORECASE)
_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=\S)|@(?=everyone|here)")
_FENCE = "```"


@dataclass(frozen=True)
class Subject:
    """The run or Schedule that a notice is about."""

    namespace: str
    kind: str
    name: str
    uid: str
    job: str


def title_of(subject: Subject, notice: Notice) -> str:
    """One line, made of validated names only."""
    task = f", task {notice.task}" if notice.task else ""
    count = f" ({notice.folded.count} events)" if notice.folded else ""
    return f"{subject.namespace}/{subject.name} (Job {subject.job}{task}): {notice.status.replace('_', ' ')}{count}"


def page_of(subject: Subject, dashboard_url: str) -> str:
    """The address of the run's page, or for a Schedule that of its Job. It is empty without a dashboard."""
    path = f"jobs/{subject.job}" if subject.kind == "Schedule" else f"runs/{subject.name}"
    return f"{dashboard_url.rstrip('/')}/namespaces/{subject.namespace}/{path}" if dashboard_url else ""


def heading_of(subject: Subject, notice: Notice, dashboard_url: str) -> str:
    """The lines above the cause: the Job, the interval, and where to look."""
    resource = "hsched" if subject.kind == "Schedule" else "hrun"
    command = f"kubectl describe {resource} {subject.name} --namespace {subject.namespace}"
    lines = {"Job": subject.job, "Interval": notice.interval, "Details": page_of(subject, dashboard_url) or command}
    return "\n".join(f"{label}: {value}" for label, value in lines.items() if value)


def printable(text: str) -> str:
    """The text without terminal codes, control characters, and the marks that reverse the direction of text."""
    return _DIRECTION_MARKS.sub("", plain_text(text))


def without_mentions(text: str) -> str:
    """The text in a form that reads the same, but in which no chat service finds a mention or a labelled link."""
    return _MENTION.sub(f"@{_ZERO_WIDTH_SPACE}", _CHAT_TAG.sub("‹", printable(text)))


def code_block(text: str, limit: int) -> str:
    """The text as a Markdown code block that it cannot close, in at most `limit` characters if that leaves room."""
    inert = without_mentions(text).replace("`", "ˋ")
    return f"{_FENCE}\n{shortened(inert, max(limit - 2 * len(_FENCE) - 2, 20))}\n{_FENCE}"


def shortened(text: str, limit: int) -> str:
    """A long cause loses its middle: the exit code comes first, and the last log line says most."""
    if len(text) <= limit:
        return text
    head = limit // 3
    return f"{text[:head]}…{text[head + 1 - limit :]}"
