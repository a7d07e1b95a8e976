"""Writes records into Parquet shards. Several processes can each write one part of a corpus."""

from collections import Counter
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from upath import UPath

from hero_data.corpus.schema import REJECT_SCHEMA, ROW_SCHEMA, CorpusRecord, Reject, build_table
from hero_data.labels import SPLITS
from hero_data.runtime import storage
from hero_data.runtime.redaction import redact_message

# Both count the characters of `raw_text`, which is about half of a row.
ROW_GROUP_SIZE, SHARD_SIZE = 4_000_000, 400_000_000
SCHEMAS = {f"data/{split}": ROW_SCHEMA for split in SPLITS} | {"rejects": REJECT_SCHEMA}  # by subdirectory


@dataclass
class Shard:
    path: UPath
    row_count: int = 0
    size: int = 0
    checksum: str = ""


class StagedPart(NamedTuple):
    shards: dict[str, list[Shard]]  # by subdirectory
    row_counts: Counter[tuple[str, str]]  # by split and label
    reject_counts: Counter[tuple[str, str]]  # by label and reason


class _ShardWriter:
    """Writes `00000.parquet`, `00001.parquet` and so on into `directory`, buffering one row group."""

    def __init__(self, directory: UPath, schema: pa.Schema, exit_stack: ExitStack) -> None:
        self.shards: list[Shard] = []
        self._directory, self._schema = directory, schema
        self._buffer: list[CorpusRecord] = []
        self._buffer_size = 0
        self._open_files = exit_stack.enter_context(ExitStack())

    def add_record(self, record: CorpusRecord) -> None:
        self._buffer.append(record)
        self._buffer_size += len(record.raw_text) + 200
        if self._buffer_size >= ROW_GROUP_SIZE:
            self.flush_buffer()

    def flush_buffer(self) -> None:
        if not self._buffer:
            return
        if not self.shards or self.shards[-1].size >= SHARD_SIZE:
            self._open_files.close()
            self.shards.append(Shard(self._directory / f"{len(self.shards):05d}.parquet"))
            file = self._open_files.enter_context(storage.write_atomically(self.shards[-1].path))
            self._writer = pq.ParquetWriter(file, self._schema, compression="zstd")
            self._open_files.enter_context(self._writer)
        self._writer.write_table(build_table(self._buffer, self._schema))
        self.shards[-1].row_count += len(self._buffer)
        self.shards[-1].size += self._buffer_size
        self._buffer, self._buffer_size = [], 0


def stage_records(directory: UPath, records: Iterable[CorpusRecord]) -> StagedPart:
    """Write `records` into the subdirectories of `directory`."""
    row_counts, reject_counts = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
    with ExitStack() as stack:
        writers = {name: _ShardWriter(directory / name, schema, stack) for name, schema in SCHEMAS.items()}
        for record in records:
            if isinstance(record, Reject):
                writers["rejects"].add_record(replace(record, detail=redact_message(record.detail)))
                reject_counts[record.label, record.reason] += 1
            else:
                writers[f"data/{record.split}"].add_record(record)
                row_counts[str(record.split), record.label] += 1
        for writer in writers.values():
            writer.flush_buffer()
    for writer in writers.values():
        for shard in writer.shards:
            shard.checksum = storage.compute_checksum(shard.path)
    return StagedPart({name: writer.shards for name, writer in writers.items()}, row_counts, reject_counts)
