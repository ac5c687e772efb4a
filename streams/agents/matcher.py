"""The matcher: gives each registered upload its first verdict. `streams.judging` has the steps."""

from collections.abc import Sequence

from streams.judging.judge import Judge


class Matcher:
    def __init__(self, judge: Judge) -> None:
        self._judge = judge

    async def judge(self, work_ids: Sequence[str]) -> None:
        """A message from another producer may name anything, and only an id can name a work."""
        await self._judge.look_at([work_id for work_id in work_ids if "\0" not in work_id])
