"""Standing rules, found by the works and owners that they name."""

from collections.abc import Iterable, Mapping

from msgspec import msgpack
from msgspec.json import Decoder, encode
from msgspec.structs import astuple, replace
from sqlalchemy import delete, func, select

from streams.contract.rules import (
    AnyTerms,
    Authorship,
    Hold,
    Licence,
    OwnerGroup,
    PublicDomain,
    Rule,
    RulePage,
    RuleQuery,
)
from streams.record.schema import rule_anchors, rule_subjects, rules
from streams.record.text import digest, has_words, owner_key, search_text
from streams.record.transaction import Transaction, among
from streams.record.versions import Anchor
from streams.rules.facts import Version
from streams.rules.priority import claims_within

_RULE = Decoder(Rule)
_IN_FORCE = select(rules.c.body).where(
    ~rules.c.ended, rules.c.id.in_(select(rule_subjects.c.rule_id).where(among(rule_subjects.c.subject)))
)


def named_in(terms: AnyTerms) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The ids of the works that a rule names, and its owners."""
    match terms:
        case OwnerGroup():
            return (), terms.owners
        case Licence():
            return (terms.work, terms.to_work), (terms.owner, terms.to_owner)
        case PublicDomain():
            return terms.works, ()
        case Authorship():
            return (terms.work, terms.copy), ()
        case Hold():
            return (), ()
        case _:
            return (terms.work,), ()


def in_force(tx: Transaction, work_ids: Iterable[str], owners: Iterable[str] = ()) -> list[Rule]:
    """The rules that name any of these, oldest first. One that has just expired is left out."""
    found = {(rule := _RULE.decode(body)).id: rule for (body,) in tx.rows_among(_IN_FORCE, subjects(work_ids, owners))}
    return [rule for _, rule in sorted(found.items()) if rule.expires_at is None or rule.expires_at > tx.now]


def get(tx: Transaction, rule_id: int) -> Rule | None:
    return next((_RULE.decode(row.body) for row in tx.find(rules.c.id, [rule_id])), None)


def store(tx: Transaction, rule: Rule, also_named: Iterable[str] = ()) -> None:
    """Add or overwrite a rule. `also_named` are works that it concerns without naming them."""
    work_ids, owners = named_in(rule.terms)
    work_ids = (*work_ids, *also_named)
    words = (*work_ids, *owners, *(each for each in astuple(rule.terms) if isinstance(each, str)))
    row = {
        "id": rule.id,
        "kind": rule.kind,
        "ended": rule.ended_at is not None,
        "expires": rule.expires_at.timestamp() if rule.expires_at and not rule.ended_at else None,
        "text": search_text(*dict.fromkeys(words), rule.author, rule.note),
        "body": encode(rule),
    }
    tx.put(rules, [row])
    tx.put(rule_subjects, [{"subject": each, "rule_id": rule.id} for each in subjects(work_ids, owners)])


def anchor(tx: Transaction, rule_id: int, anchors: Mapping[int, Anchor]) -> None:
    rows = [{"version": number, "rule_id": rule_id, "body": msgpack.encode(each)} for number, each in anchors.items()]
    tx.put(rule_anchors, rows)


def anchors(tx: Transaction, rule_id: int) -> dict[int, Anchor]:
    return {row.version: msgpack.decode(row.body, type=Anchor) for row in tx.find(rule_anchors.c.rule_id, [rule_id])}


def unanchor(tx: Transaction, rule_id: int) -> list[int]:
    """Gives the versions that the rule no longer holds."""
    numbers = list(anchors(tx, rule_id))
    tx.delete(rule_anchors.c.rule_id, [rule_id])
    return numbers


def unanchor_versions(tx: Transaction, numbers: Iterable[int]) -> None:
    tx.delete(rule_anchors.c.version, numbers)


def unmark_versions(tx: Transaction, numbers: Iterable[int]) -> None:
    """Take these versions out of the public-domain rules that mark them, which go on marking their other works."""
    for row in tx.find(rule_anchors.c.version, numbers):
        if msgpack.decode(row.body, type=Anchor).mark:
            is_this = (rule_anchors.c.version == row.version) & (rule_anchors.c.rule_id == row.rule_id)
            tx.run(delete(rule_anchors).where(is_this))


def erase_unmarked(tx: Transaction, version: Version) -> None:
    """Take the notes that this ended version's marks do not need out of the claims that rules give it."""
    for row in tx.find(rule_anchors.c.version, [version.number]):
        if (old := msgpack.decode(row.body, type=Anchor)).claims:
            claims = claims_within(old.claims, version.keeps_when_erased)
            anchor(tx, row.rule_id, {version.number: replace(old, claims=claims)})


def expired(tx: Transaction) -> list[int]:
    return tx.column(select(rules.c.id).where(rules.c.expires <= tx.now.timestamp()))


def search(tx: Transaction, query: RuleQuery) -> RulePage:
    filters = [rules.c.ended == query.ended, *has_words(rules.c.text, query.text)]
    if query.kind:
        filters.append(rules.c.kind == query.kind)
    if query.work:
        naming = select(rule_subjects.c.rule_id).where(rule_subjects.c.subject.in_(subjects([query.work], ())))
        filters.append(rules.c.id.in_(naming))
    page = select(rules.c.body).where(*filters).order_by(rules.c.id.desc()).offset(query.offset).limit(query.limit)
    return RulePage(list(map(_RULE.decode, tx.column(page))), tx.scalar(select(func.count()).where(*filters)))


def subjects(work_ids: Iterable[str], owners: Iterable[str]) -> set[str]:
    named = {f"work:{digest(work_id)}" for work_id in set(work_ids) if work_id}
    return named | {f"owner:{key}" for key in map(owner_key, set(owners)) if key}
