"""A confirmed match passes to the upload's next version, because its source may be gone before that is searched."""

import dataclasses

import numpy as np
from msgspec.structs import replace

from melstream.matching.results import Passage
from streams.rules.anchoring import moved_span
from streams.rules.facts import Dossier, Likeness
from streams.rules.notes import NoteRow, is_among, starts_within
from streams.rules.rulings import cover_of


def inherited_matches(old: Dossier, survival: Likeness, row: NoteRow) -> list[Likeness]:
    """The old version's confirmed matches in the notes of the new version, `row`, if enough of the music is left.

    `survival` is the old version's match with the new one, so its partners say where each old note has gone.
    """
    covers = ((each, cover_of(old.upload, each, old.rulings)) for each in old.likenesses if each.evidence)
    confirmed = [each for each, cover in covers if cover and cover.decision == "confirmed"]
    return [moved for each in confirmed if (moved := _moved(each, survival, row))]


def _moved(likeness: Likeness, survival: Likeness, row: NoteRow) -> Likeness | None:
    evidence, kept, successors = likeness.evidence, survival.evidence, survival.partners
    assert evidence is not None
    if kept is None or successors is None:
        return None
    survives = is_among(evidence.shared, kept.shared)
    counted = survives[evidence.pairs]
    if not evidence.is_strong(counted):
        return None
    renamed = successors.take(kept.shared.searchsorted(evidence.shared), mode="clip")
    shared, firsts = np.unique(renamed[survives], return_index=True)
    notes = renamed[evidence.pairs[counted]]
    sizes = np.bincount(evidence.passage_of_pair[counted], minlength=len(evidence.passage_sizes))
    score = evidence.score_of(counted)
    moved = replace(
        evidence,
        score=score,
        passage_sizes=tuple(sizes.tolist()),
        packed_shared=shared.astype("<u4").tobytes(),
        packed_pairs=shared.searchsorted(notes).astype("<u4").tobytes(),
        packed_bits=evidence.bits[counted].astype("<f2").tobytes(),
        is_inherited=True,
    )

    passages: list[Passage] = []
    for each in likeness.match.passages:
        inside = starts_within(evidence.notes[counted], [(each.query.start_beats, each.query.end_beats)])
        if inside.any():
            passages.append(replace(each, query=moved_span(each.query, row, np.unique(notes[inside]))))
    is_reworked = likeness.is_resave and not survival.is_resave
    kind = "version" if is_reworked else likeness.match.kind
    match = replace(likeness.match, score=score, passages=tuple(passages), kind=kind)
    places = np.flatnonzero(survives)[firsts]
    partners = None if likeness.partners is None else likeness.partners[places]
    ages = None if likeness.erased_ages is None else likeness.erased_ages[places]
    return dataclasses.replace(
        likeness, match=match, evidence=moved, partners=partners, erased_ages=ages, accuses=False
    )
