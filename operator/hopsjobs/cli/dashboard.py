"""The `ui` command."""

import sys
from argparse import Namespace

from hopsjobs import web
from hopsjobs.api.errors import InvalidInput
from hopsjobs.cli.lookup import project_of


def serve(options: Namespace) -> None:
    if not 0 <= options.port <= 65535:
        raise InvalidInput("--port", "must be from 0 to 65535")
    web.serve(
        project_of(options),
        port=options.port,
        in_cluster=options.in_cluster,
        allowed_hosts=tuple(options.allow_host or ()),
        open_browser=sys.stdout.isatty() and not (options.no_open or options.in_cluster),
    )
