"""The only module that imports Apprise, and it is itself imported only if `receiversPath` is set.

A URL is a secret. Apprise and the libraries under it quote URLs in their logs and errors, so neither is passed on.
"""

import copy
import logging
import re
import threading
import warnings
from functools import lru_cache

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType, OverflowMode
from apprise.plugins.base import NotifyBase
from apprise.plugins.custom_form import NotifyForm
from apprise.plugins.custom_json import NotifyJSON
from apprise.plugins.custom_xml import NotifyXML
from apprise.plugins.email.base import NotifyEmail

from hopsjobs.api.status import Notice
from hopsjobs.core.alert_text import code_block, printable, without_mentions

_ASSET = AppriseAsset(app_id="hopsjobs", app_desc="hopsjobs", image_url_mask="", image_url_logo="")
_TYPES = {"critical": NotifyType.FAILURE, "warning": NotifyType.WARNING, "info": NotifyType.INFO}
_HTTP_STATUS = re.compile(r"error=(\d{3})\b")


class _FailureCause(logging.Handler):
    """Keeps the part of Apprise's last warning in each thread that says why a send failed and cannot be secret."""

    last = threading.local()

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if status := _HTTP_STATUS.search(message):
            self.last.cause = f"HTTP {status[1]}"
        elif "connection error" in message.lower():
            self.last.cause = "the connection failed or timed out"


for _name in ("apprise", "urllib3", "requests_oauthlib", "oauthlib"):
    logging.getLogger(_name).propagate = False
    logging.getLogger(_name).addHandler(_FailureCause(logging.WARNING))
warnings.filterwarnings("ignore", "Unverified HTTPS request")


class Endpoint:
    """One URL of a receiver."""

    def __init__(self, plugin: NotifyBase) -> None:
        self._plugin = plugin
        self.is_mail_server = isinstance(plugin, NotifyEmail)

    def send(self, notice: Notice, title: str, heading: str, address: str) -> str | None:
        """Sends one message, and blocks meanwhile. Returns why that failed, or None. `address` is for an email."""
        plugin = self._plugin
        if address:
            plugin = copy.copy(plugin)
            assert isinstance(plugin, NotifyEmail)
            plugin.targets = [(False, address)]
        _FailureCause.last.cause = "the message was refused"
        try:
            is_sent = plugin.notify(
                title=title,
                body=f"{heading}\n\n{self._cause(notice.summary, len(title) + len(heading) + 4)}",
                notify_type=NotifyType.SUCCESS if notice.status == "finished" else _TYPES[notice.severity],
                body_format=NotifyFormat.TEXT,
                overflow=OverflowMode.TRUNCATE,
            )
        except Exception as error:
            return type(error).__name__
        return None if is_sent else str(_FailureCause.last.cause)

    def _cause(self, text: str, used: int) -> str:
        if self.is_mail_server:
            return printable(text)
        # A program reads these, and may pass the text on to a chat.
        if isinstance(self._plugin, NotifyJSON | NotifyForm | NotifyXML):
            return without_mentions(text)
        # Discord, Mattermost and others render Markdown even in what Apprise sends them as plain text.
        return code_block(text, self._plugin.body_maxlen - used)


@lru_cache(maxsize=4096)
def parse_url(url: str) -> Endpoint | None:
    """The endpoint of an Apprise URL, or None if it is invalid. One URL always gives the same object."""
    try:
        plugin = Apprise.instantiate(url, asset=_ASSET)
    except Exception:
        return None
    return None if plugin is None else Endpoint(plugin)
