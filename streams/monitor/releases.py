"""The oldest releases of Redis and PostgreSQL that work. Kafka's is in `transport/layout.py`."""

from contextlib import suppress
from typing import Any

from redis.exceptions import ResponseError

from streams.contract.errors import Misconfigured
from streams.record.database import Database

Release = tuple[int, ...]

OLDEST: dict[str, Release] = {"Redis": (6, 2), "PostgreSQL": (13,)}


async def check_releases(database: Database, redis: Any) -> None:
    """Raises `Misconfigured` for a server that is too old."""

    def database_release() -> tuple[str, Release]:
        with database.connected() as connection:
            return connection.dialect.name, tuple(map(int, connection.dialect.server_version_info or ()))

    name, release = await database.in_writer(database_release)
    if name == "postgresql":
        _check("PostgreSQL", release)
    # An ACL may keep this to itself. Valkey answers with the release of Redis that it matches.
    with suppress(ResponseError):
        _check("Redis", tuple(map(int, str((await redis.info("server"))["redis_version"]).split(".")[:2])))


def _check(server: str, release: Release) -> None:
    if release < OLDEST[server]:
        found, oldest = (".".join(map(str, each)) for each in (release, OLDEST[server]))
        raise Misconfigured(f"This {server} is release {found}, and melstream needs {oldest} or later.")
