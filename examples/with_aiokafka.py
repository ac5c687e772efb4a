"""Publish files with a plain Kafka client, each under its name, and print each one's verdict.

Usage: python with_aiokafka.py FILE...
"""

import asyncio
import json
import os
import sys
from pathlib import Path

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

BROKERS = os.environ.get("MELSTREAM_KAFKA", "127.0.0.1:9092").split(",")
TOPICS = os.environ.get("MELSTREAM_TOPIC_PREFIX", "melstream")


async def main(files: list[Path]) -> None:
    async with (
        AIOKafkaProducer(bootstrap_servers=BROKERS, enable_idempotence=True, max_request_size=16 << 20) as producer,
        AIOKafkaConsumer(f"{TOPICS}.verdicts", bootstrap_servers=BROKERS) as verdicts,
    ):
        await verdicts.seek_to_end()
        for file in files:
            key = file.name.encode()
            headers = [("title", file.stem.encode())]
            await producer.send_and_wait(f"{TOPICS}.uploads", file.read_bytes(), key=key, headers=headers)
            while (message := await verdicts.getone()).key != key:
                pass
            standing = json.loads(message.value)["data"]
            print(standing["id"], standing["verdict"], *(m["work"] for m in standing["matches"] if m["flagged"]))


asyncio.run(main([Path(name) for name in sys.argv[1:]]))
