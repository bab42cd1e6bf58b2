"""/healthz, /readyz and /metrics. They are served by the event loop, so one that is stuck fails its liveness probe."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest


@asynccontextmanager
async def serve_probes(port: int, why_not_ready: Callable[[], str | None]) -> AsyncIterator[None]:
    """Serves the three endpoints on all addresses while the context is open."""

    async def health(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def readiness(_: web.Request) -> web.Response:
        problem = why_not_ready()
        return web.Response(status=503, text=f"{problem}\n") if problem else web.Response(text="ok\n")

    async def scrape(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    app = web.Application()
    app.add_routes([web.get("/healthz", health), web.get("/readyz", readiness), web.get("/metrics", scrape)])
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        await web.TCPSite(runner, port=port).start()
        yield
    finally:
        await runner.cleanup()
