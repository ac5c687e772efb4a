"""Slow work, such as a refit, on threads that nothing quick waits for.

Their priority is the usual one. With a lower one they are often descheduled while they hold the GIL, which stops
matching too.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Result = TypeVar("Result")

_threads = ThreadPoolExecutor(2, "background")


async def in_background(call: Callable[..., Result], *arguments: Any) -> Result:
    return await asyncio.get_running_loop().run_in_executor(_threads, call, *arguments)
