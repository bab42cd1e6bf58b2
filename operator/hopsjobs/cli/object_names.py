"""Completes the names of objects from the cluster."""

from collections.abc import Callable
from contextlib import suppress

from typer import Context


def names_of(*plurals: str) -> Callable[[Context], list[str]]:
    """A Typer completion callback for objects of these resources. It offers nothing if they cannot be listed."""

    def complete(ctx: Context) -> list[str]:
        # These imports are slow, and every command loads this module.
        from hopsjobs.api.errors import InvalidInput
        from hopsjobs.api.kinds import Resource
        from hopsjobs.api.names import API_VERSION
        from hopsjobs.sdk.client import METADATA_ONLY, Client
        from hopsjobs.sdk.connection import Connection
        from hopsjobs.sdk.errors import HopsJobsError

        found: list[str] = []
        with suppress(HopsJobsError, InvalidInput):
            connection = Connection.from_kubeconfig(ctx.params.get("kubeconfig"), ctx.params.get("context"))
            for plural in plurals:
                ours = plural != "namespaces"
                client = Client(connection, (ctx.params.get("namespace") or connection.namespace) if ours else None)
                listed = client.items(Resource(API_VERSION if ours else "v1", plural, plural), media=METADATA_ONLY)
                found += (item["metadata"]["name"] for item in listed)
        return found

    return complete
