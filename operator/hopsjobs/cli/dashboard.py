"""The `ui` command."""

import sys

from hopsjobs import web
from hopsjobs.cli.lookup import project_of
from hopsjobs.cli.options import DashboardOptions


def serve(options: DashboardOptions) -> None:
    """Serve the dashboard until the process is stopped."""
    web.serve(
        project_of(options),
        port=options.port,
        in_cluster=options.in_cluster,
        allowed_hosts=tuple(options.allow_host or ()),
        open_browser=sys.stdout.isatty() and not (options.no_open or options.in_cluster),
    )
