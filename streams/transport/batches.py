"""Decodes the batches that a Kafka consumer fetches, whatever they hold.

aiokafka raises on a batch that it cannot decode, and would do so after every restart. Here each message of such a batch
comes through all the same: whole if it can be read, and otherwise with a header that says why it cannot.
"""

import struct
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from io import BytesIO
from typing import Any

from aiokafka import codec
from aiokafka.record.default_records import DefaultRecord, DefaultRecordBase, DefaultRecordBatch
from aiokafka.record.memory_records import MemoryRecords
from aiokafka.record.util import decode_varint

from streams.contract.topics import DAMAGE_HEADER

_BATCH_START = struct.Struct(">qiib")
"""The first offset, the length of all that follows the length, the leader's epoch, and the format's version."""
_CURRENT_FORMAT = 2
_LONGEST_VARINT_BYTES = 10
_DECOMPRESSORS: dict[int, Callable[[bytes], bytes]] = {
    DefaultRecordBase.CODEC_NONE: bytes,
    DefaultRecordBase.CODEC_GZIP: codec.gzip_decode,
    DefaultRecordBase.CODEC_SNAPPY: codec.snappy_decode,
    DefaultRecordBase.CODEC_LZ4: codec.lz4_decode,
    DefaultRecordBase.CODEC_ZSTD: codec.zstd_decode,
}


class TolerantBatches:
    """Stands in for aiokafka's `MemoryRecords`: the batches of one fetch, of which the last may be cut short."""

    def __init__(self, fetched: bytes) -> None:
        self._fetched = fetched
        self._start = 0

    def size_in_bytes(self) -> int:
        return len(self._fetched)

    def has_next(self) -> bool:
        return self._start + _BATCH_START.size <= len(self._fetched) and self._stop() <= len(self._fetched)

    def next_batch(self) -> Any:
        raw = self._fetched[self._start : self._stop()]
        self._start += len(raw)
        *_, version = _BATCH_START.unpack_from(raw)
        return TolerantBatch(raw) if version >= _CURRENT_FORMAT else MemoryRecords(raw).next_batch()

    def _stop(self) -> int:
        _, length, *_ = _BATCH_START.unpack_from(self._fetched, self._start)
        return self._start + DefaultRecordBase.AFTER_LEN_OFFSET + length


class TolerantBatch:
    def __init__(self, raw: bytes) -> None:
        self._raw = raw
        self._batch = DefaultRecordBatch(raw)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._batch, name)

    def validate_crc(self) -> bool:
        """Damage is reported message by message instead."""
        return True

    def __iter__(self) -> Iterator[Any]:
        return self._records

    def __next__(self) -> Any:
        return next(self._records)

    @cached_property
    def _records(self) -> Iterator[Any]:
        if not self._batch.validate_crc():
            return iter(self._refused("its checksum is wrong"))
        with suppress(Exception):
            return iter(list(self._batch))
        try:
            return iter(list(self._parse()))
        except Exception:
            return iter(self._refused("its batch cannot be decoded"))

    def _refused(self, cause: str) -> list[Any]:
        """A stand-in for each message, under its own key where that can still be read."""
        keys = {}
        with suppress(Exception):
            for record in self._parse():
                keys[record.offset] = record.key
        batch, headers = self._batch, [(DAMAGE_HEADER, cause.encode())]
        return [
            DefaultRecord(offset, batch.max_timestamp, batch.timestamp_type, keys.get(offset), b"", headers)
            for offset in range(batch.base_offset, batch.next_offset)
        ]

    def _parse(self) -> Iterator[Any]:
        """Kafka's record format. Unlike aiokafka's own parser, this takes a header's name that is not UTF-8."""
        batch, header = self._batch, DefaultRecordBase.HEADER_STRUCT
        *_, count = header.unpack_from(self._raw)
        fields = _Fields(_DECOMPRESSORS[batch.compression_type](self._raw[header.size :]))
        for _ in range(count):
            _length, _attributes, delay_ms, offset_delta = (fields.number() for _ in range(4))
            key, value = fields.sized(), fields.sized()
            headers = [
                ((fields.sized() or b"").decode(errors="surrogateescape"), fields.sized())
                for _ in range(fields.number())
            ]
            is_brokers_time = batch.timestamp_type == DefaultRecordBase.LOG_APPEND_TIME
            time_ms = batch.max_timestamp if is_brokers_time else batch.first_timestamp + delay_ms
            yield DefaultRecord(batch.base_offset + offset_delta, time_ms, batch.timestamp_type, key, value, headers)


class _Fields(BytesIO):
    def number(self) -> int:
        start = self.tell()
        ahead = self.read(_LONGEST_VARINT_BYTES)
        # The compiled decoder does not check its bounds.
        value, size = decode_varint(bytearray(ahead.ljust(_LONGEST_VARINT_BYTES, b"\0")), 0)
        if size > len(ahead):
            raise EOFError
        self.seek(start + size)
        return value

    def sized(self) -> bytes | None:
        """Bytes behind their count, which is -1 for none."""
        if (size := self.number()) < 0:
            return None
        if len(data := self.read(size)) < size:
            raise EOFError
        return data
