"""Reads the secret half of the alert settings: Alertmanager's URL, and the folder of receivers."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from hopsjobs.api.settings import Settings
from hopsjobs.core.alert_routes import SMTP_RECEIVER, AlertRoutes

if TYPE_CHECKING:
    from hopsjobs.controller.notify.apprise_urls import Endpoint


@dataclass(frozen=True)
class Receiver:
    """What one file of the folder holds."""

    endpoints: dict["Endpoint", int]
    """Each usable URL, with its line number, by which the log names it."""
    problem: str
    """What is wrong with the file, if anything."""


@dataclass(frozen=True)
class Destinations:
    """Everything that alerts can be sent to."""

    alertmanager_url: str = field(default="", repr=False)
    receivers: dict[str, Receiver] = field(default_factory=dict)

    def routes(self) -> AlertRoutes:
        """The same without any secret."""
        invalid = frozenset(name for name, receiver in self.receivers.items() if receiver.problem)
        return AlertRoutes(bool(self.alertmanager_url), frozenset(self.receivers), invalid)


def read_destinations(settings: Settings) -> Destinations:
    """Reads the files that the settings name. Raises OSError."""
    url = _read(Path(settings.alertmanager_url_path)) if settings.alertmanager_url_path else settings.alertmanager_url
    files = Path(settings.receivers_path).iterdir() if settings.receivers_path else ()
    # A mounted Secret also has the kubelet's own entries, whose names start with two dots.
    receivers = {file.name: _read_receiver(file) for file in files if not file.name.startswith(".") and file.is_file()}
    return Destinations(url.strip(), receivers)


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="replace")


def _read_receiver(file: Path) -> Receiver:
    # Apprise and its plugins cost time and memory, which an operator without receivers is spared.
    from hopsjobs.controller.notify.apprise_urls import parse_url

    endpoints: dict[Endpoint, int] = {}
    problems = []
    for number, line in enumerate(map(str.strip, _read(file).splitlines()), start=1):
        if not line or line.startswith("#"):
            continue
        if (endpoint := parse_url(line)) is None:
            problems.append(f"line {number} is not an Apprise URL")
        elif file.name == SMTP_RECEIVER and (endpoints or not endpoint.is_mail_server):
            problems.append(f"line {number}: this file takes one mailto:// or mailtos:// URL")
        else:
            endpoints[endpoint] = number
    return Receiver(endpoints, "; ".join(problems) or ("" if endpoints else "it has no URL"))
