"""Slow work, such as a refit, that must not take the processor from matching."""

import asyncio
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

NICENESS = 10

Result = TypeVar("Result")


async def in_background(call: Callable[..., Result], *arguments: Any) -> Result:
    return await asyncio.get_running_loop().run_in_executor(_threads, call, *arguments)


def _give_way() -> None:
    # Elsewhere, niceness belongs to the whole process.
    if sys.platform == "linux":
        os.nice(NICENESS)


_threads = ThreadPoolExecutor(2, "background", initializer=_give_way)
