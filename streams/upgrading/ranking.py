"""Gives format 1's works their numbers and priorities in the record, in the order that their verdicts rest on."""

from bisect import bisect_left
from collections import defaultdict
from datetime import UTC, datetime

from msgspec.structs import replace

from streams.contract.records import Alert, WorkInfo
from streams.rules.facts import Version
from streams.rules.priority import priority_of
from streams.upgrading import format_1
from streams.upgrading.format_1 import NUMBERS_A_SECOND, REFERENCE_PRIORITY, SIMULTANEOUS_SECONDS
from streams.upgrading.old_data import OldKeys

UNKNOWN_DIGEST = "unknown"


class Ranking:
    """Format 1 forgot a version when it ended. Those that alerts name as sources are brought back, without music."""

    def __init__(self, old: OldKeys) -> None:
        self._works = {work.id: work for work in old.values(format_1.WORKS, format_1.OldWork) if work.info}
        self.old_numbers = {work_id: int(number) for work_id, number in old.items(format_1.NUMBERS)}
        self._sources: defaultdict[str, list[str]] = defaultdict(list)
        ended: dict[tuple[str, datetime], WorkInfo] = {}
        for alert in old.values(format_1.ALERTS, Alert):
            if self._is_held(alert.upload) and not self._is_held(alert.source):
                ended[alert.source.id, alert.source.received_at] = alert.source
            elif self._is_held(alert.upload) and alert.status != "resolved":
                self._sources[alert.upload.id].append(alert.source.id)
        # The ended versions take the lowest numbers, because a work's newest version must have its highest.
        self._shift = len(ended)
        self._uploads = sorted(
            (number, work_id) for work_id, number in self.old_numbers.items() if not self._info(work_id).reference
        )
        self._arrivals_ms = self._ordered_arrivals_ms()
        self.current = {
            work_id: self._current(work_id) for work_id in sorted(self._works, key=self.old_numbers.__getitem__)
        }
        self.ended = {name: self._ended(ended[name], number) for number, name in enumerate(sorted(ended), 1)}
        self.last_number = self._shift + int(old.get(format_1.META, "last_number") or 0)

    def held(self, info: WorkInfo) -> Version | None:
        """The version that an alert names, if it is still its work's current one."""
        return self.current[info.id] if self._is_held(info) else None

    def claim_since(self, info: WorkInfo, old_since: int) -> int:
        """A claim names only a second and a number, so it is placed just after the upload that preceded it."""
        if old_since == REFERENCE_PRIORITY:
            return priority_of(replace(info, reference=True, released=""), 0)
        second, number = divmod(old_since, NUMBERS_A_SECOND)
        time_ms = second * 1000
        if place := bisect_left(self._uploads, (number, "")):
            before = self._uploads[place - 1][1]
            if self._works[before].arrival_second - second <= SIMULTANEOUS_SECONDS:
                time_ms = max(time_ms, self._arrivals_ms[before])
        return _priority_at(info, time_ms, number + self._shift)

    def _ordered_arrivals_ms(self) -> dict[str, int]:
        """An upload that came a moment before its source, and was flagged because it was registered after, stays later.

        Not so if that source was itself overtaken: the old order can then run in a circle, and the clock decides.
        """
        arrivals_ms: dict[str, int] = {}
        overtaken = set()
        for _, work_id in self._uploads:
            second = self._works[work_id].arrival_second
            stated_ms = round(self._info(work_id).received_at.timestamp() * 1000)
            # A sender's own timestamp gave no priority.
            time_ms = stated_ms if stated_ms // 1000 == second else second * 1000
            for source in (each for each in self._sources[work_id] if not self._info(each).reference):
                if source not in arrivals_ms or (source in overtaken and arrivals_ms[source] > time_ms):
                    overtaken.add(work_id)
                elif self._works[source].arrival_second - second <= SIMULTANEOUS_SECONDS:
                    time_ms = max(time_ms, arrivals_ms[source])
            arrivals_ms[work_id] = time_ms
        return arrivals_ms

    def _current(self, work_id: str) -> Version:
        info, number = self._info(work_id), self.old_numbers[work_id] + self._shift
        priority = (
            priority_of(info, number) if info.reference else _priority_at(info, self._arrivals_ms[work_id], number)
        )
        return Version(number, info, self._works[work_id].sha256, number, priority)

    def _ended(self, info: WorkInfo, number: int) -> Version:
        successor, priority = self.current.get(info.id), priority_of(info, number)
        if successor and successor.info.first_received_at == info.first_received_at:
            return Version(number, info, UNKNOWN_DIGEST, successor.lineage, priority, ended="replaced")
        return Version(number, info, UNKNOWN_DIGEST, number, priority, ended="withdrawn")

    def _is_held(self, info: WorkInfo) -> bool:
        return info.id in self._works and self._info(info.id).received_at == info.received_at

    def _info(self, work_id: str) -> WorkInfo:
        info = self._works[work_id].info
        assert info is not None
        return info


def _priority_at(info: WorkInfo, time_ms: int, number: int) -> int:
    return priority_of(replace(info, reference=False, received_at=datetime.fromtimestamp(time_ms / 1000, UTC)), number)
