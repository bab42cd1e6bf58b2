"""An Alertmanager that only keeps what it is sent."""

import contextlib
from types import SimpleNamespace

URL = "http://alertmanager.invalid"


class Alertmanager:
    """Stands in for the alert sender's aiohttp session. Give the operator `alertmanagerUrl=URL` to use it."""

    def __init__(self):
        self.status = 200  # Any other answer takes no alert.
        self.alerts = []

    def session(self, **_):
        return contextlib.nullcontext(self)

    def post(self, url, *, json, **_):
        async def text(**_):
            return ""

        self.alerts += json if self.status == 200 else []
        return contextlib.nullcontext(SimpleNamespace(status=self.status, text=text))
