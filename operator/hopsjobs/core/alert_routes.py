"""Where an alert or email goes: to a receiver directly, to Alertmanager, or nowhere."""

from dataclasses import dataclass
from enum import Enum, auto

from hopsjobs.api.job import JobSpec
from hopsjobs.api.reasons import Reason
from hopsjobs.api.status import Notice

# The receiver whose URL is the mail server for `emailNotifications`.
SMTP_RECEIVER = "smtp"


class Route(Enum):
    """The way that a notice takes."""

    DIRECT = auto()
    ALERTMANAGER = auto()
    NOWHERE = auto()


@dataclass(frozen=True, slots=True)
class AlertRoutes:
    """What the operator is configured to send to. It holds names only, so it is safe to show."""

    has_alertmanager: bool = False
    receivers: frozenset[str] = frozenset()
    """The names of the files in `receiversPath`."""
    invalid_receivers: frozenset[str] = frozenset()
    """The receivers whose file is empty or has a line that is not a usable URL."""

    def route(self, receiver: str) -> Route:
        """The way to a receiver. One with a file is served directly, even if there is an Alertmanager."""
        if receiver in self.receivers:
            return Route.DIRECT
        return Route.ALERTMANAGER if self.has_alertmanager else Route.NOWHERE


def receiver_of(notice: Notice) -> str:
    """The name by which a notice is routed."""
    return SMTP_RECEIVER if notice.email else notice.receiver


def undeliverable(job: JobSpec, routes: AlertRoutes) -> tuple[Reason, str] | None:
    """The reason and message of the Job's AlertsUndeliverable condition, or None if everything has a way to go."""
    wanted = {alert.receiver: f"alerts to {alert.receiver!r}" for alert in job.alerts}
    emails = (level.email_notifications for level in (job, *(job.tasks or ())))
    if any(to and (to.on_start or to.on_success or to.on_failure) for to in emails):
        wanted[SMTP_RECEIVER] = f"emails (receiver {SMTP_RECEIVER!r})"
    if lost := [what for name, what in wanted.items() if routes.route(name) is Route.NOWHERE]:
        cause = "The operator has no alertmanagerUrl and no receiver of that name"
        return Reason.NO_ALERTMANAGER, f"{cause}, so it does not send {' or '.join(lost)}."
    if held := [what for name, what in wanted.items() if name in routes.invalid_receivers]:
        cause = "A receiver's file is empty or has an invalid URL, and the operator's log says where"
        return Reason.INVALID_RECEIVER, f"{cause}. This holds up {' and '.join(held)}."
    return None
