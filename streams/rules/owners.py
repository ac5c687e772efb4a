"""Whose music a publisher may use: their own, their group's, and what is licensed to them."""

import unicodedata
from collections.abc import Iterable

from streams.contract.records import WorkInfo
from streams.contract.rules import Licence, OwnerGroup, Rule
from streams.rules.facts import Version


def plain_owner(owner: str) -> str:
    """Accents and spaces may be encoded either way. Case counts, because an owner may be an account's id."""
    return " ".join(unicodedata.normalize("NFC", owner).split())


def same_publisher(earlier: Version, later: Version) -> bool:
    """Whether the later version may take up the priority of one that has ended."""
    owner = plain_owner(later.info.owner)
    return earlier.lineage == later.lineage or (bool(owner) and owner == plain_owner(earlier.info.owner))


class Rights:
    """Those of one upload. A missing owner is never the same as another."""

    def __init__(self, upload: WorkInfo, rules: Iterable[Rule]) -> None:
        terms = [rule.terms for rule in rules]
        owner = plain_owner(upload.owner)
        groups = [set(map(plain_owner, each.owners)) for each in terms if isinstance(each, OwnerGroup)]
        self._id = upload.id
        self._owners = {owner}.union(*(group for group in groups if owner in group)) - {""}
        self._licences = [each for each in terms if isinstance(each, Licence)]

    def owns(self, source: WorkInfo) -> bool:
        return plain_owner(source.owner) in self._owners

    def is_licensed(self, source: WorkInfo) -> bool:
        return any(self._is_granted(licence, source) for licence in self._licences)

    def _is_granted(self, licence: Licence, source: WorkInfo) -> bool:
        if licence.work and licence.to_work:
            return {licence.work, licence.to_work} == {self._id, source.id}
        if licence.work != source.id if licence.work else plain_owner(licence.owner) != plain_owner(source.owner):
            return False
        if licence.to_work:
            return licence.to_work == self._id
        return licence.to_anyone or plain_owner(licence.to_owner) in self._owners
