"""Erases an owner in one commit: their works are withdrawn, and then every name of theirs leaves the record."""

from collections import defaultdict

from msgspec.structs import replace

from streams.actions.ledger import open_ledger
from streams.actions.lifecycle import open_lifecycle
from streams.actions.retention import release
from streams.actions.settling import settle
from streams.contract.catalogue import Erasure
from streams.contract.errors import Conflict, Invalid
from streams.contract.events import alert_event
from streams.contract.records import Alert, Metadata
from streams.record import erased, events, holdings, likenesses, rulebook, schema, scrubbing, versions
from streams.record.holdings import Holdings
from streams.record.text import digest
from streams.record.transaction import Transaction
from streams.rules.changes import Revision, resolution_of
from streams.rules.pseudonyms import Pseudonyms


def preview(tx: Transaction, owner: str) -> Erasure:
    return _summary(tx, _holdings(tx, owner))


def erase_owner(tx: Transaction, owner: str, close_open_cases: bool) -> Erasure:
    """Raises `Conflict` if that would close undecided cases of other owners, unless the caller has agreed to it."""
    tx.flush()
    theirs = _holdings(tx, owner)
    summary = _summary(tx, theirs)
    if summary.open_cases and not close_open_cases:
        raise Conflict(
            f"other owners' uploads have open cases against this owner's works ({summary.open_cases}), and erasing "
            "would release them unreviewed; decide those cases first, or agree to close them"
        )
    copies = {link.upload_id for link in likenesses.links_to(tx, (each.number for each in theirs.versions))}
    _withdraw(tx, theirs)
    # Subscribers hear that the open cases have closed while the alerts still have the ids that they know.
    settle(tx, copies)
    tx.flush()

    names = _pseudonyms(tx, theirs)
    alert_ids = {
        *holdings.alerts_on(tx, {*theirs.ids, *(each.info.id for each in theirs.versions)}),
        *scrubbing.mentioning(tx, schema.alert_bodies.c.id, names.spellings),
    }
    others = {*copies, *scrubbing.mentioning(tx, schema.works.c.id, names.spellings)} - names.ids.keys()
    titles = defaultdict(set)
    for version in theirs.versions:
        titles[version.info.id].add(version.info.title)
    scrubbing.scrub_versions(tx, names, versions.of_works(tx, {each.info.id for each in theirs.versions}))
    moved = scrubbing.scrub_alerts(tx, names, alert_ids)
    scrubbing.scrub_works(tx, names, others)
    scrubbing.scrub_rules(tx, names, titles)
    scrubbing.scrub_events(tx, names, {*names.ids, *alert_ids, *others})
    scrubbing.scrub_queues(tx, names, erased.refusal(tx))
    erased.remember(tx, owner, _announce_moves(tx, moved))
    settle(tx, copies - names.ids.keys())
    tx.state.erasures += 1
    return summary


def _holdings(tx: Transaction, owner: str) -> Holdings:
    if not (owner := Metadata.checked(owner).owner):
        raise Invalid("name the owner to erase")
    return holdings.of_owner(tx, owner)


def _summary(tx: Transaction, theirs: Holdings) -> Erasure:
    return Erasure(len(theirs.ids - theirs.kept), sorted(theirs.kept), holdings.open_cases_against(tx, theirs))


def _withdraw(tx: Transaction, theirs: Holdings) -> None:
    """A public-domain mark would keep music past withdrawal, so the marks go first."""
    marked = [each.number for each in theirs.versions if each.marks]
    rulebook.unmark_versions(tx, marked)
    unmarked = list(versions.load(tx, marked).values())
    versions.store(tx, unmarked)
    release(tx, unmarked)
    with open_lifecycle(tx, theirs.ids) as lifecycle:
        for work in lifecycle.ledger.works.values():
            lifecycle.withdraw(work)


def _pseudonyms(tx: Transaction, theirs: Holdings) -> Pseudonyms:
    def pseudonym() -> str:
        """It owes nothing to the name that it stands for."""
        return f"erased-{digest(f'{tx.state.timeline} {tx.state.next_serial()}')[:12]}"

    ids = {work_id: pseudonym() for work_id in sorted(theirs.ids - theirs.kept)}
    return Pseudonyms(theirs.spellings, pseudonym(), ids, theirs.kept)


def _announce_moves(tx: Transaction, moved: list[tuple[Alert, Alert]]) -> list[Alert]:
    """A confirmed case opens under its new id before it closes under the old, so its upload is held throughout.

    Gives each alert as subscribers last heard of it under its old id.
    """
    active = [(old, new) for old, new in moved if new.active]
    with open_ledger(tx, (new.upload.id for _, new in active)) as ledger:
        for _, new in active:
            ledger.revise_alert(Revision(new, "opened"))
        closed = [_announce_closing(tx, old) for old, _ in active]
        for work in ledger.works.values():
            if work.standing and work.revision and not work.is_pending:
                ledger.announce_again(work)
    return [old for old, new in moved if not new.active] + closed


def _announce_closing(tx: Transaction, alert: Alert) -> Alert:
    state = tx.state
    closed = resolution_of(alert, "source_withdrawn", tx.now).alert
    closed = replace(closed, revision=state.next_revision(alert.revision))
    events.append(tx, "alerts", lambda _: alert_event(closed, "resolved", state.event_source, state.public_url))
    return closed
