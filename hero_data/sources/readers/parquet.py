"""Parquet, streamed in record batches."""

import io
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.parquet as pq

from hero_data.errors import InputError
from hero_data.manifest.source import ReaderConfig
from hero_data.sources.columns import normalize_keys
from hero_data.sources.files import File
from hero_data.sources.record import Columns, Record, Records


def read_parquet(file: File, config: ReaderConfig, expected_columns: Columns) -> Records:
    with file.open_binary() as stream:
        try:
            # Parquet's metadata is in its footer, and a compressed stream has no random access.
            seekable = io.BytesIO(stream.read()) if file.is_compressed else stream
            parquet_file = pq.ParquetFile(seekable, buffer_size=2**20, pre_buffer=False)
            yield from convert_batches(file, parquet_file.iter_batches(256, use_threads=False))
        except (pa.ArrowException, ValueError) as error:
            raise InputError(f"{file}: truncated, corrupt or not Parquet ({error}).") from error


def convert_batches(file: File, batches: Iterable[pa.RecordBatch]) -> Records:
    rows = (row for batch in batches for row in _widen_floats(batch).to_pylist())
    for row_number, row in enumerate(rows, 1):
        yield Record(*file.locate_record("row", row_number, row_number), normalize_keys(row))


def _widen_floats(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Convert through the shortest decimal form, or the float32 id 1.1 would be 1.100000023841858."""
    for index, field in enumerate(batch.schema):
        if pa.types.is_float32(field.type):
            batch = batch.set_column(index, field.name, batch[index].cast(pa.string()).cast(pa.float64()))
    return batch
