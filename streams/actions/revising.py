"""Runs the jobs that need no music, many in one commit."""

from collections.abc import Sequence

from streams.actions.settling import settle
from streams.record import alerts, jobs, likenesses, versions, works
from streams.record.jobs import Job
from streams.record.transaction import Transaction
from streams.rules.tunes import is_held_without


def needs_no_music(job: Job) -> bool:
    return job.kind == "settle" or (job.kind == "search" and job.source != 0)


def revise(tx: Transaction, work_ids: Sequence[str]) -> None:
    """Settle these uploads. One that has lost a source is searched again unless another holds it for the same music."""
    due = list(filter(needs_no_music, jobs.of_works(tx, work_ids)))
    jobs.cross_off(tx, due)
    unheld = _no_longer_held(tx, [job for job in due if job.kind == "search"])
    jobs.add(tx, (Job(work_id, "search") for work_id in unheld))
    settle(tx, (job.work_id for job in due if job.work_id not in unheld))


def _no_longer_held(tx: Transaction, losses: Sequence[Job]) -> dict[str, None]:
    numbers = works.current_numbers(tx, (job.work_id for job in losses))
    uploads, found = versions.load(tx, numbers.values()), likenesses.load(tx, numbers.values())
    holders = alerts.holders_of(tx, numbers)

    def is_held(job: Job, number: int) -> bool:
        lost = (each for each in found[number] if each.source.number == job.source)
        return any(is_held_without(uploads[number], each, found[number], holders[job.work_id]) for each in lost)

    return {job.work_id: None for job in losses if job.work_id in numbers and not is_held(job, numbers[job.work_id])}
