"""The audit of a monitor's own references: each is searched for among those that rank before it."""

from sqlalchemy import func, select

from streams.contract.catalogue import AuditProgress
from streams.record import jobs
from streams.record.jobs import Job
from streams.record.schema import jobs as job_rows
from streams.record.schema import versions
from streams.record.transaction import Transaction

REFERENCES_A_COMMIT = 2000

_IS_REFERENCE = versions.c.reference & versions.c.ended.is_(None)


def ask_for_searches(tx: Transaction, after: int) -> int | None:
    """Queue the next references after this version's number. Gives the last one's, or None if there were none."""
    following = select(versions.c.number, versions.c.work_id).where(_IS_REFERENCE, versions.c.number > after)
    found = tx.rows(following.order_by(versions.c.number).limit(REFERENCES_A_COMMIT))
    jobs.add(tx, (Job(row.work_id, "search") for row in found))
    return found[-1].number if found else None


def progress(tx: Transaction) -> AuditProgress:
    references = select(func.count()).select_from(versions).where(_IS_REFERENCE)
    searched = select(job_rows.c.work_id).where(job_rows.c.kind == "search")
    return AuditProgress(tx.scalar(references), tx.scalar(references.where(versions.c.work_id.in_(searched))))
