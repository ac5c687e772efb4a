"""What a rule would do to the queue, by the same assessment that would follow it. Nothing is stored or locked."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from streams.actions.enacting import checked_anchors, touched_by
from streams.contract.rules import Authorship, Effect, PublicDomain, Rule
from streams.judging.judge import Judge
from streams.judging.second_looks import SecondLooks, unmatched
from streams.record import dossiers, versions, works
from streams.record.database import Database
from streams.record.transaction import Transaction
from streams.record.versions import Anchor
from streams.replica.replica import Replica
from streams.replica.threads import ComputeThread
from streams.rules.assessment import Assessment, assess
from streams.rules.facts import Dossier, Likeness, Version

UPLOADS_A_READ = 128


class Previewer:
    def __init__(
        self, database: Database, replica: Replica, thread: ComputeThread, judge: Judge, second_looks: SecondLooks
    ) -> None:
        self._database = database
        self._replica = replica
        self._thread = thread
        self._judge = judge
        self._second_looks = second_looks

    async def effect(self, draft: Rule) -> Effect:
        """Raises what saving the rule would raise."""
        anchors, touched = await self._database.read(_reach, draft)
        found = await self._new_matches(draft, anchors)
        uploads = sorted({*touched, *found})
        changes = []
        for start in range(0, len(uploads), UPLOADS_A_READ):
            some = uploads[start : start + UPLOADS_A_READ]
            changes += await self._database.read(_changes, some, draft, anchors, found)
        return Effect(*map(sum, zip((0, 0, 0), *changes, strict=True)))

    async def _new_matches(self, draft: Rule, anchors: Mapping[int, Anchor]) -> dict[int, list[Likeness]]:
        """The matches that the second looks after the rule would record, by the upload's number."""
        if not isinstance(draft.terms, PublicDomain | Authorship):
            return {}
        accuses = isinstance(draft.terms, Authorship)
        pairs = await self._second_looks.resembling(list(anchors), every_upload=True)
        wanted: dict[int, dict[int, bool]] = defaultdict(dict)
        for upload, source in await self._database.read(unmatched, pairs, accuses):
            wanted[upload][source] = accuses
        found, catalogue = {}, self._replica.view.catalogue
        for upload, accusers in wanted.items():
            sources = await self._judge.sources([], 0, [upload, *accusers])
            if upload in sources.by_number:
                melody = sources.by_number[upload][1]
                found[upload] = await self._thread.run(sources.likenesses, catalogue, melody, {}, accusers)
        return found


def _reach(tx: Transaction, draft: Rule) -> tuple[dict[int, Anchor], list[int]]:
    anchors = checked_anchors(tx, draft)
    touched = touched_by(tx, draft.terms, list(versions.load(tx, anchors).values()))
    return anchors, list(works.current_numbers(tx, touched).values())


def _changes(
    tx: Transaction,
    uploads: Sequence[int],
    draft: Rule,
    anchors: Mapping[int, Anchor],
    found: Mapping[int, Sequence[Likeness]],
) -> list[tuple[int, int, int]]:
    """For each upload: the cases settled, the cases opened, and whether it is cleared."""
    stored = {number: each for number, each in dossiers.load(tx, uploads).items() if not each.upload.info.reference}
    matches = {number: _with_found(each, found.get(number, ())) for number, each in stored.items()}
    changes = []
    for number, dossier in dossiers.around(tx, [each.upload for each in stored.values()], matches).items():
        newest = replace(draft, id=tx.state.last_serial + 1)
        before, after = assess(stored[number]), assess(_under(dossier, newest, anchors))
        held, still_held = _holding(before), _holding(after)
        is_cleared = (before.verdict, after.verdict) == ("flagged", "clear")
        changes.append((len(held - still_held), len(still_held - held), int(is_cleared)))
    return changes


def _with_found(dossier: Dossier, found: Sequence[Likeness]) -> list[Likeness]:
    last = max((each.sequence for each in dossier.likenesses), default=0)
    new = (dataclasses.replace(each, sequence=last + 1) for each in found if each.evidence)
    return list({each.source.number: each for each in (*dossier.likenesses, *new)}.values())


def _under(dossier: Dossier, rule: Rule, anchors: Mapping[int, Anchor]) -> Dossier:
    def anchored(version: Version) -> Version:
        return anchor.applied_to(version) if (anchor := anchors.get(version.number)) else version

    likenesses = [dataclasses.replace(each, source=anchored(each.source)) for each in dossier.likenesses]
    return Dossier(anchored(dossier.upload), likenesses, dossier.rulings, [*dossier.rules, rule])


def _holding(assessment: Assessment) -> set[str]:
    return {source_id for source_id, case in assessment.cases.items() if case.status != "dismissed"}
