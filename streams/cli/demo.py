"""`melstream demo`."""

import socket
from pathlib import Path

import click

from streams.cli._remote import describe_verdict
from streams.cli._settings import run
from streams.runtime.settings import Settings

VERDICT_SECONDS = 300


@click.command()
@click.option("--port", type=click.IntRange(1, 65535), help="By default the usual one or, if that is taken, any.")
@click.option("--pause", "pause_seconds", type=click.FloatRange(0), default=1.0, help="Seconds between uploads.")
def demo(port: int | None, pause_seconds: float) -> None:
    """Start a monitor in a temporary folder, and stream public-domain tunes and copies of them through it."""
    import tempfile

    # No setting comes from the environment, so the demo can never write to a real deployment.
    with tempfile.TemporaryDirectory(prefix="melstream-demo-") as folder:
        run(_until_interrupted(Settings(data=Path(folder), port=port or _free_port()), pause_seconds))


def _free_port() -> int:
    try:
        probe = socket.create_server((Settings.host, Settings.port))
    except OSError:
        probe = socket.create_server((Settings.host, 0))
    with probe:
        return probe.getsockname()[1]


async def _until_interrupted(settings: Settings, pause_seconds: float) -> None:
    import asyncio
    import signal
    from contextlib import suppress

    showing = asyncio.create_task(_show(settings, pause_seconds))
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, lambda: showing.cancelling() or showing.cancel())
    with suppress(asyncio.CancelledError):
        await showing


async def _show(settings: Settings, pause_seconds: float) -> None:
    import asyncio

    from streams.cli._tour import tour
    from streams.monitor.app import running_monitor
    from streams.web import serve_http

    async with running_monitor(settings) as monitor, serve_http(monitor, settings):
        click.echo(f"Dashboard: {settings.base_url}\nThe very first run compiles the search, for up to a minute.\n")
        while not (await monitor.readiness()).ready:
            await asyncio.sleep(0.1)
        for stop in tour():
            standing = await monitor.wait(await monitor.submit(stop.id, stop.data, stop.metadata), VERDICT_SECONDS)
            click.echo(f"{stop.story:60}{describe_verdict(standing or await monitor.standing(stop.id))}")
            await asyncio.sleep(pause_seconds)
        click.echo(f"\nReview the alerts at {settings.base_url}")
        click.echo(f"Send your own files with: melstream publish --url {settings.base_url} --wait FILE")
        click.echo("Ctrl-C ends the demo and deletes its data.")
        await asyncio.Event().wait()


COMMANDS = [demo]
