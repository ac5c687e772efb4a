"""`melstream rules`: list, make and undo the standing rules of a running monitor."""

import functools
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

import click

from streams.cli._remote import Remote, echo_json, plain, remote_options

if TYPE_CHECKING:
    from streams.client import Client
    from streams.contract.rules import Rule

KINDS = ("owner_group", "licence", "public_domain", "authorship", "dispute", "block", "hold")
PAGE = 500


@click.group()
def rules() -> None:
    """List, make and undo rules: owner groups, licences, the public domain and disputes."""


@rules.command("list")
@click.option("--kind", type=click.Choice(KINDS))
@click.option("--search", "text", help="Words in the rule's terms, note or author.")
@click.option("--work", help="The id of a work that the rule concerns.")
@click.option("--ended", is_flag=True, help="List the rules that were undone or have expired.")
@click.option("--json", "as_json", is_flag=True, help="One JSON object a line.")
@remote_options
def list_rules(remote: Remote, as_json: bool, **filters: Any) -> None:
    """List the rules in force, newest first."""

    async def read(client: "Client") -> list["Rule"]:
        found: list[Rule] = []
        while page := (await client.rules(offset=len(found), limit=PAGE, **filters)).rules:
            found += page
        return found

    for rule in (found := remote(read)):
        if as_json:
            echo_json(rule)
        else:
            click.echo(_describe(rule))
    if not found:
        click.echo("No rules.", err=True)


@rules.command()
@click.argument("rule_id", type=click.IntRange(0))
@remote_options
def undo(remote: Remote, rule_id: int) -> None:
    """End a rule. The cases that it settled come back."""
    click.echo(_describe(remote(lambda client: client.end_rule(rule_id))))


def _makes(kind: str) -> Callable[[Callable[..., None]], click.Command]:
    """Turn a declaration, whose parameters are named as the terms of this kind of rule, into a command."""

    def decorate(declaration: Callable[..., None]) -> click.Command:
        @click.option("--note", default="", help="Why the rule is made.")
        @click.option("--expires", type=click.DateTime(), help="When the rule ends by itself, in UTC.")
        @click.option("--dry-run", is_flag=True, help="Say what the rule would do, and save nothing.")
        @remote_options
        @functools.wraps(declaration)
        def make(remote: Remote, note: str, expires: datetime | None, dry_run: bool, **fields: Any) -> None:
            import msgspec

            from streams.contract.rules import AnyTerms

            given = {name: value for name, value in fields.items() if value is not None}
            terms = msgspec.convert({"kind": kind, **given}, AnyTerms)
            if dry_run:
                effect = remote(lambda client: client.preview_rule(terms))
                click.echo(f"Cases that it would settle: {effect.cases_settled}")
                click.echo(f"Cases that it would open: {effect.cases_opened}")
                click.echo(f"Uploads that it would clear: {effect.uploads_cleared}")
            else:
                expires_at = expires and expires.replace(tzinfo=UTC)
                click.echo(_describe(remote(lambda client: client.make_rule(terms, note, expires_at))))

        return rules.command(kind.replace("_", "-"))(make)

    return decorate


@_makes("owner_group")
@click.argument("owners", nargs=-1, required=True)
@click.option("--name", help="What to call the group.")
def _owner_group() -> None:
    """Count these owners as one, as a label and its artists."""


@_makes("licence")
@click.option("--work", help="The id of the work whose music is licensed.")
@click.option("--owner", help="License the music of all of this owner's works.")
@click.option("--to-work", help="The id of the one work that may use it.")
@click.option("--to-owner", help="The owner who may use it.")
@click.option("--to-anyone", is_flag=True, help="Anyone may use it, as with a royalty-free loop.")
def _licence() -> None:
    """Let a work, an owner or anyone use some music."""


@_makes("public_domain")
@click.argument("works", nargs=-1, required=True)
@click.option("--shared-tune", is_flag=True, help="Free only the tune that the works share. Name its earliest first.")
@click.option("--start-beats", type=float, help="With --end-beats, free only this stretch of one work.")
@click.option("--end-beats", type=float)
def _public_domain() -> None:
    """Free the music of these works, for every version of it."""


@_makes("authorship")
@click.argument("work")
@click.argument("copy")
def _authorship() -> None:
    """The source is the copy: clear WORK, and flag COPY, which arrived first."""


@_makes("dispute")
@click.argument("work")
@click.argument("statement")
def _dispute() -> None:
    """Record that the uploader contests the alerts on WORK, which stays held."""


@_makes("block")
@click.argument("work")
def _block() -> None:
    """Keep a confirmed copy's music after its withdrawal, to flag it if it comes back."""


@_makes("hold")
@click.argument("alert")
def _hold() -> None:
    """Keep both works of a confirmed case as evidence, even after their withdrawal."""


def _describe(rule: "Rule") -> str:
    from msgspec.structs import asdict

    stated = {name: value for name, value in asdict(rule.terms).items() if value or type(value) is float}
    terms = "; ".join(f"{name}: {', '.join(it) if isinstance(it, tuple) else it}" for name, it in stated.items())
    parts = [f"{rule.id}  {rule.kind}  {terms}", f"made {rule.made_at:%Y-%m-%d} by {rule.author or 'nobody named'}"]
    if rule.ended_at:
        parts.append(f"ended {rule.ended_at:%Y-%m-%d} by {rule.ended_by or 'its expiry'}")
    elif rule.expires_at:
        parts.append(f"expires {rule.expires_at.astimezone(UTC):%Y-%m-%d %H:%M}Z")
    return plain("  ".join([*parts, rule.note]).rstrip())


COMMANDS = [rules]
