"""`melstream alerts` and `melstream webhooks`."""

from typing import TYPE_CHECKING, Any

import click

from streams.cli._remote import Remote, echo_json, plain, remote_options

if TYPE_CHECKING:
    from streams.client import Client
    from streams.contract.events import LinkedAlert
    from streams.contract.wire import WebhookReport

PAGE = 500


@click.command()
@click.option("--follow", "-f", is_flag=True, help="Print each change as it happens, until interrupted.")
@click.option("--after", metavar="POSITION", help="Follow from this position; 0 replays every event.")
@click.option("--status", help="open, confirmed, dismissed or resolved; join several with commas.")
@click.option("--search", "text", help="Words in either work's id, title or owner.")
@click.option("--work", help="The id of either work.")
@click.option("--limit", type=click.IntRange(min=0), default=50, help="List this many of the newest; 0 for all.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@remote_options
def alerts(remote: Remote, follow: bool, after: str | None, limit: int, as_json: bool, **filters: Any) -> None:
    """List the monitor's alerts, or follow them."""
    if not (follow or after):
        remote(lambda client: _list(client, filters, limit, as_json))
    elif any(filters.values()):
        raise click.UsageError("--status, --search and --work filter the list. Following gives every event.")
    else:
        remote(lambda client: _follow(client, after or "", as_json))


async def _list(client: "Client", filters: dict[str, Any], limit: int, as_json: bool) -> None:
    shown: set[str] = set()
    offset, total = 0, 1
    while offset < total and (not limit or len(shown) < limit):
        page = await client.alerts(offset=offset, limit=min(PAGE, limit - len(shown)) if limit else PAGE, **filters)
        offset, total = offset + len(page.alerts), page.total
        # A new alert pushes older ones on to the next page.
        for alert in (alert for alert in page.alerts if alert.id not in shown):
            shown.add(alert.id)
            if as_json:
                echo_json(alert)
            else:
                click.echo(_describe(alert, alert.status))
    if not total:
        click.echo("No alerts.", err=True)
    elif offset < total:
        click.echo(f"The newest {len(shown)} of {total}. List all with --limit 0.", err=True)


async def _follow(client: "Client", after: str, as_json: bool) -> None:
    import msgspec

    from streams.contract.events import ALERT_TYPE_PREFIX

    async for position, event in client.follow(after):
        if as_json:
            echo_json(msgspec.structs.asdict(event) | {"position": position})
        else:
            click.echo(f"{position}  {_describe(event.data, event.type.removeprefix(ALERT_TYPE_PREFIX))}")


def _describe(alert: "LinkedAlert", state: str) -> str:
    pair = f"{alert.upload.id} resembles {alert.source.id}"
    return plain(f"{alert.updated_at:%Y-%m-%d %H:%M:%S}Z  {state:9} {alert.match.score:6.1f}  {pair}  {alert.url}")


@click.group()
def webhooks() -> None:
    """Watch and replay the webhooks set by `serve --webhook`."""


@webhooks.command()
def secret() -> None:
    """Print a new value for MELSTREAM_WEBHOOK_SECRET."""
    import base64
    import secrets

    click.echo(f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}")


@webhooks.command("list")
@remote_options
def list_webhooks(remote: Remote) -> None:
    """Show how far each webhook has got."""
    reports = remote(lambda client: client.webhooks())
    click.echo("\n".join(map(_describe_webhook, reports)) or "No webhooks are set.")


@webhooks.command()
@click.argument("webhook_id")
@click.option("--after", metavar="POSITION", required=True, help="0 for every event. A later position skips events.")
@remote_options
def replay(remote: Remote, webhook_id: str, after: str) -> None:
    """Send a webhook every event after a position."""
    click.echo(_describe_webhook(remote(lambda client: client.replay_webhook(webhook_id, after))))


def _describe_webhook(report: "WebhookReport") -> str:
    progress = report.progress
    state = "caught up" if report.caught_up else "sending"
    if progress.failures:
        state = f"failed {progress.failures} times ({progress.last_failure}), next try {progress.retry_at:%H:%M:%S}Z"
    return f"{report.id}  {report.origin}  at {progress.position}  {state}"


COMMANDS = [alerts, webhooks]
